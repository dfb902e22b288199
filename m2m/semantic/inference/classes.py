"""The method resolution order across both repositories, and the members that a class or its instances have."""

from __future__ import annotations

import builtins
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Absent, Class, External, Func, Lookup, Member
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, Function, FunctionSite, Site, StoreSite

if TYPE_CHECKING:
    from m2m.semantic.inference.view import View

# External bases that add no attribute worth knowing about.
_PLAIN_BASES = frozenset({"object", "ABC", "Generic", "Protocol", "Enum", "IntEnum", "StrEnum", "Flag", "NamedTuple"})
_REGISTERS = re.compile(r"register_\w+|add_module|__setattr__")
# A quick look at a method's text, to spare parsing those that assign nothing. The parse has the last word.
_ASSIGNED = (
    re.compile(r"\.(\w++)(?=[ \t]*+=[^=]|:[ \t]*+\S|(?>,\s*+[\w.*]++)*+,?\s*+[)\]]?\s?=\s)"),
    re.compile(r" as \w+\.(\w+)"),
    re.compile(r"setattr_*\(\s*(?:\w+,\s*)?[\"'](\w+)"),
    re.compile(r"\.(?:register_\w+|add_module)\(\s*[\"'](\w+)"),
)
_SETS_ANY_NAME = re.compile(r"setattr_*\(\s*self,\s*[^\s\"']|self\.__dict__(\.update\(|\s*=[^=])")


class Mro(msgspec.Struct, frozen=True):
    classes: tuple[Class, ...]
    externals: frozenset[str] = frozenset()
    """The last names of its bases outside both projects; `?` for one that could not be resolved."""

    @property
    def opaque(self) -> frozenset[str]:
        return self.externals - _PLAIN_BASES

    def after(self, cls: Class | None) -> tuple[Class, ...]:
        """Where `super()` in that class looks. With None, all of them."""
        return self.classes[self.classes.index(cls) + 1 :] if cls in self.classes else self.classes

    @property
    def upstream(self) -> list[Class]:
        return [cls for cls in self.classes if cls.module.upstream]


_CYCLIC = Mro((), frozenset("?"))


class Classes:
    def __init__(self, view: View) -> None:
        self.view = view
        self.memo = view.memo

    @remembered(_CYCLIC)
    def mro(self, cls: Class) -> Mro:
        parents: list[Mro] = []
        externals: set[str] = set()
        for term in cls.definition.bases:
            values = self.view.types.of(cls.scope, term.base if isinstance(term, t.Index) else term)
            if base := next((value for value in values if isinstance(value, Class)), None):
                parents.append(self.mro(base))
                externals |= parents[-1].externals
            else:
                named = (value.name.rpartition(".")[2] for value in values if isinstance(value, External))
                externals.add(next(named, "?"))
        orders = [list(parent.classes) for parent in parents if parent.classes]
        return Mro((cls, *(base for base in _linearize(orders) if base != cls)), frozenset(externals))

    def derives(self, cls: Class, symbol: str) -> bool:
        return any(base.symbol == symbol for base in self.mro(cls).classes)

    @remembered(Absent.UNKNOWN)
    def lookup(self, cls: Class, name: str, after: Class | None) -> Lookup:
        """The first definition of a name, before any monkey patch. `after` starts the search as `super` does."""
        if found := next(self.members(cls, name, after), None):
            return found
        mro = self.mro(cls)
        if any(hasattr(getattr(builtins, base, object), name) for base in ("object", *mro.externals)):
            return Absent.UNKNOWN
        return Absent.UNKNOWN if "?" in mro.externals or any(map(_is_open, mro.classes)) else Absent.MISSING

    def members(self, cls: Class, name: str, after: Class | None = None) -> Iterator[Member]:
        for base in self.mro(cls).after(after):
            if name in base.definition.members or name in _setters(base):
                yield from own_members(base, name)

    def method(self, cls: Class, name: str, after: Class | None = None) -> Func | None:
        """The function that a class body binds to a name, unbound."""
        home = next((base for base in self.mro(cls).after(after) if name in base.definition.members), None)
        return self.function_of(next(own_members(home, name))) if home else None

    @remembered(None)
    def call_of(self, cls: Class) -> Func | None:
        """What calling an instance runs. By convention, a neural network's module hands its calls to `forward`."""
        call = self.method(cls, "__call__")
        if "self.forward(*" in call.function.text if call else "Module" in self.mro(cls).externals:
            call = self.method(cls, "forward") or call
        return call and Func(call.scope, call.function, cls)

    @remembered(())
    def mixed_into(self, cls: Class) -> tuple[Class, ...]:
        """For a downstream class with no upstream base: the classes of its file that join it with one."""
        if cls.module.upstream or cls.scope.function or self.mro(cls).upstream:
            return ()
        others = (Class(cls.scope, each) for each in cls.module.outline.classes if len(each.bases) > 1)
        return tuple(other for other in others if cls in self.mro(other).classes and self.mro(other).upstream)

    def function_of(self, member: Member) -> Func | None:
        values = self.view.types.of(member.scope, member.term)
        return next((value for value in reversed(values) if isinstance(value, Func)), None)


