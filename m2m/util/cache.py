"""The cache folder and its size cap. It holds `AREA/ENTRY`, and any entry can be made again."""

import functools
import hashlib
import os
import shutil
import sys
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

import msgspec
import platformdirs

from m2m.util.errors import InputError
from m2m.util.files import lock_file, read_limited, write_atomic

T = TypeVar("T")

MAX_ENTRY_BYTES = 1 << 30
_MARK = "m2m-cache-1"
# The marker file shows that the folder is m2m's to trim. CACHEDIR.TAG tells backup tools to skip it, and .gitignore
# tells git, since CI often keeps a cache inside the checkout.
_LABELS = {_MARK: "", "CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n", ".gitignore": "*\n"}
_TRASH = "trash"
_PAUSE_FACTOR = 100
"""Measuring a large cache is slow, so the next trim waits this many times as long as the last one took."""


def cache_folder() -> Path:
    """The cache's folder, created if need be. If M2M_CACHE_DIR already held other files, it is never trimmed."""
    given = os.path.expanduser(os.environ.get("M2M_CACHE_DIR", ""))  # noqa: PTH111 (the method raises for no such user)
    cache = Path(os.path.realpath(given or platformdirs.user_cache_dir("m2m")))
    if cache.exists() and not cache.is_dir():
        raise InputError(f"The cache {cache} is not a folder.", "Set M2M_CACHE_DIR to one.")
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
        if not given or (cache / _MARK).exists() or not any(cache.iterdir()):
            for name, text in _LABELS.items():
                if not (cache / name).exists() or (text and not (cache / name).stat().st_size):
                    (cache / name).write_text(text)
    return cache


@functools.cache
def source_digest(package: Path) -> str:
    """A digest of a part of m2m's own source and of Python's version, to name the entries that this code makes."""
    files = sorted(package.rglob("*.py"))
    return hashlib.sha256(b"".join([sys.version.encode(), *map(Path.read_bytes, files)])).hexdigest()[:32]


def load_entry(entry: Path, kind: type[T]) -> T | None:
    """What `save_entry` stored. None if it is missing, too large or damaged, which zlib's checksum tells."""
    try:
        value = msgspec.msgpack.decode(zlib.decompress(read_limited(entry, MAX_ENTRY_BYTES)), type=kind)
    except (OSError, InputError, zlib.error, msgspec.DecodeError):
        return None
    mark_used(entry)
    return value


def save_entry(entry: Path, value: object) -> None:
    write_atomic(entry, zlib.compress(msgspec.msgpack.encode(value), 1))


def mark_used(entry: Path) -> None:
    """Record that an entry was just used, so that older ones are evicted first."""
    with suppress(OSError):
        os.utime(entry)


@contextmanager
def in_use(cache: Path, max_bytes: float) -> Iterator[None]:
    """Keep other runs from evicting anything. The last run to leave brings the cache under its cap."""
    with ExitStack() as stack:
        with suppress(OSError):
            mark = stack.enter_context((cache / _MARK).open("r+"))
            lock_file(mark.fileno(), alone=False)
            stack.callback(_leave, cache, mark, max_bytes)
        yield


def trim_now(cache: Path, max_bytes: float) -> None:
    """Bring the cache under a cap, though no trim is due. One that another run is using stays as it is."""
    mark_used(cache / _MARK)
    with in_use(cache, max_bytes):
        pass


def trim(cache: Path, max_bytes: float) -> None:
    """Evict the least recently used entries until the rest fit."""
    areas = [area for area in cache.iterdir() if area.is_dir() and not area.is_symlink() and area.name != _TRASH]
    entries = [entry for area in areas for entry in area.iterdir() if entry.suffix != ".lock"]
    seen: set[int] = set()
    total = 0
    for entry in sorted(entries, key=lambda entry: entry.lstat().st_mtime, reverse=True):
        total += _size(entry, seen)
        if total > max_bytes:
            # Renamed first, so that a kill leaves no half-deleted entry that looks whole.
            (cache / _TRASH).mkdir(exist_ok=True)
            entry.rename(cache / _TRASH / uuid.uuid4().hex)
    shutil.rmtree(cache / _TRASH, ignore_errors=True)


def _size(entry: Path, seen: set[int]) -> int:
    """The bytes under an entry, leaving out files whose hard link was already counted."""
    files = (Path(folder, name) for folder, _, names in os.walk(entry) for name in names)
    size = 0
    for file in files if entry.is_dir() and not entry.is_symlink() else [entry]:
        stat = file.lstat()
        size += 0 if stat.st_ino in seen else stat.st_size
        seen.add(stat.st_ino)
    return size


def _leave(cache: Path, mark: IO[str], max_bytes: float) -> None:
    """Trim the cache if that is due and no other run uses it. The marker file's time says when it is next due."""
    with suppress(OSError):
        if (started := time.time()) >= (cache / _MARK).stat().st_mtime:
            lock_file(mark.fileno(), alone=True)
            trim(cache, max_bytes)
            due = started + (time.time() - started) * _PAUSE_FACTOR
            os.utime(cache / _MARK, (due, due))
