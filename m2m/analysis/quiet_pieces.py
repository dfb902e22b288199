"""The pieces of downstream files in which no rule had anything to say, kept with the facts that they read.

Checking a piece is deterministic. So if it read only files that were the same at both ends of one range, it goes the
same way in any range that has those same files at both ends, and that lacks the words which it asked the first for.
Any other piece goes the same way in the same range. Both need the downstream's facts to hold too.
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


class Quiet(msgspec.Struct, array_like=True):
    """Pieces of one file that have no finding, and that depend on the same facts."""

    upstream: list[str]
    """The names of the modules that they read or looked for."""
    downstream: list[str]
    """As `Reads.downstream_paths` gives them."""
    lacked: frozenset[tuple[str, str]]
    """As in `WatchedDelta.lacked`."""
    only_in: str
    """The `Comparison.digest` of the one range for which they are known. Empty if the facts are all that counts."""
    pieces: list[int] = []
    tally: Tally = msgspec.field(default_factory=Tally)


class _Record(msgspec.Struct, array_like=True):
    """The quiet pieces of one version of a file, with the stamp of all that any of them read."""

    groups: list[Quiet]
    upstream: dict[str, str | None]
    downstream: dict[str, str]


_DECODER = msgspec.msgpack.Decoder(_Record)


class QuietPieces:
    """The cache's records of quiet pieces, as one comparison may use them.

    The file's name is a digest of m2m's own source, which serves as the version of its format.
    """

    def __init__(self, cache_folder: Path, comparison: Comparison) -> None:
        self._comparison, self._context = comparison, comparison.context
        self.file = RecordFile(cache_folder / "functions" / source_digest(Path(__file__).parent.parent))
        self._learnt: dict[tuple[int, frozenset[tuple[str, str]]], Quiet] = {}

    def recall(self, path: str) -> list[Quiet]:
        """The pieces of a file that are quiet in this comparison too."""
        try:
            record = _DECODER.decode(self.file.get(self._key(path)) or b"")
        except msgspec.DecodeError:
            return []
        upstream = {name for name, stamp in record.upstream.items() if self._stamps.get(name, "") == stamp}
        downstream = {read for read, stamp in record.downstream.items() if self._context.facts.stamp(read) == stamp}

        def holds_upstream(group: Quiet) -> bool:
            if group.only_in:
                return group.only_in == self._comparison.digest
            return upstream.issuperset(group.upstream) and self._comparison.watched.lacks_all(group.lacked)

        return [group for group in record.groups if downstream.issuperset(group.downstream) and holds_upstream(group)]

    def learn(self, piece: int, tally: Tally) -> None:
        """Note that the piece which the current reads are for is quiet."""
        reads = self._context.reads
        is_tied = reads.is_tied_to_range or reads.mask & self._comparison.new.memo.differing
        key = reads.mask, frozenset(() if is_tied else self._comparison.watched.lacked)
        if (group := self._learnt.get(key)) is None:
            upstream, downstream = reads.modules_and_paths()
            is_tied = is_tied or None in (self._stamps.get(name, "") for name in upstream)
            group = self._learnt[key] = Quiet(upstream, downstream, key[1], self._comparison.digest if is_tied else "")
        group.pieces.append(piece)
        group.tally.checked += tally.checked
        group.tally.unresolved += tally.unresolved

    def keep(self, path: str, known: list[Quiet]) -> None:
        """Store what was learnt of a file, with what was `known` of it."""
        learnt, self._learnt = list(self._learnt.values()), {}
        # A file that cannot be parsed is reported only if something reads it.
        unparsed = {each.name if each.upstream else each.path for each in self._context.modules.unparsed_modules}
        if path in unparsed or not learnt:
            return
        kept = [each for each in (*known, *learnt) if unparsed.isdisjoint(each.upstream + each.downstream)]
        if any(module.upstream for module in self._context.modules.unparsed_modules):
            # The search for a lost name's successor may have met it, which the reads do not show.
            kept = [each for each in kept if not each.only_in]
        names = {name for each in kept if not each.only_in for name in each.upstream}
        reads = {read for each in kept for read in each.downstream}
        upstream = {name: self._stamps.get(name, "") for name in names}
        record = _Record(kept, upstream, {read: self._context.facts.stamp(read) for read in reads})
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
        return hashlib.sha256(ascii((comparison.options, layout.roots, layout.aliases, ends)).encode()).hexdigest()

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
