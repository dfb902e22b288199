"""The names that a module serves at run time: by `__getattr__`, by writing its globals, or as a lazy module."""

from __future__ import annotations

import re
from collections.abc import Iterator

from m2m.semantic.inference import getattr_hooks
from m2m.semantic.inference.computed_stores import GLOBALS, ComputedStore, computed_stores
from m2m.semantic.inference.getattr_hooks import Answer, strongest
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Absent, Func, Lookup, Member, ModuleValue, Values
from m2m.semantic.modules import Module
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ImportSite, ItemStoreSite, StoreSite

_WAYS_IN = ("globals()", "sys.modules[", "vars()")
_WRITES_GLOBALS = re.compile(r"globals\(\)\s*(?:\[.*\]\s*=[^=]|\.update|\.setdefault)")


def lookup(view: ViewProtocol, module: Module, name: str) -> Lookup:
    """Look for a name that the top of a module does not bind."""
    found = answer(view, module, name)
    if found is Absent.UNLISTED:
        return Absent.MISSING if _was_dropped(view, module, name) else Absent.UNKNOWN
    if isinstance(found, Absent):
        return found
    if hook := _hook(module):
        return Member(hook.inner, name, found, hook.function.line)
    return Member(module.scope, name, found, 1)


def answer(view: ViewProtocol, module: Module, name: str) -> Answer:
    """What all of a module's ways to serve a name give for it."""
    return strongest(_answers(view, module, name))


def enabled_by_import(view: ViewProtocol, owner: ModuleValue, name: str, reader: Module) -> Values:
    """What a module that the reader imports sets on another, as a switch for an experimental feature does."""
    for module in () if reader.upstream else _sources(view, reader):
        for site in module.outline.sites if module.upstream and name.encode() in module.data else ():
            if isinstance(site, StoreSite) and site.name == name and owner in view.types.of(module.scope, site.base):
                return view.types.of(module.scope, site.value)
    return ()


def _answers(view: ViewProtocol, module: Module, name: str) -> Iterator[Answer]:
    if hook := _hook(module):
        found = getattr_hooks.ask(view, hook, name)
        yield t.OPAQUE if found in (Absent.UNKNOWN, Absent.UNLISTED) and _quotes(module, name) else found
    elif "__getattr__" in module.outline.names:
        yield _lazily(view, module, name)
    if b"global " in module.data and re.search(rf"^\s+global .*\b{re.escape(name)}\b", module.bare_code, re.M):
        yield Absent.UNKNOWN
    if b"exec(" in module.data and re.search(r"^exec\(", module.bare_code, re.M):
        yield Absent.UNKNOWN
    if any(way.encode() in module.data for way in _WAYS_IN):
        yield from (store.sets(view, name) for store in _stores(view, module))
        yield from (_through(view, module, other, name) for other in _replacements(module))


def _hook(module: Module) -> Func | None:
    """The module's `__getattr__`, if it is a function of its own, and not one that a call makes."""
    if "__getattr__" not in module.outline.names:
        return None
    hooks = [function for function in module.outline.functions if function.qualname == "__getattr__"]
    return Func(module.scope, hooks[-1]) if hooks else None


@remembered(())
def _stores(view: ViewProtocol, module: Module) -> tuple[ComputedStore, ...]:
    """Where a module sets its own names. What its `__getattr__` stores, it also returns."""
    found = list(computed_stores(module.scope, module.outline.sites))
    cached = 0
    for function in module.outline.functions:
        if function.qualname == "__getattr__":
            cached += len(_WRITES_GLOBALS.findall(function.bare_code))
        elif any(way in function.text for way in _WAYS_IN) or "setattr" in function.text:
            found += computed_stores(module.scope.enter(function), module.scope.sites(function))
    own = [store for store in found if store.owner is GLOBALS or _is_own_entry(store.owner, module)]
    # A store whose value is not modelled leaves no site.
    if sum(store.owner is GLOBALS for store in own) + cached < len(_WRITES_GLOBALS.findall(module.bare_code)):
        own.append(ComputedStore(module.scope, GLOBALS, t.OPAQUE))
    return tuple(own)


