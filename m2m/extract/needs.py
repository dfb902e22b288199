"""Finds the names that a piece of code uses and that one version of its project does not define."""

import builtins
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from m2m.semantic.inference.arguments import Arguments, arguments_of
from m2m.semantic.inference.calls import callees, follow
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.signatures import Signature, of_function, signature_of
from m2m.semantic.inference.values import UNKNOWN, Absent, Class, Func, Member, ModuleValue, Super
from m2m.semantic.inference.view import View
from m2m.semantic.layout import is_test
from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, Function, FunctionSite, ImportSite, NameSite, ReadSite, Site

NameTest = Callable[[View], bool]

_BUILTIN_ATTRIBUTES = frozenset(name for kind in (str, bytes, int, float, list, dict, set, Path) for name in dir(kind))


@dataclass(frozen=True)
class MissingName:
    """A name that is used and not defined. `is_met` tests whether another version of the project defines it."""

    file: str
    function: str
    name: str
    line: int = field(compare=False)
    is_met: NameTest = field(compare=False)
    guessed: bool = field(default=False, compare=False)
    """True for an attribute of a value of unknown type, which can be looked up by its name alone."""


@dataclass(frozen=True)
class NameChecker:
    """Finds the names that `module` uses and that `view` does not define."""

    view: View
    module: Module
    source: View
    """The version that the code was written for."""

    def needs(self, functions: Iterable[Function]) -> Iterator[MissingName]:
        """Yield the missing names in the module's top-level code and in the given outermost functions."""
        top = self.module.scope
        yield from self._of_sites(top, self.module.outline.sites)
        yield from self._of_annotated(self.module.outline.names, self.module.outline.lines)
        for definition in self.module.outline.classes:
            yield from self._of_annotated(definition.members, definition.lines)
        for function in functions:
            scope = top.enter(function)
            yield from self._of_header(scope, function)
            yield from self._of_sites(scope, scope.sites(function))

    def _of_sites(self, scope: Scope, sites: Iterable[Site]) -> Iterator[MissingName]:
        for site in sites:
            if isinstance(site, FunctionSite) and not site.function.text:
                yield from self._of_sites(scope, scope.sites(site.function))
            elif isinstance(site, NameSite) and isinstance(site.term, t.Imported):
                continue  # checked where it is imported
            elif isinstance(site, ImportSite | NameSite | ReadSite | CallSite):
                yield from self._of_term(scope, site.term, scope.line(site.line))

    def _of_annotated(self, variables: Mapping[str, t.Term], lines: Mapping[str, int]) -> Iterator[MissingName]:
        for name, value in variables.items():
            for term in _parts(value.annotation) if isinstance(value, t.Typed) else ():
                yield from self._of_term(self.module.scope, term, lines.get(name, 1))

    def _of_header(self, scope: Scope, function: Function) -> Iterator[MissingName]:
        header = scope.header(function)
        for term in _parts(header):
            yield from self._of_term(scope, term, function.line)
        if is_test(self.module.path) and (function.name.startswith("test") or "fixture" in function.decorator_names):
            for parameter in header.parameters:
                is_met = partial(_has_fixture, self.module.path, parameter.name)
                if not is_met(self.view):
                    yield MissingName(self.module.path, function.qualname, parameter.name, function.line, is_met)

    def _of_term(self, scope: Scope, term: t.Term, line: int) -> Iterator[MissingName]:
        need = partial(MissingName, self.module.path, scope.function.qualname if scope.function else "", line=line)
        found: Iterable[tuple[str, NameTest]] = ()
        match term:
            case t.Imported():
                found = self._import(term)
            case t.Global():
                found = self._global(scope, term.name)
            case t.Call():
                found = self._call(scope, term)
            case t.Attribute(base, name) if UNKNOWN not in self.view.types.of(scope, base):
                found = self._attribute(scope, term)
            case t.Attribute(_, name) if name not in _BUILTIN_ATTRIBUTES:
                yield need(name=name, is_met=partial(_has_any_member, name), guessed=True)
        yield from (need(name=name, is_met=is_met) for name, is_met in found)

    def _import(self, term: t.Imported) -> Iterator[tuple[str, NameTest]]:
        module = self.module.absolute(term.module)
        if not self.view.context.upstream.owns(module):
            return
        if not self.view.has_module(module):
            yield module, lambda view: view.has_module(module)
        elif term.name and term.name != "*" and self.view.names.lookup(module, term.name) is Absent.MISSING:
            yield term.name, partial(_exports, module, term.name)

    def _global(self, scope: Scope, name: str) -> Iterator[tuple[str, NameTest]]:
        if hasattr(builtins, name) or isinstance(self.view.names.own(self.module, name), Member):
            return
        binds = partial(_binds, self.module.path, name)
        if binds(self.source) or scope.function is None:
            yield name, binds
            return
        # In the source it is a local variable, or the function no longer uses it. In a signature it may be the class's.
        place = self.module.path, scope.function.qualname, name
        wanted = _mentions(*place, self.source)
        if wanted is not None and _reads_global(self.view, *place) and not _reads_global(self.source, *place):
            yield name, lambda view: _mentions(*place, view) is wanted

    def _attribute(self, scope: Scope, term: t.Attribute) -> Iterator[tuple[str, NameTest]]:
        for owner in self.view.types.of(scope, term.base):
            if isinstance(self.view.types.lookup(owner, term.name), Member):
                continue
            if isinstance(owner, ModuleValue):
                yield f"{owner.name}.{term.name}", partial(_exports, owner.name, term.name)
            elif cls := class_of(owner):
                # The class may be the feature's own, and so younger than the member that it inherits.
                classes = self.view.classes.mro(cls).classes
                is_met = partial(_has_member, classes[1:] if isinstance(owner, Super) else classes, term.name)
                if not is_met(self.view):
                    yield f"{cls.name}.{term.name}", is_met

    def _call(self, scope: Scope, call: t.Call) -> Iterator[tuple[str, NameTest]]:
        for signature in callees(self.view, scope, call.callee):
            arguments = arguments_of(self.view, scope, call)
            for name in _refused(self.view, signature, arguments):
                shown = f"{signature.title}({name}=)" if name else f"{signature.title}(...)"
                yield shown, partial(_accepts, signature, arguments, name)


