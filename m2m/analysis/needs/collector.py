"""Following a value through the upstream's code, and noting what that code reads on it and how it calls it."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from m2m.analysis.callers import allows_old_callees, callers, is_replaced
from m2m.analysis.needs.paths import ContainerStep, Path, leads_to, origins, positions_in
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import bind_arguments, callees
from m2m.semantic.inference.context import whole_word
from m2m.semantic.inference.signatures import of_function
from m2m.semantic.inference.values import Class, Func, Member
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Module
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import (
    CallSite,
    FunctionSite,
    ItemStoreSite,
    ReadSite,
    ReturnSite,
    Site,
    StoreSite,
    is_receiver,
)

MAX_HOPS = 3
CALLED = ""
"""The key, among the names of attributes, for calling the value itself."""
_MAX_MODULES = 6
_ADDERS = frozenset({"append", "appendleft", "add", "insert"})

Test = Callable[[t.Term], bool]


@dataclass
class Need:
    """One attribute that the upstream reads on a value, and the calls that it makes to it."""

    reader: Func
    conditional: bool
    """Whether it is read only on some paths."""
    shared: bool
    """Whether the value was picked from among others, so that the code may be meant for another one."""
    calls: list[tuple[Func, t.Call]] = field(default_factory=list)
    wrapped: bool = False
    """Whether a call may go to a wrapper that the upstream put around the value."""


Needs = dict[str, Need]
"""By the attribute's name, or `CALLED`."""


@dataclass(frozen=True)
class Trail:
    """How a value got to the code that is being read."""

    hops: int = MAX_HOPS
    conditional: bool = False
    shared: bool = False
    stored: bool = False
    """Whether it came out of a container, so that a function which returns it is a look-up."""

    def onward(self, conditional: bool = False, shared: bool = False, stored: bool = False) -> "Trail":
        return Trail(self.hops - 1, conditional, self.shared or shared, stored)


@dataclass
class Collector:
    """Follows a value into the calls that pass it on, and the fields and registries that keep it."""

    view: View
    host: Class | None = None
    """The class of the object whose method was given the value."""
    found: Needs = field(default_factory=dict)
    marks: list[tuple[Func, str]] = field(default_factory=list)
    """The attributes that the upstream sets on the value, each with the function that does."""
    _seen: set[Hashable] = field(default_factory=set)

    def parameter(self, func: Func, name: str, trail: Trail) -> None:
        """Follow the argument of a parameter."""
        nested = None if func.function.text else func.function

        def is_it(term: t.Term) -> bool:
            return isinstance(term, t.Argument) and term.name == name and term.first_of is nested

        if self._is_new(func, name, trail):
            self.scan(func, is_it, trail)

    def attribute(self, cls: Class, name: str, path: Path, trail: Trail) -> None:
        """Follow what an attribute of `self` holds at `path`, through the methods of a class."""

        def is_it(term: t.Term) -> bool:
            return isinstance(term, t.Attribute) and term.name == name and _is_own_object(term.base)

        if self.host and cls in self.view.classes.mro(self.host).classes:
            cls = self.host
        for base in self.view.classes.mro(cls).upstream if self._is_new(cls, name, path, trail) else ():
            for func in (Func(base.scope, each) for each in base.definition.methods if f".{name}" in each.text):
                if not is_replaced(self.view, cls, func):
                    self.scan(func, is_it, trail, path)

    def variable(self, home: Module, name: str, path: Path, trail: Trail) -> None:
        """Follow what a module's variable holds at `path`, there and in the nearest modules that use it."""
        if not self._is_new(home, name, path, trail):
            return
        users = self.view.context.nearest_matching(self.view.files, name, whole_word(name), home.path)
        for module in map(self.view.upstream_module, islice(users, _MAX_MODULES)):

            def is_it(term: t.Term, module: Module = module) -> bool:
                if t.leaf(term) != name or not isinstance(term, t.Global | t.Imported | t.Attribute):
                    return False
                bound = self.view.types.binding(module.scope, term)
                return isinstance(bound, Member) and home in (bound.module, self.view.names.origin(bound).module)

            for function in (each for each in module.outline.functions if name in each.text):
                self.scan(Func(module.scope, function), is_it, trail, path)

    def result(self, func: Func, call: t.Call, trail: Trail) -> None:
        """Follow the result of one call in a function."""
        self.scan(func, lambda term: term is call or (isinstance(term, t.Awaited) and term.base is call), trail)

    def scan(self, func: Func, is_root: Test, trail: Trail, path: Path = ()) -> None:
        """Note what a function needs from the value, which is at `path` in each term that passes `is_root`."""

        def holds(term: t.Term) -> bool:
            # Code behind `isinstance` is written for that class, and not for a stand-in.
            return not isinstance(term, t.Narrowed) and any(
                is_root(root) and leads_to(path, read) for root, read in origins(term)
            )

        for site, nested in _with_nested(func.sites):
            conditional = trail.conditional or nested or site.guard is not None
            if isinstance(site, ReadSite):
                base, name = site.term.base, site.term.name
                if holds(base) and not _is_optional(func, site) and all(name != mark for _, mark in self.marks):
                    self._add(name, func, conditional or _may_be_wrapped(base, holds), trail)
            elif isinstance(site, CallSite):
                self._called(func, site, holds, conditional, trail)
                if trail.hops:
                    self._passed_on(func, site.term, holds, trail, conditional)
            elif isinstance(site, StoreSite) and holds(site.base):
                self.marks.append((func, site.name))
            elif trail.hops:
                self._kept(func, site, holds, trail)

    def _called(self, func: Func, site: CallSite, holds: Test, conditional: bool, trail: Trail) -> None:
        call, callee = site.term, site.term.callee
        if allows_old_callees(site):
            return
        if holds(callee):
            need = self._add(CALLED, func, conditional, trail)
            need.calls.append((func, call))
            need.wrapped |= _may_be_wrapped(callee, holds)
        elif isinstance(callee, t.Attribute) and callee.name in self.found and holds(callee.base):
            self.found[callee.name].calls.append((func, call))
        elif t.leaf(callee) == "setattr" and len(call.args) == 3 and holds(call.args[0]):
            self.marks.append((func, t.leaf(call.args[1])))

    def _passed_on(self, func: Func, call: t.Call, holds: Test, trail: Trail, conditional: bool) -> None:
        if isinstance(call.callee, t.Attribute) and call.callee.name in _ADDERS and call.args:
            for inner in positions_in(call.args[-1], holds):
                self._stored(func, call.callee.base, (ContainerStep.ITEM, *inner), trail)
        places: list[tuple[int | str | None, t.Term]] = [*enumerate(call.args), *call.keywords]
        for key in (key for key, term in places if key is not None and holds(term)):
            for signature in callees(self.view, func.inner, call.callee):
                parameter = bind_arguments(signature, arguments_of(self.view, func.inner, call)).landed.get(key)
                if signature.func and signature.module.upstream and parameter and not parameter.is_rest:
                    self.parameter(signature.func, parameter.name, trail.onward(conditional))

    def _kept(self, func: Func, site: Site, holds: Test, trail: Trail) -> None:
        if isinstance(site, StoreSite | ItemStoreSite):
            target = site.target if isinstance(site, ItemStoreSite) else t.Attribute(site.base, site.name)
            for inner in positions_in(site.value, holds):
                self._stored(func, target, inner, trail)
        elif isinstance(site, ReturnSite) and trail.stored and not site.yields and holds(site.term):
            target_signature = of_function(func, bound=func.owner is not None)
            for caller in callers(self.view, func.name, target_signature, func.owner):
                if caller.certain:
                    self.result(caller.func, caller.site.term, trail.onward(conditional=True, shared=True))

    def _stored(self, func: Func, target: t.Term, inner: Path, trail: Trail) -> None:
        """Follow a value that is put at `inner` within `target`."""
        owner = _owner(func)
        for root, path in origins(target, inner):
            onward = trail.onward(shared=ContainerStep.KEY in path, stored=ContainerStep.KEY in path)
            if isinstance(root, t.Attribute) and owner and _is_own_object(root.base):
                self.attribute(owner, root.name, path, onward)
            elif isinstance(root, t.Global) and path and root.name in func.module.outline.names:
                self.variable(func.module, root.name, path, onward)

    def _add(self, name: str, func: Func, conditional: bool, trail: Trail) -> Need:
        need = self.found.setdefault(name, Need(func, conditional, trail.shared))
        if need.conditional and not conditional:
            need.reader, need.conditional = func, False
        need.shared |= trail.shared
        return need

    def _is_new(self, *key: Hashable) -> bool:
        known = key in self._seen
        self._seen.add(key)
        return not known


