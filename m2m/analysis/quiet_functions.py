"""The downstream functions in which no rule had anything to say, kept across ranges with the facts that they read.

Checking a function is deterministic. So if it read only files that were the same at both ends of one range, it goes the
same way in any range that has those same files at both ends, and that lacks the words which it asked the first for.
"""

import hashlib
from functools import cached_property
from pathlib import Path

import msgspec

from m2m.analysis.comparison import Comparison
from m2m.util.cache import source_digest
from m2m.util.record_file import RecordFile


class Tally(msgspec.Struct, array_like=True):
    """What the uses in some code add to the coverage."""

    checked: int = 0
    unresolved: list[tuple[int, str]] = []
    """The line and the last name of each use that could not be resolved."""


class QuietFunction(msgspec.Struct, array_like=True):
    """An outermost function with no finding, and what that depends on."""

    tally: Tally
    upstream: list[str]
    """The names of the modules that it read or looked for."""
    downstream: list[str]
    """As `Reads.downstream_paths` gives them."""
    lacked: list[tuple[str, str]]
    """As in `WatchedDelta.lacked`."""


class _Record(msgspec.Struct, array_like=True):
    """The quiet functions of one version of a file, by line, with the stamp of all that any of them read."""

    functions: dict[int, QuietFunction]
    upstream: dict[str, str]
    downstream: dict[str, str | None]


_DECODER = msgspec.msgpack.Decoder(_Record)


class QuietFunctions:
    """The cache's records of quiet functions, as one comparison may use them.

    The file's name is a digest of m2m's own source, which serves as the version of its format.
    """

    def __init__(self, cache_folder: Path, comparison: Comparison) -> None:
        self._comparison, self._context = comparison, comparison.context
        self.file = RecordFile(cache_folder / "functions" / source_digest(Path(__file__).parent.parent))

    def recall(self, path: str) -> dict[int, QuietFunction]:
        """The functions of a file that are quiet in this comparison too, by line."""
        try:
            record = _DECODER.decode(self.file.get(self._key(path)) or b"")
        except msgspec.DecodeError:
            return {}
        upstream = {name for name, stamp in record.upstream.items() if self._stamps.get(name, "") == stamp}
        downstream = {read for read, stamp in record.downstream.items() if self._context.stamp(read) == stamp}
        return {
            line: function
            for line, function in record.functions.items()
            if upstream.issuperset(function.upstream)
            and downstream.issuperset(function.downstream)
            and self._comparison.watched.lacks_all(function.lacked)
        }

    def just_checked(self, tally: Tally) -> QuietFunction | None:
        """The function that the current reads are for. None if its result holds only for this range."""
        reads = self._context.reads
        if reads.is_tied_to_range or reads.mask & self._comparison.new.memo.differing:
            return None
        function = QuietFunction(tally, *reads.modules_and_paths(), list(self._comparison.watched.lacked))
        return None if None in (self._stamps.get(name, "") for name in function.upstream) else function

    def keep(self, path: str, functions: dict[int, QuietFunction]) -> None:
        # A file that cannot be parsed is reported only if something reads it.
        unparsed = {each.name if each.upstream else each.path for each in self._context.modules.unparsed_modules}
        if path in unparsed:
            return
        kept = {line: each for line, each in functions.items() if unparsed.isdisjoint(each.upstream + each.downstream)}
        names = {name for each in kept.values() for name in each.upstream}
        paths = {read for each in kept.values() for read in each.downstream}
        upstream = {name: self._stamps.get(name) or "" for name in names}
        record = _Record(kept, upstream, {read: self._context.stamp(read) for read in paths})
        try:
            self.file.put(self._key(path), msgspec.msgpack.encode(record))
        except UnicodeError:
            return

    def _key(self, path: str) -> bytes:
        return hashlib.sha256(ascii((self._setting, path, self._context.downstream.blobs[path])).encode()).digest()

    @cached_property
    def _setting(self) -> str:
        """A digest of all that a check may depend on without noting it."""
        comparison, layout = self._comparison, self._context.upstream
        ends = [(sorted(view.metadata.names), bool(view.files)) for view in (comparison.old, comparison.new)]
        parts = comparison.options, layout.roots, layout.aliases, ends, self._context.layout_digest
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    @cached_property
    def _stamps(self) -> dict[str, str | None]:
        """The files of each upstream module with their blobs, or None where the two ends differ."""
        ends: tuple[dict[str, str], ...] = {}, {}
        for stamps, tree in zip(ends, self._comparison.trees, strict=True):
            for path, blob in sorted(tree.blobs.items()):
                if name := self._context.upstream.name_of(path):
                    stamps[name] = f"{stamps.get(name, '')}{path} {blob} "
        old, new = ends
        return {name: old[name] if old.get(name) == new.get(name) else None for name in old | new}
