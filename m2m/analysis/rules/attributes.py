"""An attribute that is gone, or that changed between method and property."""

import builtins
import re
from collections.abc import Iterator

from m2m.analysis.case import Case, DraftFinding, review, use_sites
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import values as v
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.results import returned
from m2m.semantic.inference.values import Class, Member
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, Function, IndexSite, ReadSite, StoreSite


def read(case: Case, site: ReadSite) -> Iterator[DraftFinding]:
    term, use = site.term, Use.CALL if site.called else Use.ATTRIBUTE
    for old, new in case.pairs(term.base):
        before = case.old.types.lookup(old, term.name)
        if not isinstance(before, Member) or not before.module.upstream:
            continue
        after = case.new.types.lookup(new, term.name)
        if isinstance(after, Member) and isinstance(new, Class) and after.on_instance and not before.on_instance:
            yield _off_the_class(case, before, new, use)
        elif isinstance(after, Member):
            yield from _flipped(case, site, before, after, new)
        elif is_lost(case, old, new, term.name) and not _set_nearby(case, site):
            draft = case.gone(
                before, use, f"this {'call' if site.called else 'read'} raises AttributeError", "AttributeError"
            )
            doubt = doubt_about(case, before, new)
            yield review(draft, f"this fails with AttributeError unless {doubt}") if doubt else draft


def _off_the_class(case: Case, before: Member, cls: Class, use: Use) -> DraftFinding:
    draft = DraftFinding(
        symbol=before.symbol,
        kind=Kind.FIELD,
        use=use,
        change=f"`{before.name}` is now set on each `{cls.name}`, and no longer on the class",
        effect="this read raises AttributeError",
        raises="AttributeError",
    )
    return review(draft) if doubt_about(case, before, cls) else draft


def with_default(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    call = site.term
    if t.leaf(call.callee) != "getattr" or len(call.args) != 3 or not (name := t.text_of(call.args[1])):
        return
    for old, new in case.pairs(call.args[0]):
        before = case.old.types.lookup(old, name)
        if isinstance(before, Member) and before.module.upstream and is_lost(case, old, new, name):
            yield review(case.gone(before, Use.ATTRIBUTE, "`getattr` now gives its default, with no error"))


def key(case: Case, site: IndexSite) -> Iterator[DraftFinding]:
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
                DraftFinding(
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
    if not before or not after:
        return True
    gained = case.new.classes.mro(after).opaque - case.old.classes.mro(before).opaque
    return all(hasattr(builtins, base) for base in gained)


def doubt_about(case: Case, lost: Member, owner: v.Value) -> str:
    """How a member that the class lacks could still be there."""
    cls = class_of(owner)
    if cls is None:
        return ""
    definition = lost.definition
    if case.new.classes.mro(cls).opaque and isinstance(definition, Function):
        if f"super().{lost.name}(" in definition.text:
            return "a base class outside the upstream has it"
    if definition is None and _set_from_outside(case, cls, lost.name):
        return "the upstream sets it from outside the class's own methods"
    subclass = _subclass_with(case, cls, lost.name) if isinstance(owner, v.Instance) and cls.module.upstream else None
    return f"the object is a `{subclass.name}` or another subclass that still has it" if subclass else ""


def _set_from_outside(case: Case, cls: Class, name: str) -> bool:
    """By a helper, a decorator, a metaclass or `__new__`, in a file that holds the class or a base."""
    bases, word = case.new.classes.mro(cls).upstream, re.escape(name)
    elsewhere = re.compile(rf"^[ \t]*(?!self\.)\w+\.{word} *=[^=]", re.MULTILINE)
    creators = (method for base in bases for method in base.definition.methods if method.name == "__new__")
    return any(f".{name} =" in method.text for method in creators) or any(
        f".{name}" in base.module.text and elsewhere.search(base.module.text) for base in bases
    )


def _subclass_with(case: Case, cls: Class, name: str) -> Class | None:
    for module in case.new.search_upstream(name, rf"(def |self\.|^ +){re.escape(name)}\b *[(:=]"):
        for other in (Class(module.scope, definition) for definition in module.outline.classes):
            if other.definition.bases and cls in case.new.classes.mro(other).classes:
                if isinstance(case.new.classes.lookup(other, name, None), Member):
                    return other
    return None


def _set_nearby(case: Case, site: ReadSite) -> bool:
    """Whether the file itself puts the attribute on the object before it is read."""
    owners = case.new.types.of(case.scope, site.term.base)
    return any(isinstance(owner, v.Instance) for owner in owners) and any(
        isinstance(store := use_site.site, StoreSite)
        and store.name == site.term.name
        and (use_site.scope is not case.scope or store.line < site.line)
        and (store.base is site.term.base or case.new.types.of(use_site.scope, store.base) == owners)
        for use_site in use_sites(case.scope.module, site.term.name)
    )


def _flipped(case: Case, site: ReadSite, before: Member, after: Member, owner: v.Value) -> Iterator[DraftFinding]:
    was_method, is_method = _is_method(before), _is_method(after)
    if was_method == is_method or not isinstance(owner, v.Instance | v.Super) or not after.module.upstream:
        return
    title = before.symbol.removeprefix(f"{before.module.name}.")
    if was_method and site.called and not _is_callable(case, after):
        change = f"`{title}` became {'a property' if after.definition else 'a plain attribute'}, and was a method"
        effect, use, raises = "this calls its value, which raises TypeError", Use.CALL, "TypeError"
    elif is_method and not site.called:
        change = f"`{title}` became a method, and was {'a property' if before.definition else 'a plain attribute'}"
        effect, use, raises = "this reads the method in place of its result", Use.ATTRIBUTE, ""
    else:
        return
    yield DraftFinding(symbol=before.symbol, kind=Kind.RETURN, use=use, change=change, effect=effect, raises=raises)


def _is_method(member: Member) -> bool:
    return isinstance(member.definition, Function) and not member.definition.is_property


def _is_callable(case: Case, member: Member) -> bool:
    """Whether it may be. A field is not if it is a literal or a container, and a property unless it shows so."""
    if isinstance(member.definition, Function):
        results = returned(case.new, v.Func(member.scope, member.definition))
        return any(isinstance(x, v.Func | Class) or x == v.Foreign("callable") for x in results)
    values = case.new.types.of(member.scope, member.term)
    return not values or not all(isinstance(x, v.Constant | v.Many | v.Mapping) and x != v.NOTHING for x in values)


def _keys(member: Member) -> set[str | None]:
    dicts = (term for term in t.alternatives(member.term) if isinstance(term, t.DictOf))
    return {t.text_of(key) for term in dicts for key, _ in term.entries}
