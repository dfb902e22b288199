"""Locks between processes. The system releases a lock when its holder dies, so none is left stale."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from m2m.util.errors import RunError
from m2m.util.progress import Progress


@contextmanager
def locked(path: Path, what: str, progress: Progress, wait: float = 3600) -> Iterator[None]:
    """Hold the lock file at `path`, which guards `what`. A thread may take a lock that it already holds."""
    from filelock import FileLock, Timeout  # slow to import, and `analyze` seldom needs it

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        try:
            with progress.step(f"Waiting for another run to release {what}"):
                lock.acquire(timeout=wait)
        except Timeout as error:
            raise RunError(f"Another m2m run holds the lock on {what}.", "Run again when it has finished.") from error
    try:
        yield
    finally:
        lock.release()
