"""An attribute that is gone, or that changed between method and property."""

import re
from collections.abc import Iterator

from m2m.contracts.model import Kind
from m2m.impact.case import Case, Fault, review, spots
from m2m.impact.model import Use
from m2m.source import terms as t
from m2m.source import values as v
from m2m.source.classes import is_receiver
from m2m.source.code import CallSite, Function, IndexSite, ReadSite, StoreSite
from m2m.source.infer import class_of
from m2m.source.values import Class, Member


def read(case: Case, site: ReadSite) -> Iterator[Fault]:
    term, use = site.term, Use.CALL if site.called else Use.ATTRIBUTE
    for old, new in case.pairs(term.base):
        before = case.old.types.lookup(old, term.name)
        if not isinstance(before, Member) or not before.module.upstream:
            continue
        after = case.new.types.lookup(new, term.name)
        if isinstance(after, Member):
            yield from _flipped(case, site, before, after, new)
        elif is_lost(case, old, new, term.name) and not _set_nearby(case, site):
            fault = case.gone(
                before, use, f"this {'call' if site.called else 'read'} raises AttributeError", "AttributeError"
            )
            doubt = doubt_about(case, before, new)
            yield review(fault, f"this fails with AttributeError unless {doubt}") if doubt else fault


def with_default(case: Case, site: CallSite) -> Iterator[Fault]:
    call = site.term
    if t.leaf(call.callee) != "getattr" or len(call.args) != 3 or not (name := t.text_of(call.args[1])):
        return
    for old, new in case.pairs(call.args[0]):
        before = case.old.types.lookup(old, name)
        if isinstance(before, Member) and before.module.upstream and is_lost(case, old, new, name):
            yield review(case.gone(before, Use.ATTRIBUTE, "`getattr` now gives its default, with no error"))


def written(case: Case, site: StoreSite) -> Iterator[Fault]:
    """A value set on an upstream object for the upstream to read."""
    if site.name not in case.delta.lost_words:
        return
    for old, new in case.pairs(site.base):
        if not isinstance(old, v.Instance) or not isinstance(new, v.Instance):
            continue
        before = next((m for m in case.old.classes.members(old.cls, site.name) if m.module.upstream), None)
        if any("__setattr__" in base.definition.members for base in case.new.classes.lineage(new.cls).upstream):
            continue
        if before and not any(m.module.upstream for m in case.new.classes.members(new.cls, site.name)):
            fault = case.gone(before, Use.ATTRIBUTE, "the upstream no longer reads what is assigned here")
            if fault.successor or not is_receiver(site.base):
                yield review(fault)


def key(case: Case, site: IndexSite) -> Iterator[Fault]:
    """A literal key that a module's dict no longer has."""
    name = t.text_of(site.term.key)
    if name not in case.delta.lost_words:
        return
    found = [view.types.binding(case.scope, site.term.base) for view in (case.old, case.new)]
    if isinstance(found[0], Member) and isinstance(found[1], Member):
        before, after = case.old.names.origin(found[0]), case.new.names.origin(found[1])
        if before.module.upstream and name in _keys(before) and _keys(after) and not {name, None} & _keys(after):
            change = f"`{before.name}` no longer has the key `{name}`"
            effect = "this look-up raises KeyError, unless the key is added at run time"
            yield review(
                Fault(
                    symbol=before.symbol,
                    kind=Kind.FIELD,
                    use=Use.ATTRIBUTE,
                    change=change,
                    effect=effect,
                    raises="KeyError",
                    words=(name or "",),
                )
            )


def is_lost(case: Case, old: v.Value, new: v.Value, name: str) -> bool:
    if case.new.types.has(new, name) is not False or not case.still_exists(new):
        return False
    before, after = class_of(old), class_of(new)
    return not before or not after or case.new.classes.lineage(after).opaque <= case.old.classes.lineage(before).opaque


def doubt_about(case: Case, lost: Member, owner: v.Value) -> str:
    """How a member that the class lacks could still be there."""
    cls = class_of(owner)
    if cls is None:
        return ""
    definition = lost.definition
    if case.new.classes.lineage(cls).opaque and isinstance(definition, Function):
        if f"super().{lost.name}(" in definition.text:
            return "a base class outside the upstream has it"
    subclass = _subclass_with(case, cls, lost.name) if isinstance(owner, v.Instance) and cls.module.upstream else None
    return f"the object is a `{subclass.name}` or another subclass that still has it" if subclass else ""


def _subclass_with(case: Case, cls: Class, name: str) -> Class | None:
    for module in case.new.search_upstream(name, rf"(def |self\.|^ +){re.escape(name)}\b *[(:=]"):
        for other in (Class(module.scope, definition) for definition in module.outline.classes):
            if other.definition.bases and cls in case.new.classes.lineage(other).classes:
                if isinstance(case.new.classes.lookup(other, name, None), Member):
                    return other
    return None


def _set_nearby(case: Case, site: ReadSite) -> bool:
    """Whether the file itself puts the attribute on the object before it is read."""
    owners = case.new.types.of(case.scope, site.term.base)
    return any(isinstance(owner, v.Instance) for owner in owners) and any(
        isinstance(store := spot.site, StoreSite)
        and store.name == site.term.name
        and (spot.scope is not case.scope or store.line < site.line)
        and (store.base is site.term.base or case.new.types.of(spot.scope, store.base) == owners)
        for spot in spots(case.scope.module, site.term.name)
    )


def _flipped(case: Case, site: ReadSite, before: Member, after: Member, owner: v.Value) -> Iterator[Fault]:
    was_method, is_method = _is_method(before), _is_method(after)
    if was_method == is_method or not isinstance(owner, v.Instance | v.Super) or not after.module.upstream:
        return
    title = before.symbol.removeprefix(f"{before.module.name}.")
    if was_method and site.called and (after.definition or not _is_callable(case, after)):
        change = f"`{title}` became {'a property' if after.definition else 'a plain attribute'}, and was a method"
        effect, use, raises = "this calls its value, which raises TypeError", Use.CALL, "TypeError"
    elif is_method and not site.called:
        change = f"`{title}` became a method, and was {'a property' if before.definition else 'a plain attribute'}"
        effect, use, raises = "this reads the method in place of its result", Use.ATTRIBUTE, ""
    else:
        return
    yield Fault(symbol=before.symbol, kind=Kind.RETURN, use=use, change=change, effect=effect, raises=raises)


def _is_method(member: Member) -> bool:
    return isinstance(member.definition, Function) and not member.definition.is_property


def _is_callable(case: Case, member: Member) -> bool:
    """Whether it may be; only a literal or a container certainly is not."""
    values = case.new.types.of(member.scope, member.term)
    return not values or not all(isinstance(x, v.Constant | v.Many | v.Mapping) and x != v.NOTHING for x in values)


def _keys(member: Member) -> set[str | None]:
    dicts = (term for term in t.alternatives(member.term) if isinstance(term, t.DictOf))
    return {t.text_of(key) for term in dicts for key, _ in term.entries}
