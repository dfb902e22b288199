"""A first look at each site: whether it counts as checked, and which rules could have anything to say about it.

Most sites have nothing to do with the upstream, or with what changed in it. Passing them over is only a saving: every
rule gives the same answer without it.
"""

from enum import Enum, auto
from functools import cache

from m2m.analysis.case import reaches_upstream
from m2m.analysis.changes.members import changed_members
from m2m.analysis.comparison import Comparison
from m2m.analysis.makers import maker_of
from m2m.analysis.site_check import SiteCheck, WhichSites
from m2m.analysis.suppliers import is_supplied_elsewhere
from m2m.semantic.frameworks import REGISTRIES
from m2m.semantic.inference.classes import declaring
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.standard import type_name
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
    Mock,
    Tuple,
    Value,
    Values,
)
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import code
from m2m.semantic.syntax import terms as t
from m2m.util.discovery import declared_in
from m2m.util.run_cache import run_cache


class Resolution(Enum):
    """How far m2m can follow a site. The report's coverage counts these."""

    CHECKED = auto()
    """A use that resolves into the upstream."""
    UNRESOLVED = auto()
    """A use that leads into the upstream and ends nowhere, or that reads a changed name on a value of unknown type."""
    ELSEWHERE = auto()


_Look = tuple[Resolution, bool]
"""How far a site resolves, and whether what it finds may have changed."""

_FOREIGN = frozenset({Value, External, Mock, Foreign, Constant, Many, Mapping, Tuple})
# Triage runs a quarter of a million times on a large project, and finding an enum's member is slow.
_CHECKED, _UNRESOLVED, _ELSEWHERE = Resolution
_NOTHING: _Look = (_ELSEWHERE, False)
_REGISTRIES = tuple(REGISTRIES)
_INDIRECT = frozenset({"partial", "to_thread", "replace", "Thread", "Process", "__init__"})
"""Calls that reach something other than the value of their callee."""


@cache
def all_checks() -> list[SiteCheck]:
    """The checks of every file in `m2m.analysis.rules`."""
    return declared_in("m2m.analysis.rules", SiteCheck)


@run_cache(4096)
def _checks_for(site: type[code.Site], changed: bool, unresolved: bool, callee: str) -> tuple[SiteCheck, ...]:
    wanted = {WhichSites.CHANGED: changed, WhichSites.UNRESOLVED: changed or unresolved, WhichSites.ALWAYS: True}
    of_site = (check for check in all_checks() if check.site is site)
    return tuple(check for check in of_site if (callee in check.callees if check.callees else wanted[check.when]))


