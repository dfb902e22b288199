"""A first look at each site: whether it counts as checked, and which rules could have anything to say about it.

Most sites have nothing to do with the upstream, or with what changed in it. Passing them over is only a saving: every
rule gives the same answer without it.
"""

from enum import Enum, auto

from m2m.analysis.case import reaches_upstream
from m2m.analysis.changes.members import changed_members
from m2m.analysis.comparison import Comparison
from m2m.analysis.rules import BY_NAME, RULES, Rule, guesses
from m2m.semantic.inference.classes import declaring
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import (
    ANYTHING,
    UNKNOWN,
    Class,
    Constant,
    External,
    Foreign,
    Func,
    Instance,
    Many,
    Mapping,
    Member,
    Tuple,
    Value,
    Values,
)
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import code
from m2m.semantic.syntax import terms as t


class Resolution(Enum):
    CHECKED = auto()
    """A use that resolves into the upstream."""
    UNRESOLVED = auto()
    """A use that leads into the upstream and ends nowhere, or that reads a changed name on a value of unknown type."""
    ELSEWHERE = auto()


Verdict = tuple[Resolution, tuple[Rule, ...]]
_FOREIGN = frozenset({Value, External, Foreign, Constant, Many, Mapping, Tuple})
# Triage runs a quarter of a million times on a large project, and finding an enum's member is slow.
_CHECKED, _UNRESOLVED, _ELSEWHERE = Resolution
_READS, _CALLS = RULES[code.ReadSite], RULES[code.CallSite]
_NOTHING: Verdict = (_ELSEWHERE, ())
_INDIRECT = frozenset({"partial", "to_thread", "replace", "Thread", "Process", "__init__"})
"""Calls that reach something other than the value of their callee."""


class Triage:
    def __init__(self, comparison: Comparison) -> None:
        self.old, self.new, self.delta = comparison.old, comparison.new, comparison.delta
        self.memo = self.new.memo
        self._lost = self.delta.lost_definitions

    def verdict(self, scope: Scope, site: code.Site) -> Verdict:
        if type(site) is code.ReadSite:
            reach, changed = self._attribute(scope, site.term.base, site.term.name)
            return reach, _READS if changed else (guesses.read,) if reach is _UNRESOLVED else ()
        if type(site) is code.CallSite:
            name = t.leaf(site.term.callee)
            reach, rules = (_ELSEWHERE, _CALLS) if name in _INDIRECT else self._call(scope, site.term)
            return reach, rules + BY_NAME[name] if name in BY_NAME else rules
        if type(site) is code.NameSite:
            return (_ELSEWHERE, RULES[code.NameSite]) if self._may_name_upstream(scope, site.term) else _NOTHING
        if type(site) is code.StoreSite:
            reach, changed = self._attribute(scope, site.base, site.name)
            is_patch = reach is _CHECKED and not isinstance(self.old.types.of(scope, site.base)[0], Instance)
            rules = RULES[code.StoreSite] if changed or is_patch or site.name in self.delta.lost_words else ()
            return _CHECKED if is_patch else _ELSEWHERE, rules
        if type(site) is code.ImportSite:
            return self._import(scope, site.term)
        if type(site) is code.FunctionSite:
            return _CHECKED if self._overrides(scope, site.function) else _ELSEWHERE, RULES[code.FunctionSite]
        return _ELSEWHERE, RULES.get(type(site), ())

    def _may_name_upstream(self, scope: Scope, term: t.Term) -> bool:
        outline = scope.module.outline
        bound = outline.names.get(term.name) if type(term) is t.Global else term
        return self.old.world.upstream.owns(bound.module) if type(bound) is t.Imported else bool(outline.stars)

    def _attribute(self, scope: Scope, base: t.Term, name: str) -> tuple[Resolution, bool]:
        """How far a read gets, and whether what it finds may have changed."""
        owners = self.old.types.of(scope, base)
        if owners is not ANYTHING and not _FOREIGN.issuperset(map(type, owners)):
            if verdict := self._on(owners, self.new.types.of(scope, base), name):
                return verdict
        return _UNRESOLVED if name in self._lost and UNKNOWN in owners else _ELSEWHERE, False

    @remembered(None)
    def _on(self, owners: Values, now: Values, name: str) -> tuple[Resolution, bool] | None:
        ours = next((owner for owner in owners if reaches_upstream(self.old, owner)), None)
        if ours is None:
            return None
        changed = len(now) != len(owners) or any(self._differs(a, b, name) for a, b in zip(owners, now, strict=True))
        return self._reach(ours, name), changed

    def _reach(self, owner: Value, name: str) -> Resolution:
        if cls := class_of(owner):
            home = declaring(self.old, cls, name, getattr(owner, "after", None))
            if home is None:
                return Resolution.ELSEWHERE if self.old.classes.mro(cls).opaque else Resolution.UNRESOLVED
            return Resolution.CHECKED if home.module.upstream else Resolution.ELSEWHERE
        return Resolution.CHECKED if isinstance(self.old.types.lookup(owner, name), Member) else Resolution.UNRESOLVED

    def _differs(self, old: Value, new: Value, name: str) -> bool:
        before, after = class_of(old), class_of(new)
        if before and after:
            return (
                name in changed_members(self.new, self.old, before, after)
                or name[0].isupper()
                or type(old) is not type(new)
            )
        return True

    def _call(self, scope: Scope, call: t.Call) -> Verdict:
        values = self.old.types.of(scope, call.callee)
        if values is ANYTHING or _FOREIGN.issuperset(map(type, values)):
            return _NOTHING
        callees = [x for x in values if type(x) in (Func, Class, Instance)]
        if all(map(self._is_plain_and_own, callees)) and not (callees and t.DictOf in map(type, call.args)):
            return _NOTHING
        counts = type(call.callee) is not t.Attribute and any(map(_is_upstream, callees))
        return _CHECKED if counts else _ELSEWHERE, _CALLS

    def _is_plain_and_own(self, callee: Value) -> bool:
        """A downstream function or constructor that forwards nothing."""
        if isinstance(callee, Class) and "__init__" in callee.definition.members:
            callee = self.old.classes.method(callee, "__init__") or callee
        return isinstance(callee, Func) and not callee.module.upstream and not callee.function.may_forward

    def _import(self, scope: Scope, term: t.Imported) -> Verdict:
        name = scope.module.absolute(term.module)
        if not self.old.world.upstream.owns(name):
            # A downstream module can hand on what it got through `import *`.
            own = self.old.module(name)
            return (_ELSEWHERE, RULES[code.ImportSite]) if own and b"import *" in own.data else _NOTHING
        return _CHECKED if self.old.conditions.resolves(scope, term) else _UNRESOLVED, RULES[code.ImportSite]

    def _overrides(self, scope: Scope, function: code.Function) -> bool:
        cls = Class(scope, function.owner) if function.owner and function.owner.bases else None
        home = cls and declaring(self.old, cls, function.name, cls)
        return home is not None and home.module.upstream


def _is_upstream(callee: Value) -> bool:
    return isinstance(callee, Func | Class) and callee.module.upstream
