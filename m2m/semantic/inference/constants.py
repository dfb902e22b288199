"""The strings that constants hold: a list of names, the keys of a table, and the variable of a loop over either."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import product
from math import prod

from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Class, Instance, Member, ModuleValue, Ref
from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Function

Texts = frozenset[str] | None
"""Every string that is possible. None if there may be others."""

_SAME_ITEMS = frozenset({"list", "tuple", "set", "frozenset", "sorted", "reversed", "OrderedDict", "MappingProxyType"})
_MOST_COMBINATIONS = 1000


@remembered(None)
def texts_of(view: ViewProtocol, scope: Scope, term: t.Term) -> Texts:
    """The strings that an expression can be."""
    match term:
        case t.Literal(str(text)):
            return frozenset({text})
        case t.When() | t.Typed() | t.Narrowed():
            return _all(texts_of(view, scope, option) for option in t.alternatives(term))
        case t.Item(base):
            return texts_in(view, scope, base)
        case t.Index(t.Item(t.Call(t.Attribute(table, "items"), ())), t.Literal(0)):
            return texts_in(view, scope, table)
        case t.Index(t.Item(rows), t.Literal(int(position))):
            return _column(view, defined_as(view, Ref(scope, rows)), position)
        case t.Operation("Add" | "Join", operands):
            pieces = [texts for operand in operands if (texts := texts_of(view, scope, operand))]
            is_known = len(pieces) == len(operands) and prod(map(len, pieces)) <= _MOST_COMBINATIONS
            return frozenset(map("".join, product(*pieces))) if is_known else None
    found = _constant(view, scope, term)
    return texts_of(view, found.scope, found.term) if found else None


@remembered(None)
def texts_in(view: ViewProtocol, scope: Scope, term: t.Term) -> Texts:
    """The strings that a list, tuple or set holds, or that a dict has as its keys."""
    match term:
        case t.When() | t.Typed() | t.Narrowed():
            return _all(texts_in(view, scope, option) for option in t.alternatives(term))
        case t.ListOf(items) | t.TupleOf(items):
            return _all(
                texts_in(view, scope, item.value) if isinstance(item, t.Starred) else texts_of(view, scope, item)
                for item in items
            )
        case t.DictOf(entries):
            return _all(texts_of(view, scope, key) if key else texts_in(view, scope, value) for key, value in entries)
        case t.Operation("Add" | "BitOr", operands):
            return _all(texts_in(view, scope, operand) for operand in operands)
        case t.Call(t.Attribute(t.Literal(str(text)), "split"), (), ()):
            return frozenset(text.split())
        case t.Call(t.Attribute(table, "keys" | "copy"), ()):
            return texts_in(view, scope, table)
        case t.Call(callee, (source,), ()) if t.leaf(callee) in _SAME_ITEMS:
            return texts_in(view, scope, source)
    found = _constant(view, scope, term)
    # A shared container that starts out empty is there to be filled.
    return (texts_in(view, found.scope, found.term) or None) if found else None


def defined_as(view: ViewProtocol, ref: Ref) -> Ref:
    """The expression that a constant's name stands for. Any other reference is returned as it is."""
    seen = {ref}
    while True:
        found = _constant(view, ref.scope, ref.term)
        inner = Ref(ref.scope, ref.term.value) if isinstance(ref.term, t.Typed) else None
        following = Ref(found.scope, found.term) if found else inner
        if following is None or following in seen:
            return ref
        seen.add(ref := following)


def entry(view: ViewProtocol, table: Ref, key: str) -> Ref | None:
    """The value that a written-out dict has for a key, if that can be told."""
    table = defined_as(view, table)
    for written, value in reversed(table.term.entries) if isinstance(table.term, t.DictOf) else ():
        if t.text_of(written) == key:
            return Ref(table.scope, value)
        if written is None and key in (texts_in(view, table.scope, value) or ()):
            return entry(view, Ref(table.scope, value), key)
    return None


def _all(parts: Iterable[Texts]) -> Texts:
    found: set[str] = set()
    for texts in parts:
        if texts is None:
            return None
        found |= texts
    return frozenset(found)


def _column(view: ViewProtocol, rows: Ref, position: int) -> Texts:
    """The strings at one position of each row in a list of tuples."""
    if not isinstance(rows.term, t.ListOf | t.TupleOf):
        return None
    cells = (row.items[position:][:1] if isinstance(row, t.ListOf | t.TupleOf) else () for row in rows.term.items)
    return _all(texts_of(view, rows.scope, cell[0]) if cell else None for cell in cells)


def _constant(view: ViewProtocol, scope: Scope, term: t.Term) -> Member | None:
    """Where a name of a module or a class is bound, unless code is seen to change what it holds."""
    found = None
    if isinstance(term, t.Global | t.Imported):
        found = view.types.binding(scope, term)
    elif isinstance(term, t.Attribute):
        match view.types.of(scope, term.base):
            case (ModuleValue(),):
                found = view.types.binding(scope, term)
            case (Instance(cls) | (Class() as cls),):
                members = list(view.classes.members(cls, term.name))
                found = members[0] if members and not any(member.on_instance for member in members) else None
    if not isinstance(found, Member) or not found.name or isinstance(found.definition, Function):
        return None
    return None if _is_changed(view, found.module, found.name) else found


@remembered(True)
def _is_changed(view: ViewProtocol, module: Module, name: str) -> bool:
    """Whether a module adds to a container in a way that its summary does not follow, as from inside a function."""
    word = re.escape(name)
    anywhere = rf"\b{word}\.(add|extend|insert)\(|\bglobal .*\b{word}\b"
    indented = rf"^[ \t].*\b{word}(\[.*\] *=[^=]|\.(update|append|setdefault)\()"
    lines = (line for line in module.bare_code.split("\n") if name in line)
    return any(re.search(f"{anywhere}|{indented}", line) for line in lines)
