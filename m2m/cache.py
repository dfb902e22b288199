"""The cache folder and its size cap. It holds `AREA/ENTRY`, and any entry can be made again."""

import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import platformdirs

_TAG = "CACHEDIR.TAG"
_SIGNATURE = "Signature: 8a477f597d28d172789f06886806bc55\n"
_TRASH = "trash"
_TRIM_EVERY = 600


def cache_folder() -> Path:
    return Path(os.environ.get("M2M_CACHE_DIR") or platformdirs.user_cache_dir("m2m")).expanduser().resolve()


def mark_used(entry: Path) -> None:
    """Move an entry to the back of the queue for eviction."""
    with suppress(OSError):
        os.utime(entry)


@contextmanager
def in_use(cache: Path, max_bytes: float) -> Iterator[None]:
    """Keep other runs from evicting anything. The last run to leave brings the cache under its cap."""
    with _open_tag(cache) as tag:
        if tag:
            _share(tag)
        try:
            yield
        finally:
            if tag and _alone(tag) and _due(cache):
                trim(cache, max_bytes)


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


@contextmanager
def _open_tag(cache: Path) -> Iterator[IO[str] | None]:
    """The file that marks a folder as a cache, and that runs lock. A folder with other content never gets one."""
    tag = None
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
        if not any(cache.iterdir()):
            (cache / _TAG).write_text(_SIGNATURE)
        tag = (cache / _TAG).open("r+")
    try:
        yield tag
    finally:
        if tag:
            tag.close()


def _due(cache: Path) -> bool:
    """Measuring large environments takes seconds, so a quick series of runs does it once."""
    if time.time() - (cache / _TAG).stat().st_mtime < _TRIM_EVERY:
        return False
    mark_used(cache / _TAG)
    return True


def _share(file: IO[str]) -> None:
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_SH)


def _alone(file: IO[str]) -> bool:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True
