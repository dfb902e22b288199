"""A file in the cache that holds many small records by key, and that several processes use at once."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock
from weakref import WeakSet

from m2m.util.cache import mark_used

MAX_FILE_BYTES = 512 * 2**20
"""A file that has grown past this is started afresh, which drops the records that nothing asks for any more."""
_MAX_UNSAVED = 500
_WAIT_SECONDS = 5

_open_files: "WeakSet[RecordFile]" = WeakSet()


class RecordFile:
    """Records in an SQLite file. Any record can be made again, so one that cannot be read or written is no error."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._unsaved: dict[bytes, bytes] = {}
        self._has_failed = False
        self._lock = RLock()

    def get(self, key: bytes) -> bytes | None:
        """The record with this key. None if there is none, or if it is damaged."""
        with self._lock, self._faults():
            if not self._has_failed:
                rows = self._connect().execute("SELECT data, checksum FROM records WHERE key = ?", (key,)).fetchall()
                for data, checksum in rows:
                    return data if isinstance(data, bytes) and checksum == _checksum(key, data) else None
        return None

    def put(self, key: bytes, data: bytes) -> None:
        """Add or replace a record. It is written with the next `save`, if not before."""
        with self._lock:
            self._unsaved[key] = data
            if len(self._unsaved) >= _MAX_UNSAVED:
                self.save()

    def save(self) -> None:
        with self._lock, self._faults():
            rows = [(key, data, _checksum(key, data)) for key, data in self._unsaved.items()]
            self._unsaved.clear()
            if rows and not self._has_failed:
                with self._connect() as connection:
                    connection.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", rows)

    def close(self) -> None:
        """Save, and let go of the file until its next use."""
        with self._lock:
            self.save()
            self._disconnect()

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                if self._path.stat().st_size > MAX_FILE_BYTES:
                    self._path.unlink()
            self._connection = sqlite3.connect(self._path, _WAIT_SECONDS, check_same_thread=False)
            _open_files.add(self)
            # The checksums tell what a kill or a power cut has damaged, so a write needs no journal on disk.
            self._connection.executescript(
                "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA trusted_schema = OFF;"
                "CREATE TABLE IF NOT EXISTS records (key BLOB PRIMARY KEY, data BLOB, checksum INTEGER)"
            )
            mark_used(self._path)
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    @contextmanager
    def _faults(self) -> Iterator[None]:
        """Delete a damaged file. Go on without one that is busy, full or read-only."""
        try:
            yield
        except (OSError, UnicodeError, MemoryError, sqlite3.Error) as error:
            self._disconnect()
            self._has_failed = True
            if _is_damage(error):
                with suppress(OSError):
                    self._path.unlink()
                    self._has_failed = False


def _checksum(key: bytes, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(key))


def _is_damage(error: Exception) -> bool:
    # The low byte is the kind of the error. A damaged schema gives the plain one, or text that cannot be decoded.
    # A damaged length makes SQLite ask for more memory than there is.
    kind = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    return not isinstance(error, OSError) and kind in (
        sqlite3.SQLITE_ERROR,
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
    )


def _close_all() -> None:
    for file in list(_open_files):
        file.close()


# SQLite's locks go wrong in a process that inherits a connection.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_all)
