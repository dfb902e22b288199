"""Reading text files in their usual encodings, and writing files so that none is ever left half written."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from m2m.util.errors import InputError

MAX_SETTINGS_BYTES = 10_000_000
"""For m2m's own settings, and for those of other tools."""
MAX_TEXT_BYTES = 256 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def _decode(data: bytes) -> CharsetMatch:
    # Left to judge which reading looks most like prose, the library takes some coloured UTF-8 logs for Windows-1252.
    # With one character to judge by, it takes the first encoding that fits all the bytes.
    match = from_bytes(
        data, cp_isolation=_ENCODINGS, steps=1, chunk_size=1, threshold=100, preemptive_behaviour=False
    ).best()
    assert match is not None, "Latin-1 fits any bytes"
    return match


def decode_text(data: bytes) -> str:
    """The text of a file in UTF-8, Windows-1252, or UTF-16 or UTF-32 with a byte order mark. Line ends become `\\n`."""
    return str(_decode(data)).replace("\r\n", "\n").replace("\r", "\n")


def check_size(name: Path | str, size: int, limit: int) -> None:
    if size > limit:
        shown = f"{limit // 10**6} MB" if limit % 10**6 == 0 else f"{limit >> 20:,} MiB"
        raise InputError(f"{name} is over {shown}, which is more than m2m reads.", "Check that it is the right file.")


def read_limited(path: Path, limit: int) -> bytes:
    """The content of a file. One of over `limit` bytes is refused without being read."""
    check_size(path, path.stat().st_size, limit)
    with path.open("rb") as file:
        data = file.read(-1 if path.is_file() else limit + 1)  # A pipe has no size to ask for.
    check_size(path, len(data), limit)
    return data


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """The text of a file that the user named, as `decode_text` gives it."""
    try:
        return _checked(decode_text(read_limited(path, limit)), path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions.") from error


def _checked(text: str, file: Path | str) -> str:
    if "\0" in text[:4]:
        raise InputError(
            f"{file} is not text, or it is UTF-16 that is cut short or has no byte order mark.",
            "Save it again, as UTF-8.",
        )
    return text


@dataclass(frozen=True)
class SavedText:
    """The text of a file that may be written again. Its line ends are kept as they are."""

    file: str
    data: bytes

    @property
    def text(self) -> str:
        return _checked(str(_decode(self.data)), self.file)

    def replaced_by(self, text: str) -> bytes:
        """The bytes of a new text, in the file's own encoding. It is refused if any other character would change."""
        match = _decode(self.data)
        mark = "\ufeff" if match.byte_order_mark else ""
        # The library does not say in which order UTF-16 or UTF-32 had its bytes.
        for order in ("_le", "_be") if match.encoding in ("utf_16", "utf_32") else ("",):
            codec = match.encoding + order
            with suppress(UnicodeEncodeError):
                data = (mark + text).encode(codec)
                if (mark + str(match)).encode(codec) == self.data and str(_decode(data)) == text:
                    return data
        raise InputError(f"{self.file} cannot hold the new value in {match.encoding}.", "Save it again, as UTF-8.")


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
    """A temporary path beside `path`. Writers share a lock on the folder; one that is alone deletes leftovers."""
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
            # The error names the temporary file, or for a full disk no file at all.
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error


def lock_file(descriptor: int, alone: bool) -> None:
    """Lock an open file or folder. A shared lock is waited for; with `alone`, OSError is raised if others hold one.

    filelock's `ReadWriteLock` cannot lock a folder, and leaves an SQLite file where it locks, which a user's repository
    should not get. For the cache, every command would pay to import it, and older releases of m2m would not see it.
    """
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)


def write_all(contents: Mapping[Path, bytes]) -> None:
    """Replace every file, in order, or restore them all on an error. If m2m is killed, no file is half written."""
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
