"""Checking that what a registry sends is what was asked for."""

import hashlib
import io
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from m2m.util.errors import RunError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


def digest_of(data: bytes, like: str = "sha256:") -> str:
    algorithm = like.partition(":")[0]
    return f"{algorithm}:{hashlib.new(algorithm, data).hexdigest()}"


def mismatch(what: str, expected: str, found: str) -> RunError:
    return RunError(
        f"{what} does not match its digest: expected {expected}, and got {found}.",
        "The registry, or a proxy before it, holds damaged or altered content. Do not use this image until it is "
        "pushed again.",
    )


class VerifiedStream(io.RawIOBase):
    """A blob as a file. Reading it to the end, or past its size, raises if it is not the blob that was asked for."""

    def __init__(self, chunks: Iterator[bytes], what: str, digest: str, size: int, seen: Callable[[int], None]) -> None:
        self._chunks = self._verify(chunks, what, digest, size, seen)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(target), len(self._rest))
        target[:count] = self._rest[:count]
        self._rest = self._rest[count:]
        return count

    @staticmethod
    def _verify(
        chunks: Iterator[bytes], what: str, digest: str, size: int, seen: Callable[[int], None]
    ) -> Iterator[bytes]:
        state, count = hashlib.new(digest.partition(":")[0]), 0
        for chunk in filter(None, chunks):
            state.update(chunk)
            count += len(chunk)
            if count > size:
                raise mismatch(what, digest, f"more than its {size} bytes")
            seen(count)
            yield chunk
        if (found := f"{state.name}:{state.hexdigest()}") != digest:
            raise mismatch(what, digest, found)
