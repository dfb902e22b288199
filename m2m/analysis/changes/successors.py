"""Where a symbol that is gone went: to another module, or to another name."""

import difflib
import keyword
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from m2m.analysis.changes.bodies import statements
from m2m.analysis.changes.delta import Delta
from m2m.analysis.changes.named_successors import named_successor
from m2m.analysis.changes.proofs import Proof, ProofSearch, source_of
from m2m.analysis.changes.timeline import Timeline
from m2m.model.changes import Kind
from m2m.semantic.inference.classes import field_names
from m2m.semantic.inference.values import Class, Member
from m2m.semantic.inference.view import View
from m2m.semantic.layout import nearest_first
from m2m.semantic.modules import Module
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.blanking import code_of
from m2m.semantic.syntax.code import Function
from m2m.util.run_cache import run_cache

_NOISE = frozenset(keyword.kwlist) | {"self", "cls"}
_DEFINED = re.compile(r"^[ \t]*+(?:async def |def |class )?(\w++)(?=\s*[(:=\[])", re.M)
_ALIKE = 0.6
_FILES_SEARCHED = 40
"""For a new name, among the files of a commit that may be a whole release."""

Bag = frozenset[tuple[str, int]]
"""Items, with each repeat numbered. These intersect many times faster than counters do."""


class Fate(msgspec.Struct, frozen=True):
    """What became of a definition: removed, moved or renamed, and to what."""

    kind: Kind
    successor: Member | None = None
    proof: Proof | None = None
    """What shows that the successor is the real one. Without it, the successor is only likely."""
    named: str | None = None
    """For a removal: what its old source says to use, which was there before and may be in another library."""

    @property
    def symbol(self) -> str | None:
        return self.successor.symbol if self.successor else None


@dataclass
class Successors:
    """Finds where lost definitions went. It compares the range's two ends, whichever commit is being replayed."""

    old: View
    new: View
    delta: Delta
    timeline: Timeline | None
    _fates: dict[Member, tuple[Fate, int]] = field(default_factory=dict)
    """Each with what it read of the downstream, which may have a module that an upstream import names."""
    # One release can remove thousands of names from a module, so what their searches share is kept.
    _additions: dict[str, list[Member]] = field(default_factory=dict)
    _losses: dict[Module, list[Member]] = field(default_factory=dict)
    _neighbours: dict[tuple[str, object], list[str]] = field(default_factory=dict)
    _defined: dict[str, set[str]] = field(default_factory=dict)

    def fate(self, gone: Member) -> Fate:
        """What became of `gone`, which must be a definition at the old end and not a re-export."""
        reads = self.old.context.reads
        if gone not in self._fates:
            with reads.track_reads(keep=False):
                # What the search reads of the upstream says nothing about which commit broke a use.
                with reads.downstream_only():
                    found = self._of_member(gone, gone.owner) if gone.owner else self._of_name(gone)
                    fate = self._proved(gone, found)
                self._fates[gone] = fate, reads.mask
        fate, mask = self._fates[gone]
        reads.mask |= mask
        return fate

    def predecessor(self, added: Member) -> Member | None:
        """The definition at the old end that became this one of a module at the new end."""
        path = added.module.path
        homes = [*self.delta.lost_definitions.get(added.name, ()), *([path] if path in self.old.files else [])]
        with self.old.context.reads.downstream_only():
            earlier = (member for home in homes for member in definitions(self.old.upstream_module(home)))
            gone = [m for m in earlier if m.name == added.name or (m.module.path == path and self._is_gone(m))]
        return next((member for member in gone if self.fate(member).symbol == added.symbol), None)

    def _is_gone(self, member: Member) -> bool:
        return not isinstance(self.new.names.lookup(member.module.name, member.name), Member)

    def module(self, gone: Module) -> str | None:
        """The module that took over most of the definitions of one that is gone, as far as that is proved."""
        defined = list(definitions(gone))[:20]
        homes = Counter(s.module.name for member in defined if (s := self._proved_successor(member)))
        return next((name for name, count in homes.most_common(1) if count * 2 > len(defined)), None)

    def _proved_successor(self, gone: Member) -> Member | None:
        fate = self.fate(gone)
        return fate.successor if fate.proof else None

    def _proved(self, gone: Member, fate: Fate) -> Fate:
        """The fate with its proof. What the old source names counts for more than a likeness."""
        if (successor := fate.successor) and not fate.proof:
            evidence = ProofSearch(self.old, self.new, self.delta, self.timeline)
            if successor.name == gone.name:
                fate = Fate(fate.kind, successor, evidence.of_move(gone, successor, _likeness(gone, successor)))
            else:
                fate = Fate(fate.kind, successor, evidence.of_rename(gone, successor))
        if not fate.proof and (named := named_successor(self.old, self.new, gone)):
            return Fate(Kind.FIELD if fate.kind is Kind.FIELD else Kind.REMOVED, None, named.proof, named.symbol)
        return fate

    def _of_name(self, gone: Member) -> Fate:
        still = self.new.names.lookup(gone.module.name, gone.name)
        if isinstance(still, Member):
            return Fate(Kind.MOVED, self.new.names.origin(still), Proof.SAME)
        homes = self.delta.gained_definitions.get(gone.name, ())
        if same := [member for path in homes for member in self._added(path) if member.name == gone.name]:
            best = max(same, key=lambda member: _likeness(gone, member))
            if _definition_type(best) == _definition_type(gone) and (
                _likeness(gone, best) > 0.3 or best.module.path in self._changed_with(gone)
            ):
                return Fate(Kind.MOVED, best)
        nearby = self._changed_with(gone)[:_FILES_SEARCHED]
        renamed = _renamed(gone, [member for path in nearby for member in self._added(path)], self._lost(gone.module))
        return Fate(Kind.RENAMED, renamed) if renamed else Fate(Kind.REMOVED)

    def _of_member(self, gone: Member, owner: Class) -> Fate:
        removed = Fate(Kind.REMOVED if _definition_type(gone) else Kind.FIELD)
        now = counterpart(self.new, owner)
        if now is None:
            return removed
        before, after = _member_names(self.old, owner), _member_names(self.new, now)
        added = (self.new.classes.lookup(now, name, None) for name in sorted(after - before))
        lost = (self.old.classes.lookup(owner, name, None) for name in sorted(before - after))
        renamed = _renamed(gone, _found(added), _found(lost))
        return Fate(Kind.RENAMED, renamed) if renamed else removed

    def _added(self, path: str) -> list[Member]:
        """The definitions that a file has at the new end only."""
        if path not in self._additions:
            before, after = (
                list(definitions(view.upstream_module(path))) if path in view.files else []
                for view in (self.old, self.new)
            )
            names = {member.name for member in before}
            self._additions[path] = [member for member in after if member.name not in names]
        return self._additions[path]

    def _lost(self, module: Module) -> list[Member]:
        """The definitions that a module has at the old end only."""
        if module not in self._losses:
            self._losses[module] = list(filter(self._is_gone, definitions(module)))
        return self._losses[module]

    def _changed_with(self, gone: Member) -> list[str]:
        """The files of each commit that removed this definition, the nearest first."""
        path = gone.module.path
        steps = self.timeline.edits if self.timeline else {}
        removing = tuple(
            step
            for step, edits in steps.items()
            if path in edits and [self._defines(blob, gone.name) for blob in edits[path]] == [True, False]
        )
        if (path, removing) not in self._neighbours:
            paths = {path}.union(*(steps[step] for step in removing))
            self._neighbours[path, removing] = nearest_first(sorted(paths), path)
        return self._neighbours[path, removing]

    def _defines(self, blob: str | None, name: str) -> bool:
        if blob and blob not in self._defined and name.encode() in self.delta.contents.get(blob, b""):
            self._defined[blob] = set(_DEFINED.findall(self.old.context.bare_code(blob)))
        return name in self._defined.get(blob or "", ())


