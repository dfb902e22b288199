"""A git upstream that is pinned by the version of a release."""

import re
from dataclasses import dataclass

from m2m.git.history import Range
from m2m.semantic.gates.versions import parse_version
from m2m.upstream.git_source import GitSource
from m2m.upstream.upstream import LATEST
from m2m.util.errors import InputError

_BARE = re.compile(r"[vV]?\d")


def is_version(anchor: str) -> bool:
    """Whether an anchor is spelled like `1.2`, `v1.2` or `lib-1.2`. A short SHA may be all digits, but has no dot."""
    return "." in anchor and parse_version(anchor) is not None


@dataclass(frozen=True)
class TagSource(GitSource):
    """The `UpstreamSource` whose steps are commits, and whose anchor stays a version where the commit has a tag."""

    anchor: str
    only_releases: bool
    """Whether the anchor stands where a commit cannot, as in `lib==1.2`. The latest is then the newest release."""

    def resolve(self, ref: str) -> str:
        return super().resolve(self._ref(ref))

    def range(self, old: str, new: str) -> Range:
        return super().range(old, self._ref(new))

    def anchor_for(self, span: Range) -> str:
        tags = self.open().release_tags(at=span.new)
        if tags:
            version, tag = max(tags.items())
            return str(version) if _BARE.match(self.anchor) and not _BARE.match(tag) else tag
        if self.only_releases:
            raise InputError(
                f"The anchor is the version {self.anchor}, and no release is tagged at {span.new[:12]}.",
                "Give --to a version. To follow commits, pin the upstream by its git URL, or in a file of its own.",
            )
        return span.new

    def shorten(self, anchor: str) -> str:
        return anchor if is_version(anchor) else super().shorten(anchor)

    def require_pinnable_steps(self) -> None:
        if self.only_releases:
            raise InputError(
                f"--to safe chooses among commits, and the anchor is the version {self.anchor}.",
                "Give --upstream pypi:NAME to choose among releases.",
            )

    def _ref(self, ref: str) -> str:
        if ref.strip() != LATEST or not self.only_releases:
            return ref
        upstream = self.open()
        upstream.source.refresh()
        tags, pinned = upstream.release_tags(), parse_version(self.anchor)
        counted = [each for each in tags if upstream.settings.prereleases or not each.is_prerelease or each == pinned]
        return f"refs/tags/{tags[max(counted)]}" if counted else self.anchor
