"""An upstream that is pinned by a container image."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from m2m.git.history import Range
from m2m.model.images import ImageRange, PinStatus
from m2m.semantic.trees import Tree
from m2m.upstream.images.reference import ImageReference
from m2m.upstream.upstream import LATEST
from m2m.util.errors import InputError

if TYPE_CHECKING:
    from m2m.upstream.images.ranges import Ranges


@dataclass(frozen=True)
class ImageSource:
    """The `UpstreamSource` whose refs are images. Its revisions and steps are the commits that they were built from."""

    open: Callable[[], "Ranges"]
    """Returns the registry client, which is slow to import."""
    pin: ImageReference
    """The pinned image, whose tag is followed."""
    previous: str
    """The anchor on the base branch. A range that starts at a commit compares packages with this image."""
    resolves_past_anchors = False  # Each image would cost requests to a registry that may no longer have it.

    def resolve(self, ref: str) -> str:
        return self.open().latest(self.pin) if ref == LATEST else self.open().commit(ImageReference.parse(ref))

    def range(self, old: str, new: str) -> Range:
        return self.open().between(self.pin, self.previous, old, new)

    def files(self, revision: str) -> Tree:
        return Tree.of_commit(self.open().upstream.repo, revision)

    def anchor_for(self, span: Range) -> str:
        if isinstance(span, ImageRange):
            return span.new_image
        raise InputError(
            f"The anchor is an image, and {self.pin.floating} was not built from {span.new[:12]}.",
            "Give --to a tag or digest of the image.",
        )

    def shorten(self, anchor: str) -> str:
        return ImageReference.parse(anchor).short

    def require_pinnable_steps(self) -> None:
        raise InputError(
            "--to safe chooses among commits, and the anchor is an image.", "Give --to a tag of the image."
        )

    def pin_status(self) -> PinStatus:
        return self.open().catalog.status(self.pin)
