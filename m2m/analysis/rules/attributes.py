"""An attribute that is gone, or that changed between method and property."""

import builtins
import re
from collections.abc import Iterator
from typing import ClassVar, Literal

from m2m.analysis.case import Case, Missing, use_sites
from m2m.analysis.draft import Details, DraftFinding, Protection, protected, review
from m2m.analysis.site_check import checks
from m2m.analysis.value_tests import is_under_an_open_test
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import values as v
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.results import returned
from m2m.semantic.inference.served_by_classes import serves_any
from m2m.semantic.inference.values import Class, Member
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, Function, IndexSite, ReadSite, StoreSite

Provider = Literal["outside-base", "outside-code", "subclass", "run-time"]


class MissingAttribute(Missing, frozen=True):
    """The downstream reads or calls an attribute that is gone."""

    rule: ClassVar[str] = "missing-attribute"
    called: bool
    provider: Provider | None
    """What may still supply the attribute."""
    subclass: str

    def effect(self, raises: str) -> str:
        if self.provider is None:
            return f"this {'call' if self.called else 'read'} raises {raises}"
        unless = {
            "outside-base": "a base class outside the upstream has it",
            "outside-code": "the upstream sets it from outside the class's own methods",
            "run-time": "the class serves it at run time, through `__getattr__` or `setattr`",
            "subclass": f"the object is a `{self.subclass}` or another subclass that still has it",
        }
        return f"this fails with {raises} unless {unless[self.provider]}"


class InstanceOnlyAttribute(Details, frozen=True):
    """The downstream reads on a class what is now set only on its instances."""

    rule: ClassVar[str] = "instance-only-attribute"
    cls: str
    name: str

    def change(self) -> str:
        return f"`{self.name}` is now set on each `{self.cls}`, and no longer on the class"

    def effect(self, raises: str) -> str:
        return f"this read raises {raises}"


class GetattrDefault(Missing, frozen=True):
    """`getattr` with a default asks for an attribute that is gone."""

    rule: ClassVar[str] = "getattr-default"

    def effect(self, raises: str) -> str:
        return "`getattr` now gives its default, with no error"


class MissingKey(Details, frozen=True):
    """The downstream looks up a literal key that an upstream dict no longer has."""

    rule: ClassVar[str] = "missing-key"
    mapping: str
    key: str

    def change(self) -> str:
        return f"`{self.mapping}` no longer has the key `{self.key}`"

    def effect(self, raises: str) -> str:
        return f"this look-up raises {raises}, unless the key is added at run time"


class MethodOrValue(Details, frozen=True):
    """A method became a property or a plain attribute, or the reverse."""

    rule: ClassVar[str] = "method-or-value"
    member: str
    now_method: bool
    is_property: bool
    """Whether the form that is not a method is a property."""

    def change(self) -> str:
        value = "a property" if self.is_property else "a plain attribute"
        now, was = ("a method", value) if self.now_method else (value, "a method")
        return f"`{self.member}` became {now}, and was {was}"

    def effect(self, raises: str) -> str:
        if self.now_method:
            return "this reads the method in place of its result"
        return f"this calls its value, which raises {raises}"


@checks(ReadSite)
def read(case: Case, site: ReadSite) -> Iterator[DraftFinding]:
    term, use = site.term, Use.CALL if site.called else Use.ATTRIBUTE
    for old, new in case.pairs(term.base):
        before = case.old.types.lookup(old, term.name)
        if not isinstance(before, Member) or not before.module.upstream:
            continue
        after = case.new.types.lookup(new, term.name)
        if isinstance(after, Member) and isinstance(new, Class) and _left_the_class(case, before, after, new):
            yield _instance_only(case, before, new, use)
        elif isinstance(after, Member):
            yield from _method_or_value(case, site, before, after, new)
        elif is_lost(case, old, new, term.name) and not _set_nearby(case, site):
            provider, subclass = _other_provider(case, before, new)
            details = MissingAttribute(case.loss(before), site.called, provider, subclass)
            draft = review(details.draft(use, "AttributeError"), when=provider is not None)
            is_avoidable = provider is None and _may_be_for_another(case, term, new)
            yield protected(draft, Protection.CONDITION) if is_avoidable else draft
        elif _is_left_to_run_time(case, old, new, term.name) and not _set_nearby(case, site):
            yield review(MissingAttribute(case.loss(before), site.called, "run-time", "").draft(use, "AttributeError"))


