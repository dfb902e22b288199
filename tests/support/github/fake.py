"""The fake's state, what people can do to it, and the faults that a test can order."""

import os
import re
import subprocess
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import ThreadingHTTPServer

from tests.support.github import routes
from tests.support.github.server import Handler
from tests.support.repos import GitRepo

TOKEN = "ghs_MadeUpTokenForTheFakeGitHub0123456789"
_REQUIRE_SIGNATURES = """#!/bin/sh
while read -r old new ref; do
    case $ref in refs/heads/*) ;; *) continue ;; esac
    for commit in $(git rev-list "$new" --not --branches); do
        git cat-file commit "$commit" | grep -q ^gpgsig && continue
        echo "error: GH013: Repository rule violations found for $ref. Commits must have verified signatures." >&2
        exit 1
    done
done
"""


@dataclass
class Pull:
    number: int
    source: str
    branch: str
    base: str
    title: str
    body: str | None
    draft: bool = False
    state: str = "open"
    merged: bool = False
    last_head: str = ""
    labels: list = field(default_factory=list)
    reviewers: list = field(default_factory=list)


@dataclass
class Comment:
    id: int
    pull: int
    author: str
    body: str


@dataclass
class Fault:
    request: str
    times: int
    status: int | None
    answer: object
    headers: dict
    carried_out: bool


@dataclass
class Hook:
    request: str
    action: Callable


class FakeGitHub:
    """Laid out as GitHub Enterprise Server is: the API under /api/v3, and git at /OWNER/NAME.git."""

    repo = "acme/plugin"

    def __init__(self, root):
        self.root, self.token = root, TOKEN
        self.pulls, self.traffic, self.crashes = [], [], []
        self._faults, self._hooks, self._clones = [], [], 0
        self.comments = []
        self.old_names = set()
        self.permissions = None
        """Those of an App's token, which has only what was asked for. None for a token that may do anything."""
        self.is_bot = True
        self.bare = self.add_repository(self.repo)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.api_url = f"{self.url}/api/v3"
        self._lock = threading.RLock()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    # Repositories

    def add_repository(self, name):
        path = self.root / f"{name}.git"
        path.mkdir(parents=True)
        self.git("init", "-q", "--bare", "--template=", "-b", "main", repo=name)
        return path

    @property
    def default_branch(self):
        return self.git("symbolic-ref", "--short", "HEAD")

    def rename(self, name):
        """Rename or transfer the repository. git still reaches it under the old name, and the API redirects."""
        (self.root / name).parent.mkdir(exist_ok=True)
        (self.root / f"{name}.git").symlink_to(self.bare)
        for pull in self.pulls:
            pull.source = name if pull.source == self.repo else pull.source
        self.old_names.add(self.repo)
        self.repo = name

    def require_signatures(self):
        """The rule "Require signed commits", on every branch. Like any branch rule, it leaves other refs alone."""
        (self.bare / "hooks").mkdir(exist_ok=True)
        (self.bare / "hooks/pre-receive").write_text(_REQUIRE_SIGNATURES)
        (self.bare / "hooks/pre-receive").chmod(0o755)

    def host(self, checkout):
        """Make this GitHub the checkout's `origin`, by path, and push its main branch."""
        checkout.git("remote", "add", "origin", str(self.bare))
        checkout.git("push", "-q", "-u", "origin", "main")

    def clone(self, branch="main"):
        """A fresh checkout, as a person or a CI job has."""
        self._clones += 1
        checkout = GitRepo(self.root.parent / f"clone-{self._clones}")
        checkout.git("remote", "add", "origin", str(self.bare))
        checkout.git("fetch", "-q", "origin")
        checkout.git("checkout", "-q", "-B", branch, f"origin/{branch}")
        return checkout

    def push(self, branch, subject, files):
        """A person commits to a branch, which starts from main if it is new."""
        checkout = self.clone(branch if self.tip(branch) else "main")
        commit = checkout.commit(subject, files)
        checkout.git("push", "-q", "origin", f"HEAD:refs/heads/{branch}")
        return commit

    def git(self, *args, repo=None, stdin=None):
        """git's output in a bare repository, or None if it fails."""
        folder = self.root / f"{repo or self.repo}.git"
        done = subprocess.run(["git", "--git-dir", folder, *args], input=stdin, capture_output=True)
        return None if done.returncode else os.fsdecode(done.stdout).strip()

    def tip(self, branch, repo=None):
        return self.git("rev-parse", "--verify", "-q", f"refs/heads/{branch}", repo=repo)

    def read(self, branch, path):
        return self.git("show", f"{branch}:{path}")

    # Pull requests

    def head_of(self, pull):
        if pull.state == "open" and (tip := self.tip(pull.branch, pull.source)) and tip != pull.last_head:
            pull.last_head = tip
            source = str(self.root / f"{pull.source}.git")
            self.git("fetch", "-q", source, f"+refs/heads/{pull.branch}:refs/pull/{pull.number}/head")
        return pull.last_head

    def open_pull(self, branch, title="A person's work", body=None, *, source=None, base="main", draft=False):
        pull = Pull(len(self.pulls) + 1, source or self.repo, branch, base, title, body, draft)
        self.pulls.append(pull)
        self.head_of(pull)
        return pull

    def comment(self, pull, author, body):
        self.comments.append(Comment(len(self.comments) + 1, pull.number, author, body))
        return self.comments[-1]

    def close(self, pull):
        self.head_of(pull)
        pull.state = "closed"

    def merge(self, pull, *, squash=True):
        """Merge a PR. Its branch stays, as it does on GitHub by default."""
        self.close(pull)
        checkout = self.clone(pull.base)
        checkout.git("fetch", "-q", "origin", f"refs/pull/{pull.number}/head")
        checkout.git("merge", "-q", "--no-commit", "--squash" if squash else "--no-ff", "FETCH_HEAD")
        checkout.commit(f"{pull.title} (#{pull.number})")
        checkout.git("push", "-q", "origin", pull.base)
        pull.merged = True

    @property
    def writes(self):
        """The requests that were not reads, as `METHOD path`."""
        requests = (f"{each.method} {each.path}" for each in self.traffic if each.method != "GET")
        return [request.replace(f"/repos/{self.repo}", "") for request in requests]

    # Faults

    def fail(self, request, status, message="", *, times=1, headers=None, carried_out=False, answer=None):
        """Answer the next requests that match the pattern with an error. A status of None drops the connection."""
        self._faults.append(Fault(request, times, status, answer or {"message": message}, headers or {}, carried_out))

    def recover(self):
        self._faults.clear()

    def after(self, request, action):
        """Call `action` once, when the next matching request has been carried out and is not yet answered."""
        self._hooks.append(Hook(request, action))

    def serve(self, exchange, token):
        request = f"{exchange.method} {exchange.path}"
        with self._lock:
            self.traffic.append(exchange)
            fault = next((fault for fault in self._faults if fault.times and re.search(fault.request, request)), None)
            try:
                if fault is None or fault.carried_out:
                    routes.answer(self, exchange, token)
                for hook in [hook for hook in self._hooks if re.search(hook.request, request)]:
                    self._hooks.remove(hook)
                    hook.action()
            except Exception:
                self.crashes.append(traceback.format_exc())
            if fault:
                fault.times -= 1
                exchange.status, exchange.answer, exchange.headers = fault.status, fault.answer, fault.headers
                exchange.injected = True