class Triage:
    """Picks the checks to run at each site of the downstream."""

    def __init__(self, comparison: Comparison) -> None:
        self.old, self.new, self.delta = comparison.old, comparison.new, comparison.delta
        self.memo = self.new.memo
        self._lost = self.delta.lost_definitions
        self._callees = {name for check in all_checks() for name in check.callees}

    def select(self, scope: Scope, site: code.Site) -> tuple[Resolution, tuple[SiteCheck, ...]]:
        """How far a site resolves, and the checks that could report something there."""
        callee = ""
        if type(site) is code.ReadSite:
            reach, changed = self._attribute(scope, site.term.base, site.term.name)
        elif type(site) is code.CallSite:
            name = t.leaf(site.term.callee)
            reach, changed = (_ELSEWHERE, True) if name in _INDIRECT else self._call(scope, site.term)
            callee = name if name in self._callees else ""
        elif type(site) is code.OperatorSite:
            reach = _ELSEWHERE
            changed = self._operand(scope, site.term) or (site.other is not None and self._operand(scope, site.other))
        elif type(site) is code.UnpackSite:
            reach, changed = _ELSEWHERE, self._evaluate(scope, site.term)[1]
        elif type(site) is code.NameSite:
            reach, changed = _ELSEWHERE, self._may_name_upstream(scope, site.term)
        elif type(site) is code.StoreSite:
            reach, changed = self._store(scope, site)
        elif type(site) is code.DottedTextSite:
            reach, changed = _ELSEWHERE, self.old.context.upstream.owns(site.path.replace(":", "."))
        elif type(site) is code.ImportSite:
            reach, changed = self._import(scope, site.term)
        else:
            overrides = type(site) is code.FunctionSite and self._overrides(scope, site.function)
            reach, changed = _CHECKED if overrides else _ELSEWHERE, True
        return reach, _checks_for(site.__class__, changed, reach is _UNRESOLVED, callee)

    def _store(self, scope: Scope, site: code.StoreSite) -> _Look:
        reach, changed = self._attribute(scope, site.base, site.name)
        is_patch = reach is _CHECKED and not isinstance(self.old.types.of(scope, site.base)[0], Instance)
        return _CHECKED if is_patch else _ELSEWHERE, changed or is_patch or site.name in self.delta.lost_words

    def _may_name_upstream(self, scope: Scope, term: t.Term) -> bool:
        outline = scope.module.outline
        bound = outline.names.get(term.name) if type(term) is t.Global else term
        return self.old.context.upstream.owns(bound.module) if type(bound) is t.Imported else bool(outline.stars)

    def _attribute(self, scope: Scope, base: t.Term, name: str) -> _Look:
        owners, may_differ = self._evaluate(scope, base)
        if owners is not ANYTHING and not _FOREIGN.issuperset(map(type, owners)):
            if look := self._on(owners, self.new.types.of(scope, base), name):
                is_supplied = look[0] is _UNRESOLVED and is_supplied_elsewhere(self.old, owners, name, scope.module)
                return (_ELSEWHERE, look[1]) if is_supplied else look
        is_retyped = may_differ and _classes(owners) != _classes(self.new.types.of(scope, base))
        return _UNRESOLVED if name in self._lost and UNKNOWN in owners else _ELSEWHERE, is_retyped

    def _evaluate(self, scope: Scope, term: t.Term) -> tuple[Values, bool]:
        """A term's values at the old end, and whether they come from any file that differs at the new one."""
        reads = self.memo.reads
        outer, reads.mask = reads.mask, 0
        try:
            return self.old.types.of(scope, term), bool(reads.mask & self.memo.differing)
        finally:
            reads.mask |= outer

    def _operand(self, scope: Scope, term: t.Term) -> bool:
        values, may_differ = self._evaluate(scope, term)
        if not may_differ and Instance not in map(type, values):
            return False
        now = self.new.types.of(scope, term)
        return Instance in map(type, values) or _classes(values) != _classes(now)

    @remembered(None)
    def _on(self, owners: Values, now: Values, name: str) -> _Look | None:
        ours = [owner for owner in owners if reaches_upstream(self.old, owner)]
        if not ours:
            return None
        changed = len(now) != len(owners) or any(self._differs(a, b, name) for a, b in zip(owners, now, strict=True))
        reached = {self._reach(owner, name) for owner in ours}
        return next(each for each in (_CHECKED, _ELSEWHERE, _UNRESOLVED) if each in reached), changed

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
                or self.old.classes.mro(before).externals != self.new.classes.mro(after).externals
                or type(old) is not type(new)
            )
        return True

    def _call(self, scope: Scope, call: t.Call) -> _Look:
        values = self.old.types.of(scope, call.callee)
        if values is ANYTHING or _FOREIGN.issuperset(map(type, values)):
            is_registered = values and type(values[0]) is External and values[0].name.startswith(_REGISTRIES)
            is_patched = call.keywords and t.leaf(call) in self.delta.patched_names
            if is_registered or is_patched:
                return _ELSEWHERE, True
            if not self._is_changed_method(scope, call):
                return _NOTHING
            # With a lost name, the read of the method is counted already.
            return _ELSEWHERE if t.leaf(call) in self._lost else _UNRESOLVED, True
        callees = [x for x in values if type(x) in (Func, Class, Instance)]
        if all(map(self._is_plain_and_own, callees)) and not (callees and t.DictOf in map(type, call.args)):
            return _ELSEWHERE, not self._lost.keys().isdisjoint(t.texts_passed(call))
        counts = type(call.callee) is not t.Attribute and any(map(_is_upstream, callees))
        return _CHECKED if counts else _ELSEWHERE, True

    def _is_changed_method(self, scope: Scope, call: t.Call) -> bool:
        """Whether it calls a method whose name is among the changed ones, on what an upstream function gave."""
        callee = call.callee
        if type(callee) is not t.Attribute or maker_of(self.old, scope, callee) is None:
            return False
        return callee.name in self.delta.changed_headers

    def _is_plain_and_own(self, callee: Value) -> bool:
        """Whether it is a downstream function or constructor with no `*args` or `**kwargs` to pass on."""
        if isinstance(callee, Class) and "__init__" in callee.definition.members:
            callee = self.old.classes.method(callee, "__init__") or callee
        return isinstance(callee, Func) and not callee.module.upstream and not callee.function.may_forward

    def _import(self, scope: Scope, term: t.Imported) -> _Look:
        name = scope.module.absolute(term.module)
        if not self.old.context.upstream.owns(name):
            # A downstream module can hand on what it got through `import *`.
            own = self.old.module(name)
            return _ELSEWHERE, own is not None and b"import *" in own.data
        # An import that has been adapted already resolves only at the new end.
        resolves = self.old.conditions.resolves(scope, term) or self.new.conditions.resolves(scope, term)
        return _CHECKED if resolves else _UNRESOLVED, True

    def _overrides(self, scope: Scope, function: code.Function) -> bool:
        cls = Class(scope, function.owner) if function.owner and function.owner.bases else None
        home = cls and declaring(self.old, cls, function.name, cls)
        return home is not None and home.module.upstream


def _classes(values: Values) -> list[object]:
    return [type_name(value) or type(value) for value in values]


def _is_upstream(callee: Value) -> bool:
    return isinstance(callee, Func | Class) and callee.module.upstream