def _may_be_for_another(case: Case, term: t.Attribute, owner: v.Value) -> bool:
    """Whether the read is under a condition, and the value may also be of a class that has the attribute."""
    others = (each for each in case.new.types.of(case.scope, term.base) if each != owner and class_of(each))
    return any(case.new.types.has(each, term.name) for each in others) and is_under_an_open_test(case)


def _left_the_class(case: Case, before: Member, after: Member, cls: Class) -> bool:
    """Whether a name that had a value on the class is now set on instances, or only declared for them."""
    if before.on_instance or after.on_instance:
        return after.on_instance and not before.on_instance
    if not t.alternatives(before.term) or after.module.is_stub or t.alternatives(after.term):
        return False
    mro = case.new.classes.mro(cls)
    members = [member for member in case.new.classes.members(cls, after.name) if not member.on_instance]
    if mro.opaque or any(base.definition.keywords for base in mro.classes):
        return False
    is_declared = all(not t.alternatives(member.term) for member in members)
    return is_declared and "ClassVar" not in map(t.leaf, t.parts(after.term))


def _is_left_to_run_time(case: Case, old: v.Value, new: v.Value, name: str) -> bool:
    """Whether an object's code no longer has the name at all, and only what it always served by name could give it."""
    if not (isinstance(old, v.Instance) and isinstance(new, v.Instance) and case.still_exists(new)):
        return False
    mro, word = case.new.classes.mro(new.cls), re.compile(rf"\b{re.escape(name)}\b")
    if mro.opaque - case.old.classes.mro(old.cls).opaque or case.new.types.has(new, name) is not None:
        return False
    is_open = serves_any(case.old, old.cls) and serves_any(case.new, new.cls)
    return is_open and not any(word.search(base.module.bare_code) for base in mro.upstream)


def _instance_only(case: Case, before: Member, cls: Class, use: Use) -> DraftFinding:
    draft = DraftFinding(
        symbol=before.symbol,
        kind=Kind.FIELD,
        use=use,
        details=InstanceOnlyAttribute(cls.name, before.name),
        raises="AttributeError",
    )
    return review(draft, when=_other_provider(case, before, cls)[0] is not None)


