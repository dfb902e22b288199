"""Listing a wheel's files from the end of the archive, without downloading the rest."""

import io
import zipfile
from collections.abc import Callable

ReadTail = Callable[[int], tuple[bytes, int] | None]
"""Given a length: that many last bytes of a file, and its whole size. None if the server sends no parts."""

_FIRST_TRY = 1 << 17
_LONGEST_LISTING = 1 << 25


class _Missing(Exception):
    """A read starts at `length` bytes from the end, which is before what was fetched."""

    def __init__(self, length: int) -> None:
        self.length = length


class _Tail(io.RawIOBase):
    """A file of which only the end is at hand."""

    def __init__(self, data: bytes, size: int) -> None:
        self._data, self._size, self._position = data, size, 0

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position - (self._size - len(self._data))
        if start < 0:
            raise _Missing(self._size - self._position)
        data = self._data[start : start + size if size >= 0 else None]
        self._position += len(data)
        return data


def member_names(read_tail: ReadTail) -> list[str] | None:
    """The paths in a zip archive. None if only the whole file can tell, which also says what is wrong with it."""
    length = _FIRST_TRY
    for _ in ("the directory's place", "all of the directory"):
        if length > _LONGEST_LISTING or (tail := read_tail(length)) is None:
            break
        try:
            with zipfile.ZipFile(_Tail(*tail)) as archive:
                return archive.namelist()
        except _Missing as missing:
            length = missing.length
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            break
    return None
