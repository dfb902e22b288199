"""The images that one run looks at."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from m2m.config.images import ImageSettings
from m2m.model.images import ImageChange, ImagePackage, PinState, PinStatus
from m2m.upstream.images import packages
from m2m.upstream.images.image import Descriptor, Image, pull
from m2m.upstream.images.layers import Layer, OversizedLayer, UnreadableLayer, summarize
from m2m.upstream.images.reference import ImageReference, short_digest
from m2m.upstream.images.registry import MissingImage, Registry
from m2m.util.cache import mark_used
from m2m.util.files import write_atomic
from m2m.util.progress import Progress

MAX_DOWNLOAD = 64 << 30
MAX_LAYERS = 1000
_SUMMARY_VERSION = 1


class _NotCompared(Exception):
    pass


@dataclass
class Catalog:
    """The images of one run. Each tag is looked up once, so a tag that moves cannot give two answers."""

    settings: ImageSettings
    cache: Path
    progress: Progress
    _registries: dict[str, Registry] = field(default_factory=dict)
    _images: dict[ImageReference, Image] = field(default_factory=dict)

    def image(self, reference: ImageReference) -> Image:
        if reference not in self._images:
            image = pull(self._registry(reference), reference, self.settings.platform, self.cache)
            self._images[reference] = self._images[image.pin] = image
        return self._images[reference]

    def status(self, pin: ImageReference) -> PinStatus:
        """Where a pin's tag points now. A digest that the registry lacks is an error."""
        if pin.digest:
            self.image(pin)
        if not pin.tag:
            return PinStatus(str(pin), PinState.NO_TAG, None, f"{pin.short} has no tag to follow.")
        try:
            now = self.image(pin.floating).pin.digest
        except MissingImage:
            if not pin.digest:
                raise
            return PinStatus(str(pin), PinState.TAG_GONE, None, f"The tag {pin.floating} no longer exists.")
        if now == pin.digest:
            return PinStatus(str(pin), PinState.CURRENT, now, f"The tag {pin.floating} still points at its pin.")
        if pin.digest:
            moved = f"has moved from its pin {short_digest(pin.digest)} to {short_digest(now)}"
            return PinStatus(str(pin), PinState.MOVED, now, f"The tag {pin.floating} {moved}.")
        loose = f"{pin} has no digest, so a build takes whatever the tag points at, now {short_digest(now)}."
        return PinStatus(str(pin), PinState.NO_DIGEST, now, loose)

    def compare(self, old: ImageReference, new: ImageReference) -> ImageChange:
        """The packages that `new` drops, adds or changes, or the reason why that cannot be said."""
        after = self.image(new)
        try:
            changed = self._changed_packages(old, after)
        except _NotCompared as reason:
            return ImageChange(old=str(old), new=str(new), platform=after.platform, not_compared=str(reason))
        return ImageChange(old=str(old), new=str(new), platform=after.platform, packages=changed)

    def _changed_packages(self, old: ImageReference, after: Image) -> tuple[ImagePackage, ...]:
        if not self.settings.read_layers:
            raise _NotCompared("images.read_layers is off")
        try:
            before = self.image(old)
        except MissingImage as error:
            raise _NotCompared("the registry does not have the old image") from error
        if before.pin.digest == after.pin.digest:
            if not old.digest:
                raise _NotCompared("the old image has no digest, so what it held is not known")
            return ()
        if before.platform.split("/")[:2] != after.platform.split("/")[:2]:
            raise _NotCompared(f"the old image is for {before.platform}, and the new one for {after.platform}")
        for image in (before, after):
            if len(image.layers) > MAX_LAYERS or sum(layer.size for layer in image.layers) > MAX_DOWNLOAD:
                raise _NotCompared(f"{image.pin.short} is over {MAX_DOWNLOAD >> 30} GiB or {MAX_LAYERS} layers")
        old_packages, new_packages = self._installed(before), self._installed(after)
        if not old_packages and not new_packages:
            raise _NotCompared("neither image has one in a site-packages folder or on its PYTHONPATH")
        return packages.compare(old_packages, new_packages)

    def _installed(self, image: Image) -> dict[str, packages.ImageDistribution]:
        layers = (self._layer(image, number, blob) for number, blob in enumerate(image.layers, 1))
        return packages.installed(layers, image.env)

    def _layer(self, image: Image, number: int, blob: Descriptor) -> Layer:
        file = self.cache / f"layer-v{_SUMMARY_VERSION}-{blob.digest.replace(':', '-')}"
        mark_used(file)
        try:
            # zlib's checksum tells a damaged entry, which is then made again.
            return msgspec.json.decode(zlib.decompress(file.read_bytes()), type=Layer)
        except (OSError, zlib.error, msgspec.DecodeError):
            pass
        name = f"layer {number} of {len(image.layers)} of {image.pin.short}"
        if any(word in blob.media_type for word in ("foreign", "nondistributable", "encrypted")):
            raise _NotCompared(f"{name} is encrypted, or kept outside the registry")
        registry = self._registry(image.pin)
        try:
            with (
                self.progress.step(f"Reading {name}") as step,
                registry.blob(blob.digest, blob.size, lambda done: step.update(done >> 20, blob.size >> 20)) as stream,
            ):
                layer = summarize(stream)
        except (UnreadableLayer, OversizedLayer) as error:
            raise _NotCompared(f"{name} cannot be read: {error}") from error
        write_atomic(file, zlib.compress(msgspec.json.encode(layer)))
        return layer

    def _registry(self, reference: ImageReference) -> Registry:
        if reference.name not in self._registries:
            self._registries[reference.name] = Registry(reference)
        return self._registries[reference.name]