def _is_own_entry(term: t.Term, module: Module) -> bool:
    """Whether a term is `sys.modules[__name__]`, or a global that holds it."""
    match module.outline.names.get(term.name) if isinstance(term, t.Global) else term:
        case t.Index(table, t.Global("__name__")):
            return t.leaf(table) == "modules"
    return False


def _replacements(module: Module) -> Iterator[t.Term]:
    """What a module puts in its own place in `sys.modules`, or makes its class."""
    for site in module.outline.sites:
        if isinstance(site, ItemStoreSite) and _is_own_entry(site.target, module):
            yield site.value
        elif isinstance(site, StoreSite) and _is_own_entry(site.base, module):
            yield t.OPAQUE if site.name == "__class__" else t.DictOf(((t.Literal(site.name), site.value),))
        elif isinstance(site, CallSite) and any(_is_own_entry(arg, module) for arg in site.term.args):
            if t.leaf(site.term) not in ("setattr", "getattr", "hasattr", "vars", "dir"):
                yield t.OPAQUE


def _through(view: ViewProtocol, module: Module, other: t.Term, name: str) -> Answer:
    match view.types.of(module.scope, other), other:
        case (ModuleValue() as owner,), _:
            found = view.types.lookup(owner, name)
            return t.Imported(owner.name, name) if isinstance(found, Member) else found
        case _, t.DictOf(((key, value),)):
            return value if t.text_of(key) == name else Absent.MISSING
        case _, t.Call() | t.OPAQUE:
            return _lazily(view, module, name)
    return Absent.UNKNOWN


def _lazily(view: ViewProtocol, module: Module, name: str) -> Answer:
    """What a library for lazy imports gives. It is told the names by a table, or reads them from the module's stub."""
    if home := _lazy_table(view, module).get(name):
        return t.Imported(home, name)
    if (stub := view.stub_beside(module.name)) and isinstance(term := stub.outline.names.get(name), t.Imported):
        return t.Imported(module.absolute(term.module), term.name)
    return t.OPAQUE if _quotes(module, name) else Absent.UNLISTED


@remembered({})
def _lazy_table(view: ViewProtocol, module: Module) -> dict[str, str]:
    """The home of each name in a dict such as `{"submodule": ["Name", ...]}` that the module hands to a call."""
    calls = (site.term for site in module.outline.sites if isinstance(site, CallSite))
    tables = {part for call in calls for part in t.parts(call) if isinstance(part, t.DictOf)}
    homes: dict[str, str] = {}
    for key, names in (entry for table in sorted(tables, key=lambda each: each.line) for entry in table.entries):
        if (text := t.text_of(key)) and isinstance(names, t.ListOf | t.TupleOf):
            if view.has_module(home := f"{module.name}.{text.lstrip('.')}"):
                homes |= dict.fromkeys(filter(None, map(t.text_of, names.items)), home)
    return homes


def _quotes(module: Module, name: str) -> bool:
    return f'"{name}"' in module.bare_code or f"'{name}'" in module.bare_code


def _was_dropped(view: ViewProtocol, module: Module, name: str) -> bool:
    """Whether the old end had to spell a name out in spite of the same run-time data, and no code nearby has it now."""
    old = view.baseline
    before = old.module(module.name) if old else None
    if not old or not before or not isinstance(old.names.lookup(module.name, name), Member):
        return False
    if answer(old, before, f"{name}\0") is Absent.MISSING:
        return False
    word = re.compile(rf"\b{re.escape(name)}\b")
    return not any(word.search(each.bare_code) for each in _sources(view, module) if name.encode() in each.data)


def _sources(view: ViewProtocol, module: Module) -> Iterator[Module]:
    """A module and the modules that it imports, from which its tables may come."""
    yield module
    for site in module.outline.sites:
        if isinstance(site, ImportSite) and not site.term.typing_only:
            home = module.absolute(site.term.module)
            if found := view.module(f"{home}.{site.term.name}") or view.module(home):
                yield found
