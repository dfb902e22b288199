"""What m2m asks of an upstream, wherever its versions are published."""

from typing import Protocol

from m2m.git.history import Range
from m2m.model.images import PinStatus
from m2m.semantic.trees import Tree


class UpstreamSource(Protocol):
    """One way to pin an upstream, such as by git commit or by container image.

    A *ref* is what a user types or an anchor holds. A *revision* is the fixed id of one state of the upstream's source.
    A range has a revision at each end, and lists the steps between them, oldest first.
    """

    @property
    def resolves_past_anchors(self) -> bool:
        """Whether it is cheap and reliable to resolve every value that the anchor has had."""

    def resolve(self, ref: str) -> str:
        """The revision that a ref names. `latest` is the newest one."""

    def range(self, old: str, new: str) -> Range:
        """The range between two refs."""

    def files(self, revision: str) -> Tree:
        """The upstream's source files at a revision."""

    def anchor_for(self, span: Range) -> str:
        """The value to write as the anchor, so that it pins the new end of a range."""

    def shorten(self, anchor: str) -> str:
        """A value of the anchor as messages show it."""

    def require_pinnable_steps(self) -> None:
        """Raise `InputError` unless the anchor can stop at any step of a range, as `--to safe` needs."""

    def pin_status(self) -> PinStatus | None:
        """Whether the name in the anchor still points at what was pinned. None where a name cannot move."""