def _with_nested(sites: list[Site], nested: bool = False) -> Iterator[tuple[Site, bool]]:
    for site in sites:
        if isinstance(site, FunctionSite):
            yield from _with_nested(site.function.sites, True)
        else:
            yield site, nested


def _owner(func: Func) -> Class | None:
    """The class of a method, or of the method around a nested function."""
    outer = func.scope.function
    return func.owner or (Class(func.module.scope, outer.owner) if outer and outer.owner else None)


def _is_own_object(term: t.Term) -> bool:
    """Whether a term is `self` or `cls`, or the class of `self`."""
    match term:
        case t.Attribute(base, "__class__") | t.Call(t.Global("type"), (base,)):
            return is_receiver(base)
    return is_receiver(term)


def _may_be_wrapped(term: t.Term, holds: Test) -> bool:
    """Whether a term is the value on one path, and on another something that was built around it."""
    sides = ((term.then, term.otherwise), (term.otherwise, term.then)) if isinstance(term, t.When) else ()
    # Where only one class is converted, as in `if isinstance(file, str): file = open(file)`, a stand-in is not.
    built = (made for kept, made in sides if not isinstance(kept, t.Narrowed) or kept.holds)
    given = (each for made in built if isinstance(made, t.Call) for each in (*made.args, *dict(made.keywords).values()))
    return any(holds(option) for each in given for option in t.alternatives(each))


def _is_optional(func: Func, site: ReadSite) -> bool:
    """Whether the function allows for the attribute's absence, or sets it itself."""
    text, name = func.function.bare_code, site.term.name
    if "hasattr(" in text and (f'"{name}"' in text or f"'{name}'" in text):
        return True
    if site.guard and any("AttributeError" in link.catches for link in site.guard.chain()):
        return True
    stores = (other for other in func.sites if isinstance(other, StoreSite) and other.line < site.line)
    return any(store.name == name and store.base is site.term.base for store in stores)
