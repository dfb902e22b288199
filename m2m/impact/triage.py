"""A first look at each site: whether it counts as checked, and which rules could have anything to say about it.

Most sites have nothing to do with the upstream, or with what changed in it. Passing them over is only a saving: every
rule gives the same answer without it.
"""

from enum import Enum, auto

from m2m.contracts.members import changed_members
from m2m.impact.case import Spot, reaches_upstream
from m2m.impact.comparison import Comparison
from m2m.impact.rules import BY_NAME, RULES, Rule, guesses
from m2m.source import code
from m2m.source import terms as t
from m2m.source.classes import declaring
from m2m.source.infer import class_of
from m2m.source.modules import Scope
from m2m.source.values import (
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
)


class Reach(Enum):
    CHECKED = auto()
    """A use that resolves into the upstream."""
    UNRESOLVED = auto()
    """A use that leads into the upstream and ends nowhere, or that reads a changed name on a value of unknown type."""
    ELSEWHERE = auto()


Verdict = tuple[Reach, tuple[Rule, ...]]
_FOREIGN = frozenset({Value, External, Foreign, Constant, Many, Mapping, Tuple})
_NOTHING: Verdict = (Reach.ELSEWHERE, ())


class Triage:
    def __init__(self, comparison: Comparison) -> None:
        self.old, self.new, self.delta = comparison.old, comparison.new, comparison.delta

    def __call__(self, spot: Spot) -> Verdict:
        site, scope = spot.site, spot.scope
        if type(site) is code.ReadSite:
            reach, changed = self._attribute(scope, site.term.base, site.term.name)
            return reach, RULES[code.ReadSite] if changed else (guesses.read,) if reach is Reach.UNRESOLVED else ()
        if type(site) is code.CallSite:
            return self._call(scope, site.term)
        if type(site) is code.NameSite:
            return (Reach.ELSEWHERE, RULES[code.NameSite]) if self._may_name_upstream(scope, site.term) else _NOTHING
        if type(site) is code.StoreSite:
            reach, changed = self._attribute(scope, site.base, site.name)
            is_patch = reach is Reach.CHECKED and not isinstance(self.old.types.of(scope, site.base)[0], Instance)
            rules = RULES[code.StoreSite] if changed or is_patch or site.name in self.delta.lost_words else ()
            return Reach.CHECKED if is_patch else Reach.ELSEWHERE, rules
        return self._other(scope, site), RULES.get(type(site), ())

    def _may_name_upstream(self, scope: Scope, term: t.Term) -> bool:
        outline = scope.module.outline
        bound = outline.names.get(term.name) if type(term) is t.Global else term
        return self.old.world.upstream.owns(bound.module) if type(bound) is t.Imported else bool(outline.stars)

    def _attribute(self, scope: Scope, base: t.Term, name: str) -> tuple[Reach, bool]:
        owners = self.old.types.of(scope, base)
        ours = (
            []
            if _FOREIGN.issuperset(map(type, owners))
            else [owner for owner in owners if reaches_upstream(self.old, owner)]
        )
        if not ours:
            doubtful = UNKNOWN in owners and name in self.delta.lost_definitions
            return Reach.UNRESOLVED if doubtful else Reach.ELSEWHERE, False
        now = self.new.types.of(scope, base)
        changed = len(now) != len(owners) or any(self._differs(a, b, name) for a, b in zip(owners, now, strict=True))
        return self._reach(ours[0], name), changed

    def _reach(self, owner: Value, name: str) -> Reach:
        if cls := class_of(owner):
            home = declaring(self.old, cls, name, getattr(owner, "after", None))
            if home is None:
                return Reach.ELSEWHERE if self.old.classes.lineage(cls).opaque else Reach.UNRESOLVED
            return Reach.CHECKED if home.module.upstream else Reach.ELSEWHERE
        return Reach.CHECKED if isinstance(self.old.types.lookup(owner, name), Member) else Reach.UNRESOLVED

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
        callee = call.callee
        if t.leaf(callee) in BY_NAME:
            return Reach.ELSEWHERE, RULES[code.CallSite]
        if type(callee) is t.Attribute and _FOREIGN.issuperset(map(type, self.old.types.of(scope, callee.base))):
            return _NOTHING
        callees = [x for x in self.old.types.of(scope, callee) if type(x) in (Func, Class, Instance)]
        if all(map(self._is_plain_and_own, callees)) and not (callees and t.DictOf in map(type, call.args)):
            return _NOTHING
        counts = type(callee) is not t.Attribute and any(map(_is_upstream, callees))
        return Reach.CHECKED if counts else Reach.ELSEWHERE, RULES[code.CallSite]

    def _is_plain_and_own(self, callee: Value) -> bool:
        """A downstream function or constructor that forwards nothing."""
        if isinstance(callee, Class) and "__init__" in callee.definition.members:
            callee = self.old.classes.method(callee, "__init__") or callee
        return isinstance(callee, Func) and not callee.module.upstream and not callee.function.may_forward

    def _other(self, scope: Scope, site: code.Site) -> Reach:
        if type(site) is code.ImportSite and self.old.world.upstream.owns(site.term.module):
            return Reach.CHECKED if self.old.conditions.resolves(scope, site.term) else Reach.UNRESOLVED
        if type(site) is code.FunctionSite and site.function.owner:
            cls = Class(scope, site.function.owner)
            home = declaring(self.old, cls, site.function.name, cls)
            return Reach.CHECKED if home and home.module.upstream else Reach.ELSEWHERE
        return Reach.ELSEWHERE


def _is_upstream(callee: Value) -> bool:
    return isinstance(callee, Func | Class) and callee.module.upstream