def definitions(module: Module) -> Iterator[Member]:
    """What a module binds itself, as opposed to what it imports."""
    for name, term in module.outline.names.items():
        if not any(isinstance(option, t.Imported) for option in t.alternatives(term)):
            yield Member(module.scope, name, term, module.outline.lines.get(name, 1))


def counterpart(view: View, cls: Class) -> Class | None:
    """The same upstream class in another view."""
    top, *rest = cls.definition.qualname.split(".")
    values = view.types.attribute(view.types.module(cls.module.name), top, cls.module)
    for name in rest:
        values = view.types.attribute(values[0], name, cls.module)
    return next((value for value in values if isinstance(value, Class)), None)


def _found(lookups: Iterable[object]) -> list[Member]:
    return [member for member in lookups if isinstance(member, Member)]


def _member_names(view: View, cls: Class) -> set[str]:
    return {name for base in view.classes.mro(cls).classes for name in (*base.definition.members, *field_names(base))}


def _definition_type(member: Member) -> type | None:
    definition = member.definition
    return type(definition) if definition else None


def _renamed(gone: Member, candidates: list[Member], others_lost: list[Member]) -> Member | None:
    """The one candidate that is most like `gone`, unless another lost symbol is more like that candidate."""
    scored = sorted(
        ((_score(gone, c), n) for n, c in enumerate(candidates) if _definition_type(c) == _definition_type(gone)),
        reverse=True,
    )
    if not scored or scored[0][0] < _ALIKE or (len(scored) > 1 and scored[1][0] == scored[0][0]):
        return None
    score, best = scored[0][0], candidates[scored[0][1]]
    others = (
        other for other in others_lost if other.name != gone.name and _definition_type(other) == _definition_type(gone)
    )
    return None if any(_score(other, best) >= score for other in others) else best


def _score(gone: Member, candidate: Member) -> float:
    """How likely it is that `candidate` is `gone` under a new name. From `_ALIKE` up, it counts."""
    spellings = gone.name.strip("_").lower(), candidate.name.strip("_").lower()
    likeness = _likeness(gone, candidate)
    if likeness < _ALIKE - 0.01 and _shared(*map(_letters, spellings)) <= 0.7:
        return 0.0
    names = difflib.SequenceMatcher(None, *spellings).ratio()
    elsewhere = gone.owner is None and gone.module.name != candidate.module.name
    if elsewhere and _definition_type(gone) is None and (names < 0.7 or max(names, likeness) < 0.9):
        return 0.0
    return (
        likeness
        + names / 100
        + (0.6 if names == 1 or (names > 0.85 and not _definition_type(gone)) else 0.25 * (names > 0.7))
    )


def _likeness(one: Member, other: Member) -> float:
    """The share of words that two definitions have in common, from 0 to 1. Short ones count only if equal."""
    first, second = _words(one), _words(other)
    return float(first == second) if min(len(first), len(second)) < 5 else _shared(first, second)


def _shared(first: Bag, second: Bag) -> float:
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else 1.0


def _bag(items: Iterable[str]) -> Bag:
    return frozenset((item, n) for item, count in Counter(items).items() for n in range(count))


_letters = run_cache(4096)(_bag)


@run_cache(4096)
def _words(member: Member) -> Bag:
    text, definition = source_of(member), member.definition
    if isinstance(definition, Function):
        header = " ".join(parameter.name for parameter in member.scope.header(definition).parameters)
        text = "\n".join((header, *statements(text)))
    words = re.findall(r"\w+|[-+*/%<>]", code_of(text))
    return _bag(word for word in words if word != member.name and word not in _NOISE)
