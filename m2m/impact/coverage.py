"""Counting what was checked, and what might have mattered but could not be resolved."""

from enum import Enum, auto

from m2m.impact.case import Case, reaches_upstream
from m2m.source import terms as t
from m2m.source.code import CallSite, FunctionSite, ImportSite, ReadSite, StoreSite
from m2m.source.values import UNKNOWN, Class, Func, Member, Value


class Reach(Enum):
    CHECKED = auto()
    """A use that resolves into the upstream."""
    UNRESOLVED = auto()
    """A use that leads into the upstream and ends nowhere, or that reads a changed name on a value of unknown type."""
    ELSEWHERE = auto()


def reach(case: Case) -> Reach:
    site, scope, view = case.spot.site, case.scope, case.old
    if type(site) is ReadSite:
        return _attribute(case, site.term.base, site.term.name)
    if type(site) is CallSite and type(site.term.callee) is not t.Attribute:
        callees = view.types.of(scope, site.term.callee)
        return (
            Reach.CHECKED
            if any(isinstance(x, Func | Class) and x.module.upstream for x in callees)
            else Reach.ELSEWHERE
        )
    if type(site) is ImportSite and view.world.upstream.owns(site.term.module):
        return Reach.CHECKED if view.conditions.resolves(scope, site.term) else Reach.UNRESOLVED
    if type(site) is StoreSite and _attribute(case, site.base, site.name) is Reach.CHECKED:
        return Reach.CHECKED
    if type(site) is FunctionSite and site.function.owner:
        cls = Class(scope, site.function.owner)
        base = view.classes.lookup(cls, site.function.name, cls)
        return Reach.CHECKED if isinstance(base, Member) and base.module.upstream else Reach.ELSEWHERE
    return Reach.ELSEWHERE


def _attribute(case: Case, base: t.Term, name: str) -> Reach:
    owners = case.old.types.of(case.scope, base)
    for owner in owners:
        if owner is not UNKNOWN and reaches_upstream(case.old, owner):
            return _member(case, owner, name)
    return Reach.UNRESOLVED if UNKNOWN in owners and name in case.delta.lost_definitions else Reach.ELSEWHERE


def _member(case: Case, owner: Value, name: str) -> Reach:
    found = case.old.types.lookup(owner, name)
    if isinstance(found, Member):
        return Reach.CHECKED if found.module.upstream else Reach.ELSEWHERE
    return Reach.UNRESOLVED
