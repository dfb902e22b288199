"""Where the upstream's git objects are kept: a local repository, a cached clone, or both."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from m2m.git import Repo
from m2m.git.branches import Branches
from m2m.git.repo import FULL_SHA
from m2m.upstream.clones import CONFIG, BareRepo, CachedRepo, Clone
from m2m.util.errors import InputError, RunError
from m2m.util.progress import Progress
from m2m.util.urls import is_url

_TAGS = "+refs/tags/*:refs/tags/*"


@dataclass
class LocalRepo:
    """A repository of the user's, read in place. Nothing is ever added to it."""

    repo: Repo
    shallow: bool = False

    def default_branch(self) -> str:
        return _default_branch(self.repo)

    def refresh(self) -> None:
        """Bring the branches and tags up to date."""

    def look_further(self, ref: str) -> None:
        """Try to get a ref that is not here."""

    def deepen(self) -> None:
        """Try to get the history that a shallow clone lacks."""


class Mirror(LocalRepo):
    """A URL: cloned into the cache once, and fetched at most once in a run."""

    def __init__(self, clone: Clone) -> None:
        self.clone = clone
        self.fresh = clone.ensure(clone.download)
        super().__init__(CachedRepo(clone.path, clone=clone), (clone.path / "shallow").exists())

    def refresh(self) -> None:
        if not self.fresh:
            said = self._fetch_all()
            self.fresh = True
            if re.search(rf"-> {re.escape(branch := self.default_branch())} +\(forced update\)", said):
                self.clone.progress.notice(f"The upstream's branch {branch} was force-pushed since the last fetch.")

    def _fetch_all(self) -> str:
        try:
            return self.clone.fetch("--prune", "--update-shallow", "origin", "+refs/heads/*:refs/heads/*", _TAGS)
        except RunError as error:
            if self.clone.repair(error.cause):
                return ""
            raise

    def look_further(self, ref: str) -> None:
        self.refresh()
        if FULL_SHA.fullmatch(commit := ref.lower()) and not self.repo.find_commit(commit):
            # A server may still have a commit that is on no branch: a pull request's, or one lost to a force-push.
            with suppress(RunError):
                self.clone.fetch("origin", f"{commit}:refs/m2m/{commit}")


class Overlay(LocalRepo):
    """The user's shallow or partial clone, plus a cached repository into which missing objects are fetched."""

    def __init__(self, original: Repo, git_dir: Path, url: str, cache: Path, progress: Progress) -> None:
        boundary = (git_dir / "shallow").read_text() if (git_dir / "shallow").exists() else ""
        self.original = original
        self.clone = Clone.named(f"{git_dir}\n{url}\n{boundary}", url, cache, progress)
        self.deepened = False
        repo = BareRepo(self.clone.path, _is_partial(git_dir))
        self.clone.ensure(partial(_create_overlay, git_dir=git_dir, url=url, boundary=boundary, lazy=repo.partial))
        self.clone.set_refs(original.raw("for-each-ref", "--format=%(objectname) %(refname)"))
        super().__init__(repo, (repo.path / "shallow").exists())

    def default_branch(self) -> str:
        name = _default_branch(self.original)
        return self.original.find_commit(name) or name if name == "HEAD" else name

    def look_further(self, ref: str) -> None:
        self.deepen()

    def deepen(self) -> None:
        if self.shallow and not self.deepened:
            self.deepened = True
            try:
                self.clone.fetch("--unshallow", "origin", "+refs/heads/*:refs/m2m/heads/*", _TAGS)
            except RunError as error:
                self.clone.progress.notice(error.cause)
            self.shallow = (self.repo.path / "shallow").exists()


def open_source(address: str, root: Path, cache: Path, progress: Progress) -> LocalRepo:
    path = root / os.path.expanduser(address)  # noqa: PTH111 (the method raises for an unknown user)
    if is_url(address) and not os.path.isdir(path):  # noqa: PTH112 (the method raises for a long name)
        return Mirror(Clone.named(address, address, cache, progress))
    repo, git_dir = _open_path(path, address)
    shallow = (git_dir / "shallow").exists()
    if (shallow or _is_partial(git_dir)) and (url := _remote_url(repo)):
        return Overlay(repo, git_dir, url, cache, progress)
    return LocalRepo(repo, shallow)


def _open_path(path: Path, address: str) -> tuple[Repo, Path]:
    remedy = "Set `upstream.repo` or --upstream to a URL, or to the root of a clone."
    if not os.path.isdir(path):  # noqa: PTH112
        raise InputError(f"The upstream {address!r} is neither a folder nor a URL.", remedy)
    is_bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
    repo = (BareRepo if is_bare else Repo)(path.resolve())
    # The ceiling keeps a plain folder inside the downstream from passing for the downstream's repository.
    done = repo.attempt("rev-parse", "--git-common-dir", env={"GIT_CEILING_DIRECTORIES": str(repo.path.parent)})
    if done.code:
        raise InputError(f"The upstream {address!r} is not a git repository: {done.stderr}", remedy)
    return repo, (repo.path / os.fsdecode(done.stdout).rstrip("\n")).resolve()


def _default_branch(repo: Repo) -> str:
    """The name of a repository's default branch. HEAD gives it only if the repository is bare."""
    branches = Branches.of(repo)
    bare = not (repo.path / ".git").exists()
    return (branches.current if bare else None) or branches.main_line() or "HEAD"


def _is_partial(git_dir: Path) -> bool:
    return any(git_dir.glob("objects/pack/*.promisor"))


def _remote_url(repo: Repo) -> str:
    remotes = repo.run("remote").split()
    if not remotes:
        return ""
    url = repo.run("remote", "get-url", "--", "origin" if "origin" in remotes else remotes[0])
    return url if is_url(url) else str(repo.path / url)


def _create_overlay(draft: Path, git_dir: Path, url: str, boundary: str, lazy: bool) -> None:
    Repo(draft.parent).run("init", "-q", "--bare", str(draft))
    promise = {"remote.origin.promisor": "true", "remote.origin.partialCloneFilter": "blob:none"} if lazy else {}
    for key, value in {**CONFIG, "gc.auto": "0", "remote.origin.url": url, **promise}.items():
        BareRepo(draft).run("config", "--", key, value)
    (draft / "objects/info/alternates").write_bytes(os.fsencode(git_dir / "objects") + b"\n")
    if boundary:
        (draft / "shallow").write_text(boundary)
