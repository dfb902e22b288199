"""The source that one command has read and summarized, shared by all of its analyses."""

from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from threading import Lock
from typing import Generic, TypeVar

from m2m.semantic.modules import Library
from m2m.semantic.stored_summaries import stored_outline, summaries_file
from m2m.semantic.syntax.code import Outline
from m2m.semantic.syntax.parse import UnreadableSource
from m2m.semantic.syntax.summarize import outline_of
from m2m.util.record_file import RecordFile
from m2m.util.run_cache import clear_run_caches

T = TypeVar("T")

MAX_CONTENT_BYTES = 128 * 2**20
MAX_SUMMARIZED_BYTES = 20 * 2**20
"""Counted in bytes of source. A summary takes several times the memory of its text."""


class Workspace:
    """File contents and module summaries, by blob id. Past its limits, it drops those that were used longest ago.

    With a `cache` folder, summaries are also kept there for other processes and later runs.
    """

    def __init__(
        self,
        cache: Path | None = None,
        max_content: int = MAX_CONTENT_BYTES,
        max_summarized: int = MAX_SUMMARIZED_BYTES,
    ) -> None:
        self._file = summaries_file(cache) if cache else None
        self._contents: _SizedCache[bytes] = _SizedCache(max_content)
        self._outlines: _SizedCache[Outline | str] = _SizedCache(max_summarized)

    def read(self, blobs: Collection[str], fetch: Callable[[list[str]], Mapping[str, bytes]]) -> dict[str, bytes]:
        """The content of each blob. `fetch` is asked only for those that are not held yet."""
        found = {blob: data for blob in blobs if (data := self._contents.get(blob)) is not None}
        if missing := [blob for blob in blobs if blob not in found]:
            for blob, data in fetch(missing).items():
                found[blob] = data
                self._contents.put(blob, data, len(data))
        return found

    def library(self, contents: Mapping[str, bytes]) -> Library:
        """The modules for the views of one analysis. Their summaries come from this workspace."""
        return Library(contents, self.outline)

    def outline(self, blob: str, text: str) -> Outline:
        """The summary of the module with this blob id and text. Raises `UnreadableSource`."""
        known = self._outlines.get(blob)
        if known is None:
            known = _summarize(text, self._file)
            self._outlines.put(blob, known, len(text))
        if isinstance(known, str):
            raise UnreadableSource(known)
        return known

    def save(self) -> None:
        """Write the new summaries to the cache."""
        if self._file:
            self._file.save()

    def close(self) -> None:
        """Let go of all that the run has read, including what module-level caches hold."""
        if self._file:
            self._file.close()
        self._contents.clear()
        self._outlines.clear()
        clear_run_caches()


def _summarize(text: str, file: RecordFile | None) -> Outline | str:
    """A module's summary, or the reason why it has none. The exception is not kept, since it holds stack frames."""
    try:
        return stored_outline(file, text) if file else outline_of(text)
    except UnreadableSource as error:
        return str(error)


class _SizedCache(Generic[T]):
    """A least-recently-used cache that limits the total size of its values, which `lru_cache` cannot do."""

    def __init__(self, limit: int) -> None:
        self._limit, self._size = limit, 0
        self._entries: OrderedDict[str, tuple[T, int]] = OrderedDict()
        self._lock = Lock()  # The two ends of a range are read side by side.

    def get(self, key: str) -> T | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: str, value: T, size: int) -> None:
        with self._lock:
            if key not in self._entries:
                self._entries[key] = value, size
                self._size += size
            while self._size > self._limit:
                _, (_, freed) = self._entries.popitem(last=False)
                self._size -= freed

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._size = 0
