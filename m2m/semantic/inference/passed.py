"""What the downstream's own calls pass for a parameter that has no annotation."""

from __future__ import annotations

from collections.abc import Iterator

from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.standard import widened
from m2m.semantic.inference.values import ANYTHING, Class, Func, Ref, Values, union
from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, FunctionSite, Passing, Site

MAX_CALLS = 8
"""How many calls of one function are read. Others tend to pass the same."""


def passed_values(view: ViewProtocol, func: Func, name: str) -> Values:
    """The values that a downstream function's callers pass for a parameter."""
    arguments = passed_arguments(view, func, name)
    return widened(union([view.types.force(ref) for ref in arguments])) if arguments else ANYTHING


def passed_arguments(view: ViewProtocol, func: Func, name: str) -> list[Ref]:
    """The argument for a parameter in each call that gives one."""
    parameters = func.header.parameters
    position = next((n for n, each in enumerate(parameters) if each.name == name and not each.is_rest), None)
    if position is None:
        return []
    found = []
    for scope, call, bound in _calls(view, func):
        leading = call.args[: position - bound + 1] if parameters[position].passing is not Passing.KEYWORD else ()
        if keyword := t.keyword_of(call, name):
            found.append(Ref(scope, keyword))
        elif t.Starred in map(type, leading):
            found.append(Ref(scope, t.OPAQUE))
        elif leading and len(leading) == position - bound + 1:
            found.append(Ref(scope, leading[-1]))
    return found


@remembered(())
def _calls(view: ViewProtocol, func: Func) -> tuple[tuple[Scope, t.Call, bool], ...]:
    """The calls that reach a function on this lane, each with whether a receiver takes the first parameter."""
    owner = func.function.owner
    word = owner.name if owner and func.name == "__init__" else func.name
    is_private = word.startswith("_") and not owner
    found = []
    for module in [func.module] if is_private or not func.function.text else view.users_of(func.module, word):
        for scope, site in _calls_named(module, word):
            bound = _reaches(view, scope, site.term, func)
            if bound is not None and view.conditions.allow(scope, site.guard):
                found.append((scope, site.term, bound))
            if len(found) == MAX_CALLS:
                return tuple(found)
    return tuple(found)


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
