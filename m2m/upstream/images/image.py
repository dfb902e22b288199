"""Resolving an image reference to the labels and layers of one platform."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from m2m.upstream.images.digests import digest_of
from m2m.upstream.images.reference import DIGEST, ImageReference
from m2m.upstream.images.registry import Registry
from m2m.util.errors import InputError
from m2m.util.files import write_atomic

T = TypeVar("T")

DEFAULT_PLATFORM = "linux/amd64"
MAX_CONFIG = 16 << 20
MAX_INDEX_DEPTH = 4
# Other names of architectures, and the variant that is meant where none is given, as containerd has them.
_ARCHITECTURES = {
    "aarch64": ("arm64", ""),
    "armel": ("arm", "v6"),
    "armhf": ("arm", "v7"),
    "i386": ("386", ""),
    "x86-64": ("amd64", ""),
    "x86_64": ("amd64", ""),
}
_DEFAULT_VARIANTS = {"amd64": "v1", "arm": "v7", "arm64": "v8"}


class Platform(msgspec.Struct, frozen=True):
    os: str = "unknown"
    architecture: str = "unknown"
    variant: str = ""

    def __str__(self) -> str:
        return "/".join(filter(None, (self.os, self.architecture, self.variant)))


class Descriptor(msgspec.Struct, frozen=True, rename="camel"):
    digest: Annotated[str, msgspec.Meta(pattern=rf"^(?:{DIGEST.pattern})\Z")]
    size: Annotated[int, msgspec.Meta(ge=0)]
    media_type: str = ""
    platform: Platform | None = None


class _Manifest(msgspec.Struct):
    """An index has `manifests`; an image has `config` and `layers`."""

    manifests: list[Descriptor] | None = None
    config: Descriptor | None = None
    layers: list[Descriptor] | None = None
    annotations: dict[str, str] | None = None


class _Runtime(msgspec.Struct, rename="pascal"):
    labels: dict[str, str] | None = None
    env: list[str] | None = None


class _Config(Platform, frozen=True):
    config: _Runtime | None = None


@dataclass(frozen=True)
class Image:
    pin: ImageReference
    """With the digest of the index, where there is one, so that the pin serves every platform."""
    platform: str
    labels: dict[str, str]
    """Its labels, over the annotations of its manifest and index."""
    env: dict[str, str]
    layers: tuple[Descriptor, ...]


def pull(registry: Registry, reference: ImageReference, platform: str, cache: Path) -> Image:
    digest, content = registry.manifest(reference)
    pin = replace(reference, digest=digest)
    manifest = _decode(content, _Manifest, pin)
    annotations = manifest.annotations or {}
    for _ in range(MAX_INDEX_DEPTH):
        if manifest.manifests is None:
            break
        chosen = _choose(manifest.manifests, platform, pin)
        manifest = _decode(registry.manifest(replace(pin, digest=chosen.digest))[1], _Manifest, pin)
        annotations |= manifest.annotations or {}
    if manifest.config is None:
        raise _not_an_image(pin, "it has no configuration")
    if manifest.config.size > MAX_CONFIG:
        raise _not_an_image(pin, f"its configuration is over {MAX_CONFIG >> 20} MiB")
    config = _decode(_config_blob(registry, manifest.config, cache), _Config, pin)
    runtime = config.config or _Runtime()
    env = {name: value for name, _, value in (entry.partition("=") for entry in runtime.env or ())}
    return Image(pin, _plain(config), annotations | (runtime.labels or {}), env, tuple(manifest.layers or ()))


def _choose(entries: list[Descriptor], platform: str, pin: ImageReference) -> Descriptor:
    # Signatures and build records are listed as the platform unknown/unknown.
    images = [entry for entry in entries if entry.platform is None or entry.platform.os != "unknown"]
    if not images:
        raise _not_an_image(pin, "its index lists no image")
    wanted = platform or DEFAULT_PLATFORM
    built = [(entry, _normalized(str(entry.platform))) for entry in images if entry.platform]
    exact = _normalized(wanted)
    given = exact[: wanted.count("/") + 1]  # A part that the setting leaves out may differ, if nothing fits better.
    matching = [entry for part in (exact, given) for entry, each in built if each[: len(part)] == part]
    if found := matching or [entry for entry in images if entry.platform is None or not platform]:
        return found[0]
    offered = ", ".join(_plain(entry.platform) for entry in images if entry.platform)
    raise InputError(f"{pin.short} is not built for {platform}.", f"Set images.platform to one of: {offered}.")


def _normalized(platform: str) -> tuple[str, ...]:
    """The system, architecture and variant of `os/architecture[/variant]`, each in one spelling."""
    system, architecture, variant = [*platform.strip().lower().split("/", 2), "", ""][:3]
    architecture, implied = _ARCHITECTURES.get(architecture, (architecture, ""))
    variant = variant or implied or _DEFAULT_VARIANTS.get(architecture, "")
    return system, architecture, variant.removeprefix("v").removesuffix(".0")


def _config_blob(registry: Registry, blob: Descriptor, cache: Path) -> bytes:
    file = cache / f"config-{blob.digest.replace(':', '-')}.json"
    if file.is_file() and digest_of(content := file.read_bytes(), blob.digest) == blob.digest:
        return content
    with registry.blob(blob.digest, blob.size) as stream:
        content = stream.read()
    write_atomic(file, content)
    return content


def _decode(content: bytes, kind: type[T], pin: ImageReference) -> T:
    try:
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise _not_an_image(pin, str(error)) from error


def _plain(platform: Platform) -> str:
    return re.sub(r"[^\w./-]", "?", str(platform)[:60])


def _not_an_image(pin: ImageReference, reason: str) -> InputError:
    return InputError(f"{pin.short} is not an OCI or Docker image: {reason}.", "Check that `docker pull` can get it.")
