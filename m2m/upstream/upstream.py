"""The upstream's git repository: resolving its refs, and listing the commits between two of them."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from m2m.config.upstream import UpstreamSettings
from m2m.git import Repo
from m2m.git.branches import Branches
from m2m.git.history import Range, Relation, descends_from_old, walk
from m2m.git.repo import FULL_SHA
from m2m.semantic.gates.versions import parse_version
from m2m.upstream import refs
from m2m.upstream.release_tags import release_tags
from m2m.upstream.sources import LocalRepo, open_source
from m2m.util.errors import InputError
from m2m.util.progress import Progress
from m2m.util.urls import web_address

LATEST = "latest"
_RELEASE_TAG = re.compile(r"v?\d+\.\d+\.\d\w*")
_BARE_VERSION = re.compile(r"\d+\.\d")
_TEXT_FILES = (".py", ".pyi", ".toml", ".cfg", ".txt", ".in")
_DEEPEN = "Run `git fetch --unshallow --tags` in it, or give its URL as the upstream."


@dataclass(frozen=True)
class Upstream:
    """The upstream's git repository, with the settings that say which branch to follow."""

    source: LocalRepo
    settings: UpstreamSettings

    @classmethod
    def open(cls, settings: UpstreamSettings, root: Path, cache: Path, progress: Progress) -> "Upstream":
        if not settings.repo:
            raise InputError(
                "No upstream is set: `upstream.repo` is missing from m2m.toml and pyproject.toml.",
                "Run `m2m init`, or pass --upstream URL|PATH with --package NAME.",
            )
        if not settings.git_address:
            raise InputError(
                f"This needs the upstream's git repository, and the settings name only {settings.repo}.",
                "Set `upstream.git` to its URL or path.",
            )
        if settings.web and not web_address(settings.web):
            raise InputError(f"upstream.web = {settings.web!r} is not a URL.", "Write it as https://HOST/OWNER/NAME.")
        return cls(open_source(settings.git_address, root, cache, progress), settings)

    @property
    def repo(self) -> Repo:
        return self.source.repo

    @property
    def web(self) -> str:
        """The base of links to its commits and pull requests, or empty if there is none."""
        return web_address(self.settings.web or self.settings.git_address)

    def release_tags(self, at: str = "") -> dict[Version, str]:
        """The tag of each release that has been fetched, or of those at the commit `at`."""
        only = [f"--points-at={at}"] if at else []
        tags = self.repo.run("for-each-ref", "--format=%(refname:strip=2)", *only, "refs/tags").split()
        return release_tags(tags, (*self.settings.names, *self.settings.packages))

    def release_commit(self, version: Version) -> str:
        """The commit that a release was tagged at."""
        if version not in (tags := self.release_tags()):
            self.source.look_further(str(version))
            tags = self.release_tags()
        if version not in tags:
            raise InputError(f"The upstream's repository has no tag for {version}.", "Check that its tags are fetched.")
        return self._find(f"refs/tags/{tags[version]}")

    @cached_property
    def branch(self) -> str:
        return self.settings.branch or self.source.default_branch()

    def resolve(self, ref: str) -> str:
        """The full SHA of a commit, tag or branch, or of `latest`."""
        ref = refs.checked(ref)
        if not FULL_SHA.fullmatch(ref.lower()) and not _RELEASE_TAG.fullmatch(ref):
            self.source.refresh()
        return self._latest() if ref == LATEST else self._find(ref)

    def is_followed(self, ref: str) -> bool:
        """Whether a ref stands for the tip of the branch that is followed, wherever that is at the time."""
        return ref.removeprefix("refs/heads/").removeprefix("origin/") in (LATEST, "HEAD", self.branch)

    def _latest(self) -> str:
        if tips := Branches.of(self.repo).tips(self.branch):
            return tips[0]
        try:
            return self._find(refs.checked(self.branch))
        except InputError as error:
            raise InputError(f"{error.cause} That is the branch to follow, `upstream.branch`.", error.remedy) from error

    def _find(self, ref: str) -> str:
        if commit := refs.find(self.repo, ref):
            return commit
        self.source.look_further(ref)
        if commit := refs.find(self.repo, ref):
            return commit
        version = parse_version(ref) if _BARE_VERSION.match(ref) else None
        if version and version in (tags := self.release_tags()):
            return self._find(f"refs/tags/{tags[version]}")
        if self.source.shallow:
            raise InputError(f"The upstream is a shallow clone, and has no commit, tag or branch {ref!r}.", _DEEPEN)
        raise refs.unknown(self.repo, ref)

    def walk(self, old: str, new: str) -> Range:
        """The range between two refs. A shallow clone is deepened if the range needs more history."""
        span = walk(self.repo, self.resolve(old), self.resolve(new), self.settings.max_commits)
        if self.source.shallow and not descends_from_old(span):
            self.source.deepen()
            span = walk(self.repo, span.old, span.new, self.settings.max_commits)
            if self.source.shallow and not descends_from_old(span):
                raise InputError("The upstream is a shallow clone that lacks part of the range's history.", _DEEPEN)
        if self.repo.partial:
            self._prefetch(span)
        return replace(span, notices=self._notices(span))

    def _notices(self, span: Range) -> tuple[str, ...]:
        if span.relation in (Relation.AHEAD, Relation.SAME):
            return ()
        old, new = span.old[:12], span.new[:12]
        lost = self.repo.run("rev-list", "--count", f"{span.new}..{span.old}", "--")
        how = "is behind" if span.relation is Relation.BEHIND else "has diverged from"
        notices = [f"The target {new} {how} the anchor {old}, and lacks {lost} of its commits."]
        holders = ("--count=1", f"--contains={span.old}", "refs/heads", "refs/remotes", "refs/tags", "refs/m2m/heads")
        if not self.repo.run("for-each-ref", *holders):
            notices.append(f"The anchor {old} is on no branch or tag: the upstream was probably force-pushed.")
        return tuple(notices)

    def _prefetch(self, span: Range) -> None:
        """Get the source of the whole range at once. The analysis asks for it a few files at a time."""
        commits = "".join(f"{sha}\n" for sha in (span.old, span.new, *(commit.sha for commit in span.commits))).encode()
        self.repo.prefetch(self.repo.run("log", "--no-walk", "--stdin", "--format=%T", stdin=commits).split())
        changes = self.repo.run(
            "diff-tree", "--stdin", "-r", "-m", "-z", "--no-renames", "--no-commit-id", stdin=commits
        )
        fields = changes.split("\0")
        files = [
            (path, blob) for meta, path in zip(fields[::2], fields[1::2], strict=False) for blob in meta.split()[2:4]
        ]
        files += [*self.repo.files_at(span.old).items(), *self.repo.files_at(span.new).items()]
        self.repo.prefetch(blob for path, blob in files if path.endswith(_TEXT_FILES) and blob.strip("0"))
