"""Listing the contract changes of one upstream module."""

import re
from collections.abc import Iterator

import msgspec

from m2m.analysis.changes import wording
from m2m.analysis.changes.losses import Loss
from m2m.analysis.changes.parameters import SignatureChange, outline
from m2m.analysis.changes.proofs import source_of
from m2m.analysis.changes.shapes import reshaping_between
from m2m.analysis.changes.successors import Successors, counterpart, definitions
from m2m.model.changes import Kind
from m2m.semantic.inference import records, signatures
from m2m.semantic.inference.classes import field_names, fields
from m2m.semantic.inference.values import Absent, Class, Func, Lookup, Member
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Module
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.blocks import header_of
from m2m.semantic.syntax.code import ClassDef, Function

_EXIT = re.compile(r"^\s*(?:return|yield)\b(?:[^\n]*\(\n[^)]*|.*)", re.MULTILINE)


class Difference(msgspec.Struct, frozen=True):
    """One way in which a symbol differs between two views."""

    kind: Kind
    detail: str
    successor: str | None = None


def symbols(module: Module, later: Module | None) -> Iterator[Member]:
    """The definitions of a module that may differ in its later version. The members of a lost class are left out."""
    kept = {cls.qualname: cls for cls in later.outline.classes} if later else {}
    texts = {(function.qualname, function.text) for function in later.outline.functions} if later else set()
    same = {function.qualname for function in module.outline.functions if (function.qualname, function.text) in texts}
    yield from (member for member in definitions(module) if not member.name.startswith("__"))
    for definition in module.outline.classes:
        if after := kept.get(definition.qualname):
            yield from _members(Class(module.scope, definition), after, same)


def differences(old: View, new: View, member: Member, successors: Successors) -> Iterator[Difference]:
    """How a symbol of the old view differs in the new one."""
    now = find(new, member)
    if now is Absent.MISSING or (isinstance(now, Member) and not member.owner and _is_elsewhere(new, now)):
        fate = successors.fate(member)
        yield Difference(fate.kind, Loss.of_definition(member, fate).clause(), fate.symbol)
    if not isinstance(now, Member):
        return
    now = now if member.owner else new.names.origin(now)
    before, after = member.definition, now.definition
    if isinstance(before, Function) and isinstance(after, Function):
        yield from _of_functions(old, Func(member.scope, before), new, Func(now.scope, after))
    elif isinstance(before, ClassDef) and isinstance(after, ClassDef) and source_of(member) != source_of(now):
        yield from _of_classes(old, Class(member.scope, before), new, Class(now.scope, after))
    elif (made := _made_by_a_call(old, member)) and (made_now := _made_by_a_call(new, now)):
        yield from _of_classes(old, made, new, made_now)


def find(view: View, member: Member) -> Lookup:
    """The same name in another view."""
    if member.owner is None:
        return view.names.lookup(member.module.name, member.name)
    cls = counterpart(view, member.owner)
    return view.classes.lookup(cls, member.name, None) if cls else Absent.UNKNOWN


def _made_by_a_call(view: View, member: Member) -> Class | None:
    """The class of an assignment such as `Point = namedtuple(...)`."""
    term = member.term
    if isinstance(term, t.Call) and term.args and t.text_of(term.args[0]) == member.name:
        return next((value for value in view.types.of(member.scope, term) if isinstance(value, Class)), None)
    return None


def _members(cls: Class, later: ClassDef, same: set[str]) -> Iterator[Member]:
    definition = cls.definition
    for name, term in definition.members.items():
        is_new_text = f"{definition.qualname}.{name}" not in same or _decorator_names(term) != _decorator_names(
            later.members.get(name)
        )
        if name not in later.members or (isinstance(term, t.Defined) and is_new_text):
            yield Member(cls.scope, name, term, definition.lines[name], cls)
    if any(method.qualname not in same for method in definition.methods):
        for name in sorted(field_names(cls) - field_names(Class(cls.scope, later)) - definition.members.keys()):
            yield from list(fields(cls, name))[:1]


def _decorator_names(term: t.Term | None) -> frozenset[str]:
    return frozenset(map(t.leaf, term.definition.decorators)) if isinstance(term, t.Defined) else frozenset()


def _is_elsewhere(view: View, member: Member) -> bool:
    return view.names.origin(member).module is not member.module


def _of_functions(old: View, before: Func, new: View, after: Func) -> Iterator[Difference]:
    title = after.function.qualname
    if before.function.is_property != after.function.is_property:
        yield Difference(Kind.RETURN, f"`{title}` became a {'property' if after.function.is_property else 'method'}")
    if before.function.text == after.function.text:
        return
    first, second = (signatures.of_method(f) if f.owner else signatures.of_function(f, False) for f in (before, after))
    if outline(first) != outline(second):
        yield Difference(Kind.SIGNATURE, SignatureChange.between(first, second).clause())
    if before.function.is_async != after.function.is_async:
        yield Difference(Kind.RETURN, f"`{title}` {'became' if after.function.is_async else 'is no longer'} async")
    elif _exits(before) != _exits(after) and (change := reshaping_between(old, before, new, after)):
        yield Difference(Kind.RETURN, change.clause(title))


def _exits(func: Func) -> list[str]:
    """The return annotation and the `return` and `yield` statements. While they stay, the shape is not inferred."""
    header = header_of(func.function.code)
    annotation = header.partition("->")[2]
    return (
        [annotation] if "[" in annotation or "None" in annotation else [annotation, *_EXIT.findall(func.function.code)]
    )


def _of_classes(old: View, before: Class, new: View, after: Class) -> Iterator[Difference]:
    if not (_has_fields(after) and records.record_of(old, before) and records.record_of(new, after)):
        return
    layouts = records.positional_layout(old, before), records.positional_layout(new, after)
    if layouts[0] and layouts[1] and layouts[0] != layouts[1]:
        yield Difference(Kind.LAYOUT, wording.layout_change(after.name, layouts[0], layouts[1]))
    first, second = signatures.constructor(old, before, None), signatures.constructor(new, after, None)
    if first and second and not second.func and outline(first) != outline(second):
        yield Difference(Kind.FIELD, SignatureChange.between(first, second).clause())


def _has_fields(cls: Class) -> bool:
    return any(not isinstance(term, t.Defined) for term in cls.definition.members.values())
