"""An upstream that is pinned by a git commit or tag."""

from collections.abc import Callable
from dataclasses import dataclass

from m2m.git.history import Range
from m2m.semantic.trees import Tree
from m2m.upstream.upstream import Upstream


@dataclass(frozen=True)
class GitSource:
    """The `UpstreamSource` whose revisions and steps are commits."""

    open: Callable[[], Upstream]
    """Returns the repository. It may have to be cloned, so this is called only when it is needed."""
    resolves_past_anchors = True

    def resolve(self, ref: str) -> str:
        return self.open().resolve(ref)

    def range(self, old: str, new: str) -> Range:
        return self.open().walk(old, new)

    def files(self, revision: str) -> Tree:
        return Tree.of_commit(self.open().repo, revision)

    def anchor_for(self, span: Range) -> str:
        return span.new

    def shorten(self, anchor: str) -> str:
        return anchor[:12]

    def require_pinnable_steps(self) -> None:
        """Any commit can be pinned."""

    def pin_status(self) -> None:
        return None
