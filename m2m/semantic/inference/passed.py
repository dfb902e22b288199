"""What the downstream's own calls pass for a parameter that has no annotation."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.standard import widened
from m2m.semantic.inference.values import Class, Func, Ref, Values, informative, union
from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, FunctionSite, Passing, Site

MAX_CALLS = 8
"""How many calls with a function's name are read. Others tend to pass the same."""


def passed_values(view: ViewProtocol, func: Func, name: str) -> Values:
    """The values that a downstream function's callers on this lane pass for a parameter."""
    found = []
    for argument, site in passed_arguments(view, func, name):
        values = view.types.force(argument)
        # Conditions are slow to evaluate, and matter only for a value that could lead to a finding.
        if not informative(values) or view.conditions.allow(argument.scope, site.guard):
            found.append(values)
    return widened(union(found))


def passed_arguments(view: ViewProtocol, func: Func, name: str) -> list[tuple[Ref, CallSite]]:
    """The argument for a parameter in each call that gives one."""
    parameters = func.header.parameters
    position = next((n for n, each in enumerate(parameters) if each.name == name and not each.is_rest), None)
    if position is None:
        return []
    found = []
    for scope, site, bound in _calls(view, func):
        leading = site.term.args[: position - bound + 1] if parameters[position].passing is not Passing.KEYWORD else ()
        if keyword := t.keyword_of(site.term, name):
            found.append((Ref(scope, keyword), site))
        elif t.Starred in map(type, leading):
            found.append((Ref(scope, t.OPAQUE), site))
        elif leading and len(leading) == position - bound + 1:
            found.append((Ref(scope, leading[-1]), site))
    return found


@remembered(())
def _calls(view: ViewProtocol, func: Func) -> tuple[tuple[Scope, CallSite, bool], ...]:
    """The first calls that reach a function, each with whether a receiver takes the first parameter."""
    calls = ((scope, site, _reaches(view, scope, site.term, func)) for scope, site in _candidates(view, func))
    return tuple((scope, site, bound) for scope, site, bound in calls if bound is not None)


@remembered(())
def _candidates(view: ViewProtocol, func: Func) -> tuple[tuple[Scope, CallSite], ...]:
    """The first calls of anything with the function's name. This needs no inference, and so is never in a cycle."""
    owner = func.function.owner
    word = owner.name if owner and func.name == "__init__" else func.name
    is_local = (word.startswith("_") and not owner) or not func.function.text
    modules = [func.module] if is_local else view.users_of(func.module, word)
    return tuple(islice((call for module in modules for call in _calls_named(module, word)), MAX_CALLS))


def _reaches(view: ViewProtocol, scope: Scope, call: t.Call, func: Func) -> bool | None:
    """None unless the call runs the function, and then whether its first parameter is bound."""
    for value in view.types.of(scope, call.callee):
        callee = view.classes.method(value, "__init__") if isinstance(value, Class) else value
        if isinstance(callee, Func) and callee.is_same(func):
            return callee is not value or callee.receiver is not None
    return None


def _calls_named(module: Module, word: str) -> Iterator[tuple[Scope, CallSite]]:
    opening = f"{word}("
    stack: list[tuple[Scope, list[Site]]] = [(module.scope, module.outline.sites)]
    while stack:
        scope, sites = stack.pop()
        for site in sites:
            if type(site) is CallSite and t.leaf(site.term) == word:
                yield scope, site
            elif type(site) is FunctionSite:
                function = site.function
                # A function's own `def` line is no call.
                if not function.text or function.text.count(opening) > (function.name == word):
                    stack.append((scope.enter(function), scope.sites(function)))
