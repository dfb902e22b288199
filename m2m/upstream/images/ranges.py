"""From images to upstream commits: what `--from` and `--to` mean when the anchor is an image."""

import re
from dataclasses import dataclass

from msgspec.structs import asdict

from m2m.git.history import Range
from m2m.model.images import ImageChange, ImageRange
from m2m.upstream import LATEST, Upstream
from m2m.upstream.images.catalog import Catalog
from m2m.upstream.images.image import Image
from m2m.upstream.images.reference import TAG, ImageReference, is_reference
from m2m.upstream.images.registry import MissingImage
from m2m.util.errors import InputError

_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_ASK = "Give the upstream commits that the old and the new image were built from, with --from and --to."


@dataclass(frozen=True)
class Ranges:
    """Finds the upstream commits that images were built from, and the range between two images."""

    catalog: Catalog
    upstream: Upstream

    def commit(self, reference: ImageReference) -> str:
        """The upstream commit that an image was built from."""
        return self._built_from(self.catalog.image(reference))

    def latest(self, pin: ImageReference) -> str:
        """The upstream commit of the image that the pin's tag points at now."""
        return self.commit(_followed(pin))

    def between(self, pin: ImageReference, base: str, old: str, new: str) -> Range:
        """The range for `--from` and `--to`. `pin` is the anchor, whose tag is followed, and `base` was the anchor.

        A target commit that no image is known to hold gives a plain range.
        """
        old_image, old_commit = self._old_end(ImageReference.parse(base) if is_reference(base) else pin, old)
        new_image, new_commit = self._new_end(pin, new)
        span = self.upstream.walk(old_commit, new_commit)
        if new_image is None:
            return span
        fields = asdict(span)
        if not old_image.digest and is_reference(old):
            fields["notices"] += (f"{old_image} has no digest, so the range starts from what that tag points at now.",)
        return ImageRange(**fields, old_image=str(old_image), new_image=str(new_image.pin))

    def change(self, span: ImageRange) -> ImageChange:
        return self.catalog.compare(ImageReference.parse(span.old_image), ImageReference.parse(span.new_image))

    def _old_end(self, pin: ImageReference, ref: str) -> tuple[ImageReference, str]:
        if is_reference(ref):
            reference = _complete(pin, ref)
            return reference, self.commit(reference)
        if tagged := self._tagged(pin, ref):
            return tagged.pin, self._stated(tagged) or self._same_name(tagged, ref)
        return pin, self.upstream.resolve(ref)

    def _new_end(self, pin: ImageReference, ref: str) -> tuple[Image | None, str]:
        if ref == LATEST or is_reference(ref):
            image = self.catalog.image(_followed(pin) if ref == LATEST else _complete(pin, ref))
            return image, self._built_from(image)
        if tagged := self._tagged(pin, ref):
            return tagged, self._stated(tagged) or self._same_name(tagged, ref)
        commit = self._commit_of_word(pin, ref)
        image = self.catalog.image(_followed(pin))
        return image if self._stated(image) in (None, commit) else None, commit

    def _tagged(self, pin: ImageReference, word: str) -> Image | None:
        try:
            return self.catalog.image(ImageReference(pin.name, word)) if TAG.fullmatch(word) else None
        except MissingImage:
            return None

    def _commit_of_word(self, pin: ImageReference, word: str) -> str:
        try:
            return self.upstream.resolve(word)
        except InputError as error:
            raise InputError(f"{error.cause} Nor is it a tag of {pin.name}.", error.remedy) from error

    def _same_name(self, image: Image, tag: str) -> str:
        """The commit of the upstream tag that has the image tag's name, for an image with no revision label."""
        try:
            return self.upstream.resolve(tag)
        except InputError:
            return self._built_from(image)

    def _stated(self, image: Image) -> str | None:
        try:
            return self._built_from(image)
        except InputError:
            return None

    def _built_from(self, image: Image) -> str:
        label = self.catalog.settings.revision_label
        revision = image.labels.get(label, "").strip()
        if not revision:
            raise InputError(f"{image.pin.short} has no label {label}, so its upstream commit is not known.", _ASK)
        says = f"The label {label} of {image.pin.short} is {revision[:80]!r}"
        if not _COMMIT.fullmatch(revision):
            raise InputError(f"{says}, which is not a commit id.", _ASK)
        try:
            return self.upstream.resolve(revision)
        except InputError as error:
            raise InputError(
                f"{says}, and the upstream has no such commit.",
                f"Check `upstream.repo`, or the label may be inherited from another image. {_ASK}",
            ) from error


def _complete(pin: ImageReference, ref: str) -> ImageReference:
    """The full reference for what the user typed. A bare digest refers to the pinned image."""
    return ImageReference.parse(f"{pin.floating}@{ref}" if re.match(r"sha\d+:", ref, re.IGNORECASE) else ref)


def _followed(pin: ImageReference) -> ImageReference:
    if not pin.tag:
        raise InputError(f"{pin.short} has no tag to follow.", "Name one with --to TAG. The pin then keeps it.")
    return pin.floating
