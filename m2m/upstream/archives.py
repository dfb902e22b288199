"""Reading chosen files out of a wheel or an sdist, in memory. Nothing is unpacked, built or run."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from lzma import LZMAError
from typing import IO

from m2m.util.errors import RunError

MAX_SOURCE = 1 << 30
MAX_MEMBERS = 200_000
MAX_UNPACKED = 16 << 30
"""For a tar archive, of which every byte is unpacked on the way to the next file."""
MAX_HEADER = 1 << 20
WHEEL_DATA = re.compile(r"^[^/]+\.data/(purelib|platlib)/")
"""The start of the paths in a wheel that are installed as if they stood at its root."""

# zipfile passes on the errors of its codecs, and raises RuntimeError for a member that is marked as encrypted.
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, LZMAError, EOFError, OSError, RuntimeError, ValueError)
_OUTSIDE = re.compile(r"^[/\\]|(^|[/\\])\.\.([/\\]|$)")
_Member = tuple[str, int, Callable[[], bytes]]
_BY_GIT = "Read this release from its git repository instead."


class _TooLarge(Exception):
    """Its argument names the limit."""


class _Header(tarfile.TarInfo):
    """tarfile reads a long name or an extended header whole, at whatever size it claims."""

    def _proc_member(self, archive: tarfile.TarFile) -> object:  # the hook that tarfile has for subclasses
        if self.size > MAX_HEADER and not self.isfile():
            raise _TooLarge(f"{MAX_HEADER >> 20} MiB in a header")
        return super()._proc_member(archive)  # type: ignore[misc]


def read_archive(file: IO[bytes], filename: str, wanted: Callable[[str], bool]) -> dict[str, bytes]:
    """The wanted files, by their path once installed (a wheel) or from the project's root (an sdist)."""
    prefix = WHEEL_DATA if filename.endswith(".whl") else re.compile(r"^(\./)?[^/]+/")
    members = _tar_members if filename.endswith(".tar.gz") else _zip_members
    files, total = {}, 0
    try:
        for number, (name, size, read) in enumerate(members(file), 1):
            if number > MAX_MEMBERS:
                raise _TooLarge(f"{MAX_MEMBERS:,} files")
            if _OUTSIDE.search(name):
                raise RunError(f"{filename} has a path that leads outside it: {name!r}.", "Tell the package's authors.")
            path = prefix.sub("", name)
            if not wanted(path):
                continue
            total += size
            if total > MAX_SOURCE:
                raise RunError(f"The source in {filename} is larger than the limit of {MAX_SOURCE >> 20} MiB.", _BY_GIT)
            files[path] = read()
    except _TooLarge as limit:
        raise RunError(f"{filename} is past the limit of {limit}.", _BY_GIT) from None
    except _DAMAGE as error:
        raise RunError(
            f"{filename} is damaged: {error}.", "Run m2m again, or check the file on the package index."
        ) from error
    return files


def _zip_members(file: IO[bytes]) -> Iterator[_Member]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            yield member.filename, member.file_size, partial(archive.read, member)


def _tar_members(file: IO[bytes]) -> Iterator[_Member]:
    with tarfile.open(fileobj=file, mode="r|gz", tarinfo=_Header) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # tarfile would keep every header.
            if member.offset_data + member.size > MAX_UNPACKED:
                raise _TooLarge(f"{MAX_UNPACKED >> 30} GiB, unpacked")
            if member.size < 0:
                raise tarfile.ReadError("an entry has a negative size")
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, member.size, content.read
