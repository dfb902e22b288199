"""Reading files as people save them, and writing them without ever leaving half of one."""

import codecs
import os
import shutil
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from m2m.util.errors import InputError

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SAMPLE = 256
_AS_WINDOWS = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
"""For each byte that UTF-8 could not take, what Windows means by it."""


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
        # Without a mark, UTF-16 shows in the zero that is half of each Latin letter.
        even, odd = data[0:_SAMPLE:2], data[1:_SAMPLE:2]
        if abs(even.count(0) - odd.count(0)) * 2 > len(odd) > 0:
            return cls("utf-16-le" if odd.count(0) > even.count(0) else "utf-16-be")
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
    encoding = Encoding.of(data)
    # A log may be UTF-8 but for one stray byte, which must not spoil its other letters.
    is_mixed = encoding.codec == "latin-1"
    text = data.decode(errors="surrogateescape").translate(_AS_WINDOWS) if is_mixed else encoding.decode(data)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions.") from error


def write_atomic(path: Path, data: bytes | str) -> None:
    """Replace a file in one step. It keeps its mode, and a symbolic link keeps pointing at it."""
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    with _draft_for(path) as draft:
        with draft.open("wb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


@contextmanager
def _draft_for(path: Path) -> Iterator[Path]:
    """A name to write under. Writers share a lock on the folder, so one that is alone can clear what a kill left."""
    folder = path.parent
    with ExitStack() as stack:
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            with suppress(OSError):
                lock_file(descriptor, alone=True)
                for stale in folder.glob(".m2m-*.tmp"):
                    stale.unlink()
            lock_file(descriptor, alone=False)
        draft = folder / f".m2m-{uuid.uuid4().hex}.tmp"
        stack.callback(draft.unlink, missing_ok=True)
        try:
            yield draft
        except OSError as error:
            # It names the draft, or for a full disk no file at all.
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error


def lock_file(descriptor: int, alone: bool) -> None:
    """Wait for a shared lock, or raise OSError at once if the file cannot be had alone."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)


def write_all(contents: Mapping[Path, bytes]) -> None:
    """Replace every file, in order, or none. A kill leaves each one whole."""
    originals: dict[Path, bytes] = {}
    try:
        for path, data in contents.items():
            originals[path] = path.read_bytes()
            write_atomic(path, data)
    except BaseException:
        for path, data in originals.items():
            if path.read_bytes() != data:
                write_atomic(path, data)
        raise


def inside(root: Path, relative: str, setting: str) -> Path:
    """A configured path under `root`. One that leaves it, even through a link, is refused."""
    path, root = root / relative, root.resolve()
    # Unlike `Path.resolve`, this takes a loop of links, and leaves it to whoever opens the file.
    real = root.parent if "\0" in relative else Path(os.path.realpath(path))
    if not real.is_relative_to(root) or ".git" in real.relative_to(root).parts:
        raise InputError(
            f"{setting} = {relative!r} is outside the repository.",
            "Give a path inside the repository, relative to its root.",
        )
    return path
