"""The upstream's version on each lane of a project, for the commands that evaluate gates without a full analysis."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

from m2m.analysis.analyze import lane_view
from m2m.analysis.analyzer import Analyzer
from m2m.semantic.gates.lane_version import LaneVersion
from m2m.semantic.inference.view import View
from m2m.semantic.trees import Tree
from m2m.util.errors import M2MError


@dataclass(frozen=True)
class LaneVersions:
    """A lane's source is read only once a gate needs it. If it cannot be read, the user is told."""

    analyzer: Analyzer
    release: str | None
    """The release lane's tag."""
    commit: str | None = None
    """The main lane's commit, if it is not the anchor."""
    _releases: dict[str, LaneVersion] = field(default_factory=dict)

    @cached_property
    def main(self) -> LaneVersion:
        return LaneVersion(None, cache(partial(self._open, self._main_tree, None)))

    def of(self, tag: str | None) -> LaneVersion:
        """That of a release, or else of main. Any release but the release lane's is known by its tag alone."""
        if tag is None:
            return self.main
        if tag not in self._releases:
            view = cache(partial(self._open, partial(self.analyzer.sources.release_files, tag), tag))
            self._releases[tag] = LaneVersion(tag, view if tag == self.release else lambda: None, self.main)
        return self._releases[tag]

    def _main_tree(self) -> Tree:
        commit = self.commit or self.analyzer.anchor_commit()
        return self.analyzer.upstream_files(commit)

    def _open(self, read: Callable[[], Tree], tag: str | None) -> View | None:
        try:
            return lane_view(self.analyzer, read(), Tree({}), tag)
        except M2MError as error:
            self.analyzer.progress.notice(
                f"Some gates have no value on the {'release' if tag else 'main'} lane. {error.cause}"
            )
            return None
