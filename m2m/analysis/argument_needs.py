"""What an upstream function needs from one of its arguments."""

from collections.abc import Callable
from dataclasses import dataclass, field

from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import bind_arguments, callees
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.inference.values import Class, Func
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, FunctionSite, ReadSite, Site, StoreSite, is_receiver

_MAX_HOPS = 2


@dataclass
class ArgumentNeed:
    """One attribute that the upstream reads on an argument, and the calls that it makes to it."""

    reader: Func
    conditional: bool
    """Whether it is read only on some paths."""
    calls: list[tuple[Func, t.Call]] = field(default_factory=list)


@remembered({})
def needs(view: View, signature: Signature, parameter: str) -> dict[str, ArgumentNeed]:
    """What a function needs from a parameter, by attribute name. The empty name is for calling the argument."""
    found: dict[str, ArgumentNeed] = {}
    for func in _implementations(view, signature.func) if signature.func else ():
        _Collector(view, found).parameter(func, parameter, _MAX_HOPS, conditional=False)
    return found


def _implementations(view: View, func: Func) -> list[Func]:
    """The function itself or, for an abstract method, its overrides in the same module."""
    owner = func.owner
    if owner is None or "abstractmethod" not in func.function.decorator_names:
        return [func]
    classes = (Class(func.module.scope, definition) for definition in func.module.outline.classes)
    heirs = (cls for cls in classes if func.name in cls.definition.members and view.classes.derives(cls, owner.symbol))
    return [method for cls in heirs if (method := view.classes.method(cls, func.name))]


@dataclass
class _Collector:
    """Follows an argument through a function, into the fields that keep it and the calls that pass it on."""

    view: View
    found: dict[str, ArgumentNeed]

    def parameter(self, func: Func, name: str, hops: int, conditional: bool) -> None:
        self._scan(func, func.sites, lambda term: isinstance(term, t.Argument) and term.name == name, hops, conditional)

    def _field(self, cls: Class, name: str, in_list: bool = False) -> None:
        def is_field(term: t.Term) -> bool:
            if in_list and not isinstance(term, t.Item):
                return False
            term = term.base if in_list and isinstance(term, t.Item) else term
            return isinstance(term, t.Attribute) and term.name == name and is_receiver(term.base)

        for base in self.view.classes.mro(cls).classes:
            for method in (method for method in base.definition.methods if f".{name}" in method.text):
                func = Func(base.scope, method)
                self._scan(func, func.sites, is_field, 0, False)

    def _scan(self, func: Func, sites: list[Site], is_it: Callable[[t.Term], bool], hops: int, maybe: bool) -> None:
        def holds(term: t.Term) -> bool:
            options = term.operands if isinstance(term, t.Operation) and term.operator == "Or" else (term,)
            return not isinstance(term, t.Narrowed) and any(is_it(o) for x in options for o in t.alternatives(x))

        for site in sites:
            conditional = maybe or _is_conditional(site)
            if isinstance(site, ReadSite) and holds(site.term.base) and not _is_optional(func, site):
                self._add(site.term.name, func, conditional)
            elif isinstance(site, CallSite):
                self._call(func, site.term, holds, hops, conditional)
            elif isinstance(site, StoreSite) and hops and is_receiver(site.base) and holds(site.value) and func.owner:
                self._field(func.owner, site.name)
            elif isinstance(site, FunctionSite):
                self._scan(func, site.function.sites, is_it, hops, True)

    def _call(self, func: Func, call: t.Call, holds: Callable[[t.Term], bool], hops: int, conditional: bool) -> None:
        callee = call.callee
        if holds(callee):
            self._add("", func, conditional).calls.append((func, call))
        elif isinstance(callee, t.Attribute) and holds(callee.base) and callee.name in self.found:
            self.found[callee.name].calls.append((func, call))
        match call:
            case t.Call(t.Attribute(t.Attribute(base, name), "append" | "add"), (item,)) if hops and func.owner:
                if is_receiver(base) and holds(item):
                    self._field(func.owner, name, in_list=True)
        places: list[tuple[int | str | None, t.Term]] = [*enumerate(call.args), *call.keywords]
        for key in (key for key, term in places if hops and key is not None and holds(term)):
            for signature in callees(self.view, func.inner, callee):
                parameter = bind_arguments(signature, arguments_of(self.view, func.inner, call)).landed.get(key)
                if signature.func and parameter and not parameter.is_rest:
                    self.parameter(signature.func, parameter.name, hops - 1, conditional)

    def _add(self, name: str, func: Func, conditional: bool) -> ArgumentNeed:
        need = self.found.setdefault(name, ArgumentNeed(func, conditional))
        if need.conditional and not conditional:
            need.reader, need.conditional = func, False
        return need


def _is_conditional(site: Site) -> bool:
    return site.guard is not None


def _is_optional(func: Func, site: ReadSite) -> bool:
    """Whether the function allows for the attribute's absence, or sets it itself."""
    text, name = func.function.bare_code, site.term.name
    if "hasattr(" in text and (f'"{name}"' in text or f"'{name}'" in text):
        return True
    if site.guard and any("AttributeError" in link.catches for link in site.guard.chain()):
        return True
    stores = (other for other in func.sites if isinstance(other, StoreSite) and other.line < site.line)
    return any(store.name == name and store.base is site.term.base for store in stores)
