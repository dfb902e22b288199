"""The method resolution order across both repositories, and the members that a class or its instances have."""

from __future__ import annotations

import re
from collections.abc import Iterator

from m2m.semantic.frameworks import ATTRIBUTE_SETTERS, FRAMEWORKS, PLAIN_BASES
from m2m.semantic.inference import served_by_classes, standard_bases
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Absent, Class, External, Func, Lookup, Member, Mro
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import (
    CallSite,
    ClassDef,
    Function,
    Passing,
    SelfStore,
    Site,
    find_self_stores,
    is_receiver,
)

# The standard library's bases that add no attribute worth knowing about.
_PLAIN_BASES = frozenset({"object", "ABC", "Generic", "Protocol", "Enum", "IntEnum", "StrEnum", "Flag"})
_MAX_HOSTS = 4
_MIXIN_DEPTH = 2
_CYCLIC = Mro((), externals=frozenset("?"), opaque=frozenset("?"))


class Classes:
    """Finds the bases and the members of classes."""

    def __init__(self, view: ViewProtocol) -> None:
        self.view = view
        self.memo = view.memo

    @remembered(_CYCLIC)
    def mro(self, cls: Class) -> Mro:
        """A class's method resolution order."""
        parents = [self._base(cls, term) for term in cls.definition.bases]
        orders = [list(parent.classes) for parent in parents if parent.classes]
        orders += [[order[0] for order in orders]] if len(orders) > 1 else []
        return Mro(
            (cls, *(base for base in _linearize(orders) if base != cls)),
            frozenset(name for parent in parents for name in parent.external_names),
            frozenset(name for parent in parents for name in parent.externals),
            frozenset(name for parent in parents for name in parent.opaque),
        )

    def _base(self, cls: Class, term: t.Term) -> Mro:
        """The MRO that one entry of a class statement contributes."""
        values = self.view.types.of(cls.scope, term.base if isinstance(term, t.Index) else term)
        if base := next((value for value in values if isinstance(value, Class)), None):
            return self.mro(base)
        names = [value.name for value in values if isinstance(value, External)]
        last = frozenset({names[0].rpartition(".")[2] if names else "?"})
        opaque = last - _PLAIN_BASES if PLAIN_BASES.isdisjoint(names) else frozenset()
        return Mro((), frozenset(names), last, opaque)

    def derives(self, cls: Class, symbol: str) -> bool:
        """Whether a class is, or inherits from, the class with this dotted name."""
        return any(base.symbol == symbol for base in self.mro(cls).classes)

    @remembered(Absent.UNKNOWN)
    def lookup(self, cls: Class, name: str, after: Class | None) -> Lookup:
        """The first definition of a name, before any monkey patch. `after` starts the search as `super` does."""
        if found := next(self.members(cls, name, after), None):
            return found
        mro = self.mro(cls)
        if standard_bases.inherits(mro, name):
            return Absent.UNKNOWN
        return Absent.UNKNOWN if "?" in mro.externals else served_by_classes.on_instance(self.view, cls, name)

    @remembered(Absent.UNKNOWN)
    def lookup_on_class(self, cls: Class, name: str) -> Lookup:
        """`lookup` for the class itself, which has nothing that only its instances serve."""
        found, mro = self.lookup(cls, name, None), self.mro(cls)
        if isinstance(found, Member) or "?" in mro.externals or standard_bases.inherits(mro, name):
            return found
        if hasattr(type, name):
            return Absent.UNKNOWN
        return served_by_classes.on_class(self.view, cls, name)

    def members(self, cls: Class, name: str, after: Class | None = None) -> Iterator[Member]:
        """Each place where a class or a base binds a name, in MRO order."""
        for base in self.mro(cls).after(after):
            if name in base.definition.members or name in _setters(base):
                yield from own_members(base, name)

    def method(self, cls: Class, name: str, after: Class | None = None) -> Func | None:
        """The function that a class body binds to a name, unbound."""
        home = next((base for base in self.mro(cls).after(after) if name in base.definition.members), None)
        return self.function_of(next(own_members(home, name))) if home else None

    @remembered(None)
    def call_of(self, cls: Class) -> Func | None:
        """The method that calling an instance runs, past a `__call__` that only hands its arguments on."""
        if call := self.method(cls, "__call__"):
            call = self._delegate(cls, call) or call
        else:
            call = next(filter(None, (each.called_method(self.view, cls) for each in FRAMEWORKS)), None)
        return call and Func(call.scope, call.function, cls)

    def _delegate(self, cls: Class, func: Func) -> Func | None:
        """The one method that `def f(self, *args)` calls as `self.method(*args)`."""
        if not func.function.may_forward or Passing.REST not in (p.passing for p in func.header.parameters[1:2]):
            return None
        methods = set()
        for site in func.sites:
            match site:
                case CallSite(term=t.Call(t.Attribute(base, name), (t.Starred(), *_))) if is_receiver(base):
                    methods.add(self.method(cls, name))
        methods.discard(None)
        return methods.pop() if len(methods) == 1 else None

    @remembered(())
    def mixed_into(self, cls: Class) -> tuple[Class, ...]:
        """The first few classes that combine a downstream mixin with an upstream base, each with another one."""
        if cls.module.upstream or cls.scope.function or self.mro(cls).upstream:
            return ()
        hosts: dict[Class, Class] = {}
        for other in self._subclasses(cls, _MIXIN_DEPTH):
            if upstream := self.mro(other).upstream:
                hosts.setdefault(upstream[0], other)
        return tuple(hosts.values())[:_MAX_HOSTS]

    def _subclasses(self, cls: Class, depth: int) -> Iterator[Class]:
        """The downstream classes that name this one as a base, and those that so name the mixins among them."""
        for module in self.view.users_of(cls.module, cls.name):
            if module is not cls.module and not re.search(rf"class \w+\([^)]*\b{cls.name}\b".encode(), module.data):
                continue
            for other in (Class(module.scope, each) for each in module.outline.classes if _names_base(each, cls.name)):
                if other != cls and cls in self.mro(other).classes:
                    yield other
                    if depth and not self.mro(other).upstream:
                        yield from self._subclasses(other, depth - 1)

    def rewrites_body(self, cls: Class) -> bool:
        """Whether a metaclass, or a base that m2m cannot read, may replace what the class body assigns."""
        mro = self.mro(cls)
        has_metaclass = any("metaclass" in base.definition.keywords for base in mro.classes)
        return has_metaclass or not mro.externals <= {"object", "ABC", "Generic", "Protocol"}

    def function_of(self, member: Member) -> Func | None:
        """The function that a member holds, if it holds one."""
        values = self.view.types.of(member.scope, member.term)
        return next((value for value in reversed(values) if isinstance(value, Func)), None)


