"""Evidence from the code itself: an edit adds or removes the same code as an upstream commit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from m2m.explain.code import Phrase, phrases
from m2m.explain.model import Edit, Unit, is_distinctive
from m2m.explain.rewrites import Rewrite, Rewrites
from m2m.report.model import Basis
from m2m.report.words import quote

_ENOUGH = 4
# An edit that has a cause already gets a second one only for a longer piece of code.
_ENOUGH_FOR_ANOTHER = 12


def attribute_ports(edits: Sequence[Edit], rewrites: Rewrites) -> None:
    """Compare each edit with the range's changes to the upstream files that its own file imports or has findings in."""
    ports = _Ports(rewrites)
    paths = {edit.file: set(rewrites.imported_by(edit.file)) for edit in edits}
    for edit in edits:
        places = [each.place for each in edit.attributions] + [each.place for each in edit.drifts]
        paths[edit.file] |= {place.path for place in places if place}
    for edit in edits:
        if edit.unit is not Unit.IMPORTS and not edit.is_cosmetic and not edit.file.is_test:
            ports.attribute(edit, sorted(paths[edit.file]))


class _Ports:
    def __init__(self, rewrites: Rewrites) -> None:
        self.rewrites = rewrites
        self._changed = cache(_changed_phrases)
        self._in_file = cache(lambda blob: phrases(rewrites.module(blob).code))

    def attribute(self, edit: Edit, paths: Sequence[str]) -> None:
        came, went = edit.added_phrases - edit.file.old.phrases, edit.removed_phrases - edit.file.new.phrases
        if len(came) + len(went) < _ENOUGH:
            return
        shared: dict[str, dict[Rewrite, set[Phrase]]] = defaultdict(dict)
        for rewrite, found in self._shared(came, went, paths):
            shared[rewrite.entry.commit][rewrite] = found
        known = {attribution.commit for attribution in edit.attributions}
        told: set[Phrase] = set()
        for commit in sorted(shared, key=lambda each: (each not in known, -sum(map(len, shared[each].values())))):
            rewrite, found = max(shared[commit].items(), key=lambda pair: len(pair[1] - told))
            names = {name for phrase in found - told for name in phrase if is_distinctive(name)}
            enough = _ENOUGH_FOR_ANOTHER if edit.attributions else _ENOUGH
            if commit not in known and names and len(found - told) >= enough:
                without = f"the downstream lacks the change that {quote(rewrite.function.qualname)} got"
                edit.attributions.append(rewrite.attribution(Basis.PORTED, without, names))
            told = told.union(*shared[commit].values())

    def _shared(
        self, came: set[Phrase], went: set[Phrase], paths: Sequence[str]
    ) -> Iterator[tuple[Rewrite, set[Phrase]]]:
        for rewrite in (rewrite for path in paths for rewrite in self.rewrites.in_file(path)):
            added, removed = self._changed(rewrite)
            added, removed = came & added, went & removed
            if len(added) + len(removed) >= _ENOUGH:
                # Code that only moved within the upstream's file is no change.
                before, after = self._in_file(rewrite.entry.old_blob), self._in_file(rewrite.entry.new_blob)
                yield rewrite, (added - before) | (removed - after)


def _changed_phrases(rewrite: Rewrite) -> tuple[set[Phrase], set[Phrase]]:
    old, new = (phrases(function.code if function else "") for function in (rewrite.before, rewrite.after))
    return new - old, old - new