def own_members(cls: Class, name: str) -> Iterator[Member]:
    definition = cls.definition
    if name in definition.members:
        yield Member(cls.scope, name, definition.members[name], cls.scope.line(definition.lines[name]), cls)
    yield from fields(cls, name)


def fields(cls: Class, name: str) -> Iterator[Member]:
    """The places where a class's own methods set `self.name`, the constructor's first."""
    for method in _setters(cls).get(name, ()):
        scope = cls.scope.enter(method)
        for site, value in _stores(scope, method).get(name, ()):
            yield Member(scope, name, value, scope.line(site.line), cls, on_instance=True)


@remembered(None)
def declaring(view: View, cls: Class, name: str, after: Class | None) -> Class | None:
    """The first class whose text seems to define a name. It parses no method."""
    bases = view.classes.mro(cls).after(after)
    return next((base for base in bases if name in base.definition.members or name in _setters(base)), None)


def field_names(cls: Class) -> set[str]:
    """Every name that `fields` may find, and a few more."""
    return set(_setters(cls))


def stores_on_self(sites: list[Site]) -> Iterator[tuple[str, Site, t.Term]]:
    for site in sites:
        if isinstance(site, StoreSite) and is_receiver(site.base):
            yield site.name, site, site.value
        elif isinstance(site, CallSite) and _REGISTERS.fullmatch(t.leaf(site.term)):
            if name := next(filter(None, map(t.text_of, site.term.args[:2])), None):
                yield name, site, t.OPAQUE
        elif isinstance(site, FunctionSite) and not site.function.owner:
            yield from stores_on_self(site.function.sites)


def is_receiver(term: t.Term) -> bool:
    term = term.base if isinstance(term, t.Narrowed) else term
    return isinstance(term, t.Argument) and term.is_first and (term.first_of is None or bool(term.first_of.owner))


@lru_cache(maxsize=16384)
def _stores(scope: Scope, method: Function) -> dict[str, list[tuple[Site, t.Term]]]:
    stores: dict[str, list[tuple[Site, t.Term]]] = {}
    for name, site, value in stores_on_self(scope.sites(method)):
        stores.setdefault(name, []).append((site, value))
    return stores


@lru_cache(maxsize=16384)
def _setters(cls: Class) -> dict[str, list[Function]]:
    setters: dict[str, list[Function]] = {}
    for method in sorted(cls.definition.methods, key=lambda method: method.name != "__init__"):
        if "staticmethod" not in method.marks:
            for name in _assigned(method.text) if method.text else {name for name, *_ in stores_on_self(method.sites)}:
                setters.setdefault(name, []).append(method)
    return setters


@lru_cache(maxsize=16384)
def _assigned(text: str) -> frozenset[str]:
    return frozenset(name for pattern in _ASSIGNED for name in pattern.findall(text))


@lru_cache(maxsize=4096)
def _is_open(cls: Class) -> bool:
    """Whether it has attributes that its source does not name."""
    definition = cls.definition
    return "__getattr__" in definition.members or any(_SETS_ANY_NAME.search(m.text) for m in definition.methods)


def _linearize(orders: list[list[Class]]) -> list[Class]:
    """C3, which takes the first head where no consistent order exists."""
    if len(orders) == 1:
        return orders[0]
    merged = []
    while orders:
        heads = (order[0] for order in orders if not any(order[0] in other[1:] for other in orders))
        merged.append(head := next(heads, orders[0][0]))
        orders = [rest for order in orders if (rest := [cls for cls in order if cls != head])]
    return merged
