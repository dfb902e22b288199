"""An upstream that is a package on the index, pinned by a version."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

from packaging.version import InvalidVersion, Version

from m2m.git.history import Commit, Range, Relation
from m2m.semantic.trees import Tree
from m2m.upstream.release import Release, ReleaseStore
from m2m.upstream.upstream import LATEST
from m2m.util.errors import InputError

if TYPE_CHECKING:
    from m2m.upstream.index import ListedRelease


@dataclass(frozen=True)
class IndexSource:
    """The `UpstreamSource` whose revisions and steps are versions, spelled as the index spells them."""

    name: str
    """The package's normalized name."""
    store: ReleaseStore
    prereleases: bool = False
    """Whether pre-releases are steps, and can be the latest."""
    _ends: dict[str, Release] = field(default_factory=dict)
    """The releases at the ends of the ranges that were asked for."""
    resolves_past_anchors = True

    def resolve(self, ref: str) -> str:
        return str(self.listed(ref).version)

    def listed(self, ref: str) -> "ListedRelease":
        """The release that a ref names. One that is named by its version may be yanked, or a pre-release."""
        if ref.strip() == LATEST:
            return self._latest()
        try:
            wanted = Version(ref)
        except InvalidVersion:
            raise InputError(
                f"{ref[:80]!r} is not a version, and {self.name} comes from the package index.",
                "Give a version, such as 1.2.0.",
            ) from None
        listing = self.store.listing(self.name)
        # As for uv, `1.0` also matches `1.0+cpu`.
        matches = [each for each in listing if wanted in (each.version, Version(each.version.public))]
        if not matches:
            below = [each.version for each in listing if each.version < wanted][-1:]
            above = [each.version for each in listing if each.version > wanted][:1]
            raise InputError(
                f"The index has no release {wanted} of {self.name}.",
                f"The nearest that it has: {' and '.join(map(str, below + above))}.",
            )
        return next((each for each in matches if each.version == wanted), matches[-1])

    def steps(self) -> list["ListedRelease"]:
        """The releases that m2m moves to unasked, oldest first."""
        listing = self.store.listing(self.name)
        usable = [each for each in listing if each.fits and not each.yanked]
        final = [each for each in usable if not each.version.is_prerelease]
        # As for pip and uv, pre-releases count for a package that has nothing else.
        return usable if self.prereleases or not final else final

    def range(self, old: str, new: str) -> Range:
        first, last = self.listed(old), self.listed(new)
        if new.strip() == LATEST and last.version < first.version:
            last = first  # The pin is a pre-release or was yanked, and nothing newer has come.
        ends = str(first.version), str(last.version)
        self._read_ends(ends)
        notices = tuple(self._notices(first, last))
        if last.version <= first.version:
            return Range(*ends, (), Relation.SAME if last == first else Relation.BEHIND, notices, self.name)
        between = (each for each in self.steps() if first.version < each.version < last.version)
        steps = tuple(
            Commit(str(release.version), (str(before.version),), "", release.time)
            for before, release in pairwise([first, *between, last])
        )
        return Range(*ends, steps, Relation.AHEAD, notices, self.name)

    def files(self, revision: str) -> Tree:
        return self._release(revision).tree

    def import_names(self) -> tuple[str, ...]:
        """The import names at the ends of the ranges asked for so far. Empty before the first."""
        return tuple(sorted({name for release in self._ends.values() for name in release.import_names}))

    def anchor_for(self, span: Range) -> str:
        return span.new

    def shorten(self, anchor: str) -> str:
        return anchor

    def require_pinnable_steps(self) -> None:
        """Any release can be pinned."""

    def pin_status(self) -> None:
        return None

    def _latest(self) -> "ListedRelease":
        if steps := self.steps():
            return steps[-1]
        raise InputError(
            f"Every release of {self.name} is yanked, or needs another Python than `tests.python_version`.",
            "Name one with --to.",
        )

    def _read_ends(self, ends: tuple[str, str]) -> None:
        unread = [end for end in dict.fromkeys(ends) if end not in self._ends]
        with ThreadPoolExecutor(2) as pool:
            self._ends.update(zip(unread, pool.map(self._release, unread), strict=True))

    def _release(self, version: str) -> Release:
        release = self._ends.get(version) or self.store.read(self.name, Version(version))
        if not release.import_names:
            raise InputError(
                f"{self.name} {version} has no Python source to read.",
                "If it only installs another package, name that one. Compiled code can be checked only by tests.",
            )
        return release

    def _notices(self, first: "ListedRelease", last: "ListedRelease") -> Iterator[str]:
        if last.version < first.version:
            yield f"The target {last.version} is behind the anchor {first.version}."
        if last.yanked:
            yield f"{self.name} {last.version} was yanked by its authors."
