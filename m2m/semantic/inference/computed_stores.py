"""Attributes that code sets by a computed name: through `setattr`, `globals()` or a `__dict__`."""

from __future__ import annotations

import re
from collections.abc import Iterator

import msgspec

from m2m.semantic.inference.constants import texts_in, texts_of
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Absent
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, FunctionSite, ItemStoreSite, Site, StoreSite

GLOBALS = t.Term()
"""The owner of what is stored through `globals()`."""


class ComputedStore(msgspec.Struct, frozen=True):
    """A statement that sets attributes of `owner` which the source does not name there."""

    scope: Scope
    owner: t.Term
    name: t.Term
    is_table: bool = False
    """Whether `name` is a dict of names and values."""

    def sets(self, view: ViewProtocol, name: str) -> t.Term | Absent:
        """An opaque term if it is seen to set this name, or else how sure it is that it does not."""
        names = (texts_in if self.is_table else texts_of)(view, self.scope, self.name)
        if names is not None:
            return t.OPAQUE if name in names else Absent.MISSING
        pieces = [t.text_of(piece) for piece in _pieces(self.name)]
        if self.is_table or not any(pieces):
            return Absent.UNLISTED
        pattern = "".join(".*" if piece is None else re.escape(piece) for piece in pieces)
        return Absent.UNKNOWN if re.fullmatch(pattern, name) else Absent.MISSING


def computed_stores(scope: Scope, sites: list[Site]) -> Iterator[ComputedStore]:
    """Those among some sites, and in the functions that are nested in them."""
    for site in sites:
        match site:
            case CallSite(term=t.Call(t.Attribute(owner, "__setattr__"), (name, _))):
                yield ComputedStore(scope, owner.args[-1] if isinstance(owner, t.Call) and owner.args else owner, name)
            case CallSite(term=t.Call(callee, (owner, name, _))) if t.leaf(callee) in ("setattr", "__setattr__"):
                yield ComputedStore(scope, owner, name)
            case ItemStoreSite(target=t.Index(table, name)) if owner_of_table := _owner_of(table):
                yield ComputedStore(scope, owner_of_table, name)
            case CallSite(term=t.Call(t.Attribute(table, "setdefault"), (name, _))) if holder := _owner_of(table):
                yield ComputedStore(scope, holder, name)
            case CallSite(term=t.Call(t.Attribute(table, "update"), args, keywords)) if holder := _owner_of(table):
                named = ((None if key is None else t.Literal(key), value) for key, value in keywords)
                yield ComputedStore(scope, holder, t.DictOf((*((None, arg) for arg in args), *named)), is_table=True)
            case StoreSite(base=owner, name="__dict__", value=table):
                yield ComputedStore(scope, owner, table, is_table=True)
            case FunctionSite(function=nested) if not nested.owner and not nested.text:
                yield from computed_stores(scope, nested.sites)


def _owner_of(table: t.Term) -> t.Term | None:
    """The object whose attributes a dict holds."""
    match table:
        case t.Call(t.Global("globals" | "vars"), ()):
            return GLOBALS
        case t.Attribute(owner, "__dict__") | t.Call(t.Global("vars"), (owner,)):
            return owner
    return None


def _pieces(term: t.Term) -> list[t.Term]:
    if isinstance(term, t.Operation) and term.operator in ("Add", "Join"):
        return [piece for operand in term.operands for piece in _pieces(operand)]
    return [term]
