"""An override that no longer fits its base, or that the upstream no longer calls."""

from collections.abc import Iterator

import msgspec

from m2m.contracts.model import Kind
from m2m.impact.callers import callers, mentions_attribute
from m2m.impact.case import Case, Fault, review
from m2m.impact.drift import drift
from m2m.impact.model import Use
from m2m.impact.replacements import Side, misfits
from m2m.source.calls import bind_arguments
from m2m.source.classes import declaring
from m2m.source.code import FunctionSite
from m2m.source.signatures import of_method
from m2m.source.values import Absent, Class, Func, Member


def method(case: Case, site: FunctionSite) -> Iterator[Fault]:
    own = Func(case.scope, site.function)
    cls, name = own.owner, own.name
    if (
        cls is None
        or not case.old.classes.lineage(cls).upstream
        or own.function.marks & {"setter", "deleter", "overload"}
    ):
        return
    before = case.old.classes.lookup(cls, name, cls) if declaring(case.old, cls, name, cls) else None
    old = case.old.classes.function_of(before) if isinstance(before, Member) and before.module.upstream else None
    if before is None:
        yield from _collision(case, cls, own)
    if old is None or not isinstance(before, Member):
        return
    after = case.new.classes.lookup(cls, name, cls)
    if after is Absent.MISSING:
        yield from _orphaned(case, cls, before)
    elif isinstance(after, Member) and (new := case.new.classes.function_of(after)) and new.module.upstream:
        faults = list(_uncalled(case, old))
        # The upstream builds its own classes, so a subclass may give its constructor any parameters.
        if name != "__init__" and not faults:
            was, now = (
                Side(case.old, of_method(old), of_method(own), cls),
                Side(case.new, of_method(new), of_method(own), cls),
            )
            faults += misfits(case, name, was, now, Use.OVERRIDE)
        yield from faults or drift(case, old, new, own, Use.OVERRIDE)


def _collision(case: Case, cls: Class, own: Func) -> Iterator[Fault]:
    """The downstream had the name to itself, and the upstream now has a method of that name."""
    name = own.name
    new = case.new.classes.method(cls, name, cls) if name in case.delta.gained_definitions else None
    if new is None or not new.module.upstream or name.endswith("__") or new.function.is_property:
        return
    theirs, ours = of_method(new), of_method(own)
    fault = Fault(
        symbol=new.symbol,
        kind=Kind.SIGNATURE,
        use=Use.OVERRIDE,
        change=f"`{new.function.qualname}` is new",
        effect="this method has the same name, and now overrides it",
        assumes_old_is_right=True,
    )
    for caller in callers(case.new, case.new.files, name, theirs, cls):
        if caller.certain and bind_arguments(ours, caller.arguments).problems:
            effect = f"{fault.effect}, so the call in `{caller.title}` raises TypeError"
            yield msgspec.structs.replace(fault, effect=effect, assumes_old_is_right=False)
            return
    # One with the same parameters was written for the new method.
    if ours.names != theirs.names and not ours.forwards:
        yield review(fault)


def _orphaned(case: Case, cls: Class, before: Member) -> Iterator[Fault]:
    name, lineage = before.name, case.new.classes.lineage(cls)
    if name.endswith("__") or not lineage.opaque <= case.old.classes.lineage(cls).opaque:
        return
    fault = case.gone(before, Use.OVERRIDE, "the upstream never calls this override, so it silently does nothing")
    fault = msgspec.structs.replace(fault, assumes_old_is_right=True)
    if case.downstream.calls(name) and not fault.successor:
        yield review(fault, "this no longer overrides anything, and only the downstream calls it")
    elif fault.successor or (
        mentions_attribute(case.old, name) and not (lineage.opaque and mentions_attribute(case.new, name))
    ):
        yield fault
    else:
        yield review(fault, "this no longer overrides anything")


def _uncalled(case: Case, old: Func) -> Iterator[Fault]:
    name = old.name
    if name.endswith("__") or name not in case.delta.lost_attributes:
        return
    if mentions_attribute(case.old, name) and not mentions_attribute(case.new, name):
        change = f"the upstream no longer calls `{old.function.qualname}`"
        effect = "this override silently does nothing"
        fault = Fault(
            symbol=old.symbol,
            kind=Kind.PROTOCOL,
            use=Use.OVERRIDE,
            change=change,
            effect=effect,
            assumes_old_is_right=True,
        )
        yield review(fault, "only the downstream still calls this") if case.downstream.calls(name) else fault
