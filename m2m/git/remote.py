"""Fetching and pushing the branches of a remote. A push never overwrites commits that m2m has not seen."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from m2m.git.repo import Done, Repo
from m2m.util.errors import RunError
from m2m.util.urls import without_credentials

_LOST_RACE = ("stale info", "but expected", "reference already exists", "fetch first", "incorrect old value")
_PUSH = ("push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
_REMEDIES = {
    r"`?workflows?`? (permission|scope)": (
        "The branch changes or lags behind a file in .github/workflows/, so the token needs the `workflows` "
        "permission. The token that Actions provides cannot have it: use a GitHub App's or a personal token. "
        "For an App, also set workflow.edit_workflows = true and run `m2m init --update-workflow`."
    ),
    r"(verified|valid) signatures?": (
        "The repository requires signed commits. Set git up to sign (`commit.gpgSign`), or with an App's token or "
        "the one that Actions provides, set github.sign_with_api = true."
    ),
    r"protected branch|rule violations": "Exempt the branch from the repository's rules, or set github.branch.",
    r"cannot create|directory file conflict": "Another branch's name is in the way. Delete it, or set github.branch.",
    r"permission to|write access|error: 403": "Give the token the permission `contents: write` on that repository.",
    r"authentication failed|could not read username|error: 401": "Set GITHUB_TOKEN to a valid token for that host.",
}


@dataclass(frozen=True)
class Remote:
    """A remote of `repo`, with the credentials to reach it."""

    repo: Repo
    name: str
    """A remote's name, or a URL with no credentials in it."""
    settings: Sequence[tuple[str, str]] = field(default=(), repr=False)
    """git settings for these commands alone. They travel in the environment, so they may hold a secret."""
    hide_secrets: Callable[[str], str] = str

    def fetch(self, ref: str) -> str | None:
        """The commit that a full ref is at, with its whole history, or None if there is no such ref.

        No local ref is written, so a kill leaves no lock behind and the user's branches stay as they are.
        """
        lines = self._run("read", "ls-remote", "--", self.name, ref).splitlines()
        tip = next((line.split()[0] for line in lines if line.split()[1:] == [ref]), None)
        if tip:
            self.fetch_commit(tip)
        return tip

    def fetch_commit(self, commit: str) -> None:
        """Get a commit by its id, with its whole history."""
        # Ancestry in a shallow clone is wrong without any error.
        deepen = ["--unshallow"] if self.repo.run("rev-parse", "--is-shallow-repository") == "true" else []
        quietly = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"]
        self._run("fetch from", "fetch", *quietly, "--refmap=", *deepen, "--", self.name, commit)

    @contextmanager
    def holding(self, commit: str) -> Iterator[None]:
        """Let the remote have a commit for a while, under a ref that is no branch and so starts no workflow."""
        ref = f"refs/m2m/{commit}"
        self._run("push to", *_PUSH, "--", self.name, f"{commit}:{ref}")
        try:
            yield
        finally:
            self._git(*_PUSH, "--", self.name, f":{ref}")

    def push(self, commit: str, branch: str, seen: str | None) -> None:
        """Move a branch to `commit`, provided that it is still at `seen`, or still absent."""
        ref = f"refs/heads/{branch}"
        done = self._git(*_PUSH, f"--force-with-lease={ref}:{seen or ''}", "--", self.name, f"{commit}:{ref}")
        if not done.code:
            return
        if any(words in self._said(done) for words in _LOST_RACE):
            raise RunError(
                f"Someone else pushed to {branch} while m2m was working. m2m pushed nothing.",
                "Run m2m again: it builds on their commits.",
            )
        raise self._failure(f"push {branch} to", done)

    def _run(self, action: str, *args: str) -> str:
        done = self._git(*args)
        if done.code:
            raise self._failure(action, done)
        return os.fsdecode(done.stdout)

    def _git(self, *args: str) -> Done:
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_CONFIG_COUNT": str(first + len(self.settings)), "GIT_TRACE_REDACT": "1"}
        for number, (key, value) in enumerate(self.settings, first):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return self.repo.attempt(*args, env=env)

    def _said(self, done: Done) -> str:
        rejected = [line.split("\t")[-1] for line in os.fsdecode(done.stdout).splitlines() if line.startswith("!")]
        lines = [line.rstrip() for line in done.stderr.splitlines() if not line.startswith("hint:")]
        return without_credentials(self.hide_secrets("\n".join(rejected + lines)))

    def _failure(self, action: str, done: Done) -> RunError:
        said = self._said(done)
        remedies = (remedy for pattern, remedy in _REMEDIES.items() if re.search(pattern, said, re.IGNORECASE))
        remedy = next(remedies, "Check the remote's URL, your access to it and its rules, then run m2m again.")
        return RunError(f"git could not {action} {self.name}: {said}", remedy)
