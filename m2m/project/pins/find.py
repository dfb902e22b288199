"""Choosing the kind of a pin, and finding where a project pins a package."""

from collections.abc import Iterable
from pathlib import Path

from m2m.config.anchor import AnchorSettings, PinLocation
from m2m.project.lockfiles import MAX_LOCK_BYTES, LockFileError, find_locks
from m2m.project.pins.locks import find_entry, is_lock, value_of
from m2m.project.pins.pin import Pin
from m2m.project.pins.requirements import find_requirements, is_requirements_file
from m2m.project.pins.submodule import SubmodulePin
from m2m.semantic.gates.versions import same_version
from m2m.util.files import decode_text, read_limited


def anchor_pin(
    root: Path, settings: AnchorSettings, names: tuple[str, ...], image: str | None = None, table: str = "anchor"
) -> Pin:
    is_submodule = bool(settings.file) and (root / ".gitmodules").is_file() and (root / settings.file).is_dir()
    return (SubmodulePin if is_submodule else Pin)(table, settings, image, names)


def find_anchor(root: Path, paths: Iterable[str], names: tuple[str, ...]) -> AnchorSettings:
    """The first lock or exact requirement that has a package, with those that agree with it as copies."""
    paths = list(paths)
    candidates = dict.fromkeys([*find_locks(paths), *filter(is_requirements_file, paths)])
    files = ((file, read_limited(root / file, MAX_LOCK_BYTES)) for file in candidates if (root / file).is_file())
    values = {file: value for file, data in files if (value := _value_in(file, data, names))}
    if not values:
        return AnchorSettings()
    first, *others = values
    copies = (PinLocation(file=file) for file in others if same_version(values[file], values[first]))
    return AnchorSettings(file=first, copies=tuple(copies))


def _value_in(file: str, data: bytes, names: tuple[str, ...]) -> str | None:
    if is_lock(file, data):
        try:
            return value_of(entry) if (entry := find_entry(file, data, names)) else None
        except LockFileError as error:
            return error.cause  # It stays the anchor, so that whatever needs one says what is wrong with it.
    text = decode_text(data)
    return next((text[start:end] for start, end in find_requirements(text, file, names)), None)
