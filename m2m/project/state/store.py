"""Reading and writing one versioned file."""

from pathlib import Path
from typing import TypeVar

import msgspec

from m2m.util.documents import FORMAT_VERSION, check_version, convert, read_document
from m2m.util.files import write_atomic

T = TypeVar("T", bound="Stored")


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