def _parts(value: object) -> Iterator[t.Term]:
    """Yield every term inside a function header, a term or a tuple of them."""
    if isinstance(value, t.Term):
        yield value
    parts = msgspec.structs.astuple(value) if isinstance(value, msgspec.Struct) else value
    for part in parts if isinstance(parts, tuple) else ():
        yield from _parts(part)


def _module(view: View, path: str) -> Module | None:
    return view.upstream_module(path) if path in view.files else None


def _functions(view: View, path: str, qualname: str) -> list[Func]:
    module = _module(view, path)
    return (
        [Func(module.scope, each) for each in module.outline.functions if each.qualname == qualname] if module else []
    )


def _same_class(view: View, cls: Class) -> Class | None:
    module = _module(view, cls.module.path)
    classes = (Class(module.scope, each) for each in module.outline.classes) if module else ()
    return next((each for each in classes if each.definition.qualname == cls.definition.qualname), None)


def _exports(module: str, name: str, view: View) -> bool:
    return isinstance(view.names.lookup(module, name), Member)


def _binds(path: str, name: str, view: View) -> bool:
    module = _module(view, path)
    return module is not None and isinstance(view.names.own(module, name), Member)


def _mentions(path: str, qualname: str, name: str, view: View) -> bool | None:
    """Return whether a function's source mentions `name`, or None if there is no such function."""
    found = [re.search(rf"(?<![\w.]){name}\b", func.function.text) for func in _functions(view, path, qualname)]
    return any(found) if found else None


def _reads_global(view: View, path: str, qualname: str, name: str) -> bool:
    sites = [site for func in _functions(view, path, qualname) for site in func.sites]
    for site in sites:
        if isinstance(site, FunctionSite):
            sites += site.function.sites
        elif isinstance(site, NameSite) and isinstance(site.term, t.Global) and site.term.name == name:
            return True
    return False


def _has_fixture(path: str, name: str, view: View) -> bool:
    homes = [path, *((folder / "conftest.py").as_posix() for folder in Path(path).parents)]
    return any(_binds(home, name, view) for home in homes)


def _has_member(classes: Iterable[Class], name: str, view: View) -> bool:
    same = filter(None, (_same_class(view, cls) for cls in classes))
    return any(isinstance(view.classes.lookup(cls, name, None), Member) for cls in same)


def _has_any_member(name: str, view: View) -> bool:
    definition = rf"^[ \t]+(?:(?:async )?def {name}\(|self\.{name}(?::[^=\n]+)? = |{name}(?::| = ))"
    modules = view.search_upstream(name, definition)
    return _has_member((Class(each.scope, cls) for each in modules for cls in each.outline.classes), name, view)


def _refused(view: View, signature: Signature, arguments: Arguments) -> list[str]:
    return [problem.name for problem in follow(view, signature, arguments).problems]


def _accepts(signature: Signature, arguments: Arguments, name: str, view: View) -> bool:
    source = signature.source
    if isinstance(source, Class):
        cls = _same_class(view, source)
        same = signature_of(view, cls) if cls else None
    else:
        bound = len(signature.parameters) < len(source.header.parameters)
        funcs = _functions(view, source.module.path, source.function.qualname)
        same = of_function(funcs[-1], bound) if funcs else None
    return same is not None and name not in _refused(view, same, arguments)
