"""The inputs that all the analyses of one command share."""

from dataclasses import dataclass
from pathlib import Path

from m2m.project.checkout import Checkout
from m2m.semantic.trees import Tree
from m2m.semantic.workspace import Workspace
from m2m.upstream import Upstream
from m2m.upstream.kinds import UpstreamSources
from m2m.util.progress import Progress


@dataclass(frozen=True, kw_only=True)
class Analyzer:
    """Where the analysis reads the two code bases, where it keeps its work, and the settings that steer it."""

    checkout: Checkout
    sources: UpstreamSources
    workspace: Workspace
    cache: Path
    gates: tuple[str, ...]
    """The downstream's functions that test the upstream's version."""
    exclude: tuple[str, ...]
    """Patterns of downstream files that no lane checks."""
    release_exclude: tuple[str, ...]
    """Patterns of downstream files that the release lane does not check."""

    @property
    def packages(self) -> tuple[str, ...]:
        """The upstream's import names."""
        return self.sources.packages

    @property
    def progress(self) -> Progress:
        return self.checkout.progress

    @property
    def upstream(self) -> Upstream:
        """The upstream's git repository, for questions about its history."""
        return self.sources.repository()

    def anchor_commit(self, commit: str | None = None) -> str:
        """The upstream revision that the anchor names in a downstream commit, or else in the working tree."""
        return self.sources.resolve_anchor(self.checkout.anchor(commit))

    def upstream_files(self, revision: str) -> Tree:
        return self.sources.pinned.files(revision)
