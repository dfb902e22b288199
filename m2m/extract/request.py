"""Resolves the arguments of `m2m extract` to a source repository, a base and commits."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from m2m.config.upstream import UpstreamSettings
from m2m.extract.applier import CommitApplier, Paths
from m2m.extract.planner import RequestedCommits
from m2m.git import GitError, Repo
from m2m.git.branches import Branches
from m2m.project.checkout import Checkout
from m2m.report.words import quote, short
from m2m.upstream import LATEST, Upstream, refs
from m2m.util.errors import InputError
from m2m.util.urls import is_url, web_address, without_credentials


@dataclass(frozen=True)
class ExtractRequest:
    source: str
    commits: Sequence[str]
    """Each a ref, or a range `OLD..NEW`."""
    onto: str | None = None
    branch: str | None = None
    tip: str | None = None
    paths: Sequence[str] = ()
    """Each `PATH` for every requested commit, or `COMMIT:PATH` for one."""
    exclude: Sequence[str] = ()


@dataclass(frozen=True)
class SourceRepo:
    """The repository that the feature comes from."""

    upstream: Upstream
    address: str

    @classmethod
    def open(cls, checkout: Checkout, cache: Path, typed: str) -> "SourceRepo":
        """Open the source. `typed` is a URL, a path from the working directory, or the name of a remote."""
        address = os.path.expanduser(typed.strip())  # noqa: PTH111 (the method raises for an unknown user)
        if not address or address.startswith("-"):
            raise InputError(f"--source {typed!r} names no repository.", "Give a URL, a path or a remote's name.")
        if os.path.isdir(address):  # noqa: PTH112 (the method raises for a long name)
            address = str(Path(address).resolve())
        else:
            address = checkout.repo.remote_url(address) or address
        try:
            upstream = Upstream.open(UpstreamSettings(repo=address), checkout.root, cache, checkout.progress)
        except InputError as error:
            raise InputError(_reworded(error.cause), "Give --source a URL, or the root of a clone.") from error
        upstream.source.deepen()
        return cls(upstream, address)

    @property
    def repo(self) -> Repo:
        return self.upstream.repo

    @property
    def web(self) -> str:
        url = self.address if is_url(self.address) else self.repo.remote_url("origin")
        return web_address(url) if is_url(url) else ""

    @property
    def name(self) -> str:
        folder = PurePosixPath(without_credentials(self.address).removesuffix("/.git")).name
        return self.web.partition("://")[2] or folder

    @property
    def storable(self) -> str:
        """The address without its token. An SSH user name stays, since it is needed and is no secret."""
        return without_credentials(self.address) if self.address.lower().startswith("http") else self.address

    @property
    def is_shallow(self) -> bool:
        return self.upstream.source.shallow

    def resolve(self, ref: str) -> str:
        try:
            return self.upstream.resolve(ref)
        except InputError as error:
            raise InputError(_reworded(error.cause), _reworded(error.remedy)) from error

    def expand(self, typed: Iterable[str], limit: int) -> dict[str, str]:
        """Return the commits that refs, ranges and merges stand for, each with the reason to show for it."""
        found: dict[str, str] = {}
        for each in typed:
            found = dict(self._expand(each.strip(), limit)) | found
        return found

    def tip(self, typed: str | None, commits: list[str]) -> str:
        """Return the source commit to compare files with.

        That is `typed` if given. Otherwise it is the tip of a branch that has all of `commits`: the default branch if
        it does, or else the newest.
        """
        if typed is not None:
            return self.resolve(typed)
        newest, *others = self.repo.run("merge-base", "--independent", *commits).split()
        options = (f"--contains={newest}", "--sort=-committerdate", "--format=%(objectname)")
        tips = self.repo.run("for-each-ref", *options, "refs/heads", "refs/remotes").split()
        if tips and (latest := self.resolve(LATEST)) in tips:
            tips.insert(0, latest)
        return next((tip for tip in tips if all(self.repo.is_ancestor(other, tip) for other in others)), newest)

    def _expand(self, typed: str, limit: int) -> Iterator[tuple[str, str]]:
        old, dots, new = typed.partition("..")
        if dots and (not old or not new or new.startswith(".")):
            raise InputError(f"{typed!r} is not a range that m2m reads.", "Write it as OLD..NEW, with both ends.")
        if dots:
            old, new = self.resolve(old), self.resolve(new)
            reason = f"it is in the range {quote(f'{short(old)}..{short(new)}')}"
        elif self.repo.find_commit(f"{(new := self.resolve(typed))}^2"):
            old, reason = f"{new}^", f"it is part of the merge {short(new)}"
        else:
            yield new, "it was asked for"
            return
        commits = self.repo.run("rev-list", "--no-merges", f"--max-count={limit + 1}", new, f"^{old}", "--").split()
        if not commits:
            raise InputError(f"{typed!r} holds no commit.", "A range OLD..NEW has those that NEW has and OLD lacks.")
        if len(commits) > limit:
            raise InputError(
                f"{typed!r} holds more than {limit} commits.", "Give a shorter range, or raise `extract.max_commits`."
            )
        yield from ((commit, reason) for commit in reversed(commits))


def wanted(request: ExtractRequest, source: SourceRepo, limit: int) -> RequestedCommits:
    requested = source.expand(request.commits, limit)
    excluded = source.expand(request.exclude, source.upstream.settings.max_commits)
    paths: dict[str, Paths] = {}
    for typed in request.paths:
        ref, colon, path = typed.partition(":")
        path = path if ref and colon else typed
        if not path or "\0" in path or path.startswith("/") or ".." in PurePosixPath(path).parts:
            raise InputError(f"--path {typed!r} is not inside the repository.", "Give a path from the source's root.")
        for commit in source.expand([ref], limit) if ref and colon else requested:
            paths[commit] = (*paths.get(commit, ()), path)
    return RequestedCommits(requested, frozenset(excluded), paths)


def check(applier: CommitApplier, wanted: RequestedCommits) -> None:
    """Refuse a commit whose parent is missing, and a `--path` that matches nothing, which is probably a typo."""
    if cut := [
        commit for commit in wanted.requested if commit in applier.repo.boundaries and commit in applier.commits
    ]:
        raise InputError(
            f"The source is a shallow clone that lacks the parent of {short(cut[0])}.",
            "Run `git fetch --unshallow` in it, or give its URL as the source.",
        )
    limits = wanted.paths
    for path in sorted({path for paths in limits.values() for path in paths}):
        commits = [commit for commit, paths in limits.items() if path in paths]
        try:
            matches = any(applier.patch(commit, (path,)).files for commit in commits)
        except GitError:
            matches = False
        if not matches:
            raise InputError(
                f"--path {path!r} matches no file of {short(commits[0]) if len(commits) == 1 else 'those commits'}.",
                "Give a file, a folder or a glob, from the source's root.",
            )


def base(checkout: Checkout, fallback: SourceRepo | None, typed: str | None) -> tuple[str, str]:
    """Return the branch that `--onto` names (empty if it names none) and its commit.

    A dry run passes the source as `fallback`, so that it can plan for a base that only the source has.
    """
    branches = Branches.of(checkout.repo)
    ref = refs.checked(typed if typed is not None else checkout.named_base or "HEAD")
    name = (branches.current or "") if ref == "HEAD" else ref.removeprefix("origin/")
    commit = checkout.repo.find_commit(ref) if ref == "HEAD" else refs.find(checkout.repo, ref, "this repository")
    commit = commit or (refs.find(fallback.repo, ref, "the source") if fallback and ref != "HEAD" else None)
    if commit is None:
        raise InputError(
            f"This repository has no commit, tag or branch {ref!r}.", "Check the spelling of --onto, or fetch it."
        )
    return name if branches.tips(name) else "", commit


def _reworded(text: str) -> str:
    """Say "source" for "upstream" in an error, since the source is opened by the code that opens upstreams."""
    return text.replace("he upstream", "he source")
