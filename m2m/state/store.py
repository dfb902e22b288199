"""Reading and writing one versioned file."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from m2m.documents import convert, read_document
from m2m.errors import InputError
from m2m.files import write_atomic

T = TypeVar("T", bound="Stored")

FORMAT_VERSION = 1


class Stored(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The content of a stored file. Every field has a default, which is what a missing file holds."""

    version: int = FORMAT_VERSION


def load(path: Path, kind: type[T]) -> T:
    if not path.exists():
        return kind()
    document = read_document(path)
    check_version(document, str(path))
    return convert(document, kind, str(path))


def save(path: Path, value: Stored) -> None:
    write_atomic(path, encode(value))


def encode(value: Stored) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value, order="deterministic"), indent=2) + b"\n"


def check_version(document: dict[str, Any], origin: str) -> None:
    version = document.get("version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise InputError(
            f"{origin} has format version {version!r}, and this m2m reads version {FORMAT_VERSION}.",
            "Upgrade m2m to the release that wrote it.",
        )