@checks(CallSite, callees=["getattr"])
def with_default(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    call = site.term
    if t.leaf(call.callee) != "getattr" or len(call.args) != 3 or not (name := t.text_of(call.args[1])):
        return
    for old, new in case.pairs(call.args[0]):
        before = case.old.types.lookup(old, name)
        if isinstance(before, Member) and before.module.upstream and is_lost(case, old, new, name):
            yield review(GetattrDefault(case.loss(before)).draft(Use.ATTRIBUTE))


@checks(IndexSite)
def key(case: Case, site: IndexSite) -> Iterator[DraftFinding]:
    name = t.text_of(site.term.key)
    if not name or name not in case.delta.lost_words:
        return
    found = [view.types.binding(case.scope, site.term.base) for view in (case.old, case.new)]
    if isinstance(found[0], Member) and isinstance(found[1], Member):
        before, after = case.old.names.origin(found[0]), case.new.names.origin(found[1])
        if before.module.upstream and name in _keys(before) and _keys(after) and not {name, None} & _keys(after):
            yield review(
                DraftFinding(
                    symbol=before.symbol,
                    kind=Kind.FIELD,
                    use=Use.ATTRIBUTE,
                    details=MissingKey(before.name, name),
                    raises="KeyError",
                    names=(name,),
                )
            )


def is_lost(case: Case, old: v.Value, new: v.Value, name: str) -> bool:
    """Whether the owner certainly lacks the attribute at the new end. A new base of unknown content may have it."""
    if case.new.types.has(new, name) is not False or not case.still_exists(new):
        return False
    before, after = class_of(old), class_of(new)
    if not before or not after:
        return True
    gained = case.new.classes.mro(after).opaque - case.old.classes.mro(before).opaque
    return all(hasattr(builtins, base) for base in gained)


def _other_provider(case: Case, lost: Member, owner: v.Value) -> tuple[Provider | None, str]:
    """What could still supply a member that the class lacks, and if that is a subclass, its name."""
    cls = class_of(owner)
    if cls is None:
        return None, ""
    definition = lost.definition
    if case.new.classes.mro(cls).opaque and isinstance(definition, Function):
        if f"super().{lost.name}(" in definition.bare_code:
            return "outside-base", ""
    if definition is None and not lost.on_instance and _may_be_for_an_outside_base(case, cls, lost):
        return "outside-base", ""
    if definition is None and is_set_from_outside(case, cls, lost.name):
        return "outside-code", ""
    subclass = _subclass_with(case, cls, lost.name) if isinstance(owner, v.Instance) and cls.module.upstream else None
    return ("subclass", subclass.name) if subclass else (None, "")


def _may_be_for_an_outside_base(case: Case, cls: Class, lost: Member) -> bool:
    """Whether a class attribute seems to have overridden one of an outside base, since its file never read it."""
    if all(hasattr(builtins, base) for base in case.new.classes.mro(cls).opaque) or not t.alternatives(lost.term):
        return False
    is_constant = lost.name.isupper() or lost.name.startswith("_")
    return not is_constant and not re.search(rf"\.{re.escape(lost.name)}\b(?! *=[^=])", lost.module.bare_code)


def is_set_from_outside(case: Case, cls: Class, name: str) -> bool:
    """Whether a helper, a metaclass or `__new__` sets the attribute, in a file of the class or of a base."""
    bases, word = case.new.classes.mro(cls).upstream, re.escape(name)
    elsewhere = re.compile(rf"^[ \t]*(?!self\.)\w+\.{word} *=[^=]", re.MULTILINE)
    creators = (method for base in bases for method in base.definition.methods if method.name == "__new__")
    return any(f".{name} =" in method.bare_code for method in creators) or any(
        f".{name}" in base.module.text and elsewhere.search(base.module.bare_code) for base in bases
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


def _method_or_value(
    case: Case, site: ReadSite, before: Member, after: Member, owner: v.Value
) -> Iterator[DraftFinding]:
    was_method, is_method = _is_method(before), _is_method(after)
    if was_method == is_method or not isinstance(owner, v.Instance | v.Super) or not after.module.upstream:
        return
    if _is_made_a_descriptor(case.old, before) or _is_made_a_descriptor(case.new, after):
        return
    title = before.symbol.removeprefix(f"{before.module.name}.")
    if was_method and site.called and not _is_callable(case, after):
        details, use, raises = MethodOrValue(title, False, bool(after.definition)), Use.CALL, "TypeError"
    elif is_method and not site.called:
        details, use, raises = MethodOrValue(title, True, bool(before.definition)), Use.ATTRIBUTE, ""
    else:
        return
    yield DraftFinding(details=details, symbol=before.symbol, kind=Kind.RETURN, use=use, raises=raises)


def _is_method(member: Member) -> bool:
    return isinstance(member.definition, Function) and not member.definition.is_property


def _is_made_a_descriptor(view: View, member: Member) -> bool:
    """Whether a class with `__get__` decorates what seems a method. Reading it may then give anything."""
    decorators = member.definition.decorators if isinstance(member.definition, Function) and _is_method(member) else ()
    classes = (value for each in decorators for value in view.types.of(member.scope, each) if isinstance(value, Class))
    return any(view.classes.method(cls, "__get__") for cls in classes)


def _is_callable(case: Case, member: Member) -> bool:
    """Whether a member's value may be callable. A field's may unless it is a literal or a container.

    A property's may only if it is seen to return something callable.
    """
    if isinstance(member.definition, Function):
        results = returned(case.new, v.Func(member.scope, member.definition))
        return any(
            isinstance(x, v.Func | Class) or (isinstance(x, v.Foreign) and x.name == "callable") for x in results
        )
    values = case.new.types.of(member.scope, member.term)
    return not values or not all(isinstance(x, v.Constant | v.Many | v.Mapping) and x != v.NOTHING for x in values)


def _keys(member: Member) -> set[str | None]:
    dicts = (term for term in t.alternatives(member.term) if isinstance(term, t.DictOf))
    return {t.text_of(key) for term in dicts for key, _ in term.entries}
