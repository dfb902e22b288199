"""Reading files as people save them, and writing them without ever leaving half of one."""

import codecs
import os
import shutil
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from m2m.errors import InputError

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


@dataclass(frozen=True)
class Encoding:
    """How a file was saved. `encode(decode(data))` gives the same bytes back, line ends included."""

    codec: str = "utf-8"
    mark: bytes = b""

    @classmethod
    def of(cls, data: bytes) -> "Encoding":
        for mark, codec in _MARKS:
            if data.startswith(mark):
                return cls(codec, mark)
        if len(data) >= 2 and len(data) % 2 == 0 and data[:2].count(0) == 1:
            return cls("utf-16-le" if data[1] == 0 else "utf-16-be")
        try:
            data.decode()
        except UnicodeDecodeError:
            return cls("latin-1")
        return cls()

    def decode(self, data: bytes) -> str:
        return data.removeprefix(self.mark).decode(self.codec, errors="replace")

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec)


def decode_text(data: bytes) -> str:
    """The text of a file in any common encoding, with plain line ends."""
    return Encoding.of(data).decode(data).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions.") from error


def write_atomic(path: Path, data: bytes | str) -> None:
    """Replace a file in one step. It keeps its mode, and a symbolic link keeps pointing at it."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".m2m-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_all(contents: Mapping[Path, bytes]) -> None:
    """Replace every file, in order, or none. A kill leaves each one whole."""
    originals: dict[Path, bytes] = {}
    try:
        for path, data in contents.items():
            for draft in path.resolve().parent.glob(".m2m-*.tmp"):  # left by a run that was killed while writing
                draft.unlink(missing_ok=True)
            originals[path] = path.read_bytes()
            write_atomic(path, data)
    except BaseException:
        for path, data in originals.items():
            if path.read_bytes() != data:
                write_atomic(path, data)
        raise


def inside(root: Path, relative: str, setting: str) -> Path:
    """A configured path under `root`. One that leaves it, even through a link, is refused."""
    path = root / relative
    if "\0" in relative or not path.resolve().is_relative_to(root.resolve()):
        raise InputError(
            f"{setting} = {relative!r} is outside the repository.",
            "Give a path inside the repository, relative to its root.",
        )
    return path