def _names_base(definition: ClassDef, name: str) -> bool:
    return any(t.leaf(base.base if isinstance(base, t.Index) else base) == name for base in definition.bases)


def own_members(cls: Class, name: str) -> Iterator[Member]:
    """Each place where this very class binds a name: in its body, then in its methods."""
    definition = cls.definition
    if name in definition.members:
        yield Member(cls.scope, name, definition.members[name], cls.scope.line(definition.lines[name]), cls)
    yield from fields(cls, name)


def fields(cls: Class, name: str) -> Iterator[Member]:
    """The places where a class's own methods set `self.name`, the constructor's first."""
    for method in _setters(cls).get(name, ()):
        scope = cls.scope.enter(method)
        stores = method.self_stores.get(name, ()) if scope.sites(method) else ()
        for store in filter(_sets_attribute, stores):
            yield Member(scope, name, store.value, scope.line(store.site.line), cls, on_instance=True)


@remembered(None)
def declaring(view: ViewProtocol, cls: Class, name: str, after: Class | None) -> Class | None:
    """The first class in the MRO that seems to define a name. It is quicker than `lookup`, as it parses no method."""
    bases = view.classes.mro(cls).after(after)
    return next((base for base in bases if name in base.definition.members or name in _setters(base)), None)


def field_names(cls: Class) -> set[str]:
    """Every name that `fields` may find, and a few more."""
    return set(_setters(cls))


def stores_on_self(sites: list[Site]) -> Iterator[tuple[str, Site, t.Term]]:
    """The name, site and value of each attribute that a method's body sets on `self`."""
    return ((name, store.site, store.value) for name, store in find_self_stores(sites) if _sets_attribute(store))


def _sets_attribute(store: SelfStore) -> bool:
    return not store.through or store.through in ATTRIBUTE_SETTERS


def _setters(cls: Class) -> dict[str, list[Function]]:
    return cls.definition.setters(ATTRIBUTE_SETTERS)


def _linearize(orders: list[list[Class]]) -> list[Class]:
    """Merge the bases' MROs and their list by Python's C3 rule. Where no order fits, the first base wins."""
    if len(orders) == 1:
        return orders[0]
    merged = []
    while orders:
        heads = (order[0] for order in orders if not any(order[0] in other[1:] for other in orders))
        merged.append(head := next(heads, orders[0][0]))
        orders = [rest for order in orders if (rest := [cls for cls in order if cls != head])]
    return merged
