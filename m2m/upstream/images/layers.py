"""Reading an image layer in one pass, and keeping only what it says about Python packages."""

import gzip
import io
import posixpath
import re
import sys
import tarfile
import zlib
from typing import IO, cast

import msgspec

from m2m.upstream.images import metadata
from m2m.util.files import decode_text

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_ENTRIES = 5_000_000
MAX_KEPT = 64 << 20
"""Characters of paths and import names that one layer's summary may hold."""
MAX_FILE = 32 << 20
MAX_UNPACKED = 256 << 30

_WANTED = re.compile(
    r"\.dist-info/(METADATA|RECORD|top_level\.txt)$|\.egg-info(/PKG-INFO|/top_level\.txt)?$|(^|/)pyvenv\.cfg$"
)
_SHARES_SYSTEM = re.compile(r"^\s*include-system-site-packages\s*=\s*true\s*$", re.MULTILINE | re.IGNORECASE)
_WHITEOUT = ".wh."
_OPAQUE = ".wh..wh..opq"
_BLOCK = 1 << 20


class UnreadableLayer(ValueError):
    """The layer is not a tar archive that we can read."""


class OversizedLayer(Exception):
    """The layer is past a limit."""


class PackageFacts(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one metadata file says about an installed package."""

    name: str = ""
    version: str = ""
    modules: tuple[str, ...] = ()
    isolated: bool = False
    """For a `pyvenv.cfg`: the environment does not see the system's packages."""


class Layer(msgspec.Struct, frozen=True):
    files: dict[str, PackageFacts]
    hidden: set[str]
    """The paths that this layer removes from those below it, each with all that it holds."""


def summarize(blob: io.BufferedReader) -> Layer:
    try:
        content = _decompressed(blob)
        layer = _scan(content) if content.peek(1) else Layer({}, set())
        # tarfile takes a damaged header for the archive's end, which would make the packages after it look dropped.
        if content.read(_BLOCK).strip(b"\0"):
            raise UnreadableLayer("it has a damaged entry")
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, zstd.ZstdError, EOFError, ValueError, IndexError) as error:
        raise UnreadableLayer(f"it is not a whole tar archive, plain or with gzip or zstd ({error})") from error
    except RecursionError as error:
        raise UnreadableLayer("its headers nest without end") from error
    return layer


def _decompressed(blob: io.BufferedReader) -> io.BufferedReader | gzip.GzipFile | zstd.ZstdFile:
    """The layer's tar stream. The compression is told from the content, because media types are often wrong."""
    magic = blob.peek(4)[:4]
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=blob)
    skippable_frame = magic[1:] == b"\x2a\x4d\x18" and magic[0] & 0xF0 == 0x50
    return zstd.ZstdFile(blob) if magic == b"\x28\xb5\x2f\xfd" or skippable_frame else blob


def _scan(content: io.BufferedIOBase) -> Layer:
    layer, kept, entries = Layer({}, set()), 0, 0
    with tarfile.open(fileobj=cast(IO[bytes], _Forward(content)), mode="r:", errors="replace") as archive:
        while member := archive.next():
            # tarfile would keep every header.
            archive.members.clear()  # type: ignore[attr-defined]
            if member.size < 0:
                raise UnreadableLayer("an entry has a negative size")
            kept += _note(layer, archive, member)
            entries += 1
            if entries > MAX_ENTRIES or kept > MAX_KEPT:
                raise OversizedLayer(f"it has over {MAX_ENTRIES:,} entries, or over {MAX_KEPT >> 20} MiB of names")
    return layer


def _note(layer: Layer, archive: tarfile.TarFile, member: tarfile.TarInfo) -> int:
    """Add a tar entry to the summary if it matters. Returns the number of bytes kept."""
    path = _normal(member.name)
    folder, _, name = path.rpartition("/")
    if name.startswith(_WHITEOUT):
        layer.hidden.add(folder if name == _OPAQUE else posixpath.join(folder, name.removeprefix(_WHITEOUT)))
        return len(path)
    if member.issym():
        layer.hidden.add(path)
    if member.isdir() or not _WANTED.search(path):
        return len(path) if member.issym() else 0
    # uv links what it installs to its cache, so a link's content came earlier in the layer, if at all.
    facts = (
        _read(name, archive, member) if member.isreg() else layer.files.get(_normal(member.linkname), PackageFacts())
    )
    layer.files[path] = facts
    return len(path) + sum(map(len, facts.modules))


def _read(name: str, archive: tarfile.TarFile, member: tarfile.TarInfo) -> PackageFacts:
    file = archive.extractfile(member)
    assert file is not None
    text = decode_text(file.read(min(member.size, MAX_FILE)))
    if name == "RECORD":
        return PackageFacts(modules=metadata.modules_in_record(text))
    if name == "top_level.txt":
        return PackageFacts(modules=metadata.modules_in_top_level(text))
    if name == "pyvenv.cfg":
        return PackageFacts(isolated=not _SHARES_SYSTEM.search(text[:4096]))
    return PackageFacts(*metadata.identity(text))


def _normal(path: str) -> str:
    return posixpath.normpath(f"/{path}").lstrip("/")


class _Forward:
    """A forward-only file for `tarfile`. Unlike its stream mode, this limits the memory that a header can claim."""

    def __init__(self, content: io.BufferedIOBase) -> None:
        self._content = content
        self._position = 0

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        if not 0 <= size <= MAX_FILE:
            raise OversizedLayer(f"it has a header of over {MAX_FILE >> 20} MiB")
        data = self._content.read(size)
        self._position += len(data)
        return data

    def seek(self, position: int) -> None:
        if position > MAX_UNPACKED:
            raise OversizedLayer(f"it unpacks to over {MAX_UNPACKED >> 30} GiB")
        if position < self._position:
            raise UnreadableLayer("an entry has a negative size")
        while self._position < position and self.read(min(position - self._position, _BLOCK)):
            pass
