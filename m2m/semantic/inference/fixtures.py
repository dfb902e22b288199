"""What pytest passes to a test's parameter."""

from __future__ import annotations

from typing import TYPE_CHECKING

from m2m.semantic.inference import containers, results
from m2m.semantic.inference.values import Func, Values
from m2m.semantic.layout import is_test
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Function

if TYPE_CHECKING:
    from m2m.semantic.inference.view import View


def fixture_for(view: View, home: Scope, function: Function, name: str) -> Values:
    """From a fixture of that name in the same file, or in a `conftest.py` above it."""
    path = home.module.path
    if not is_test(path) or not (function.name.startswith("test") or "fixture" in function.marks):
        return ()
    if any(name in (t.text_of(part) or "") for mark in function.decorators for part in t.parts(mark)):
        return ()  # It is parametrized.
    folders = path.split("/")[:-1]
    above = ("/".join([*folders[:depth], "conftest.py"]) for depth in range(len(folders), -1, -1))
    for module in (view.downstream_module(each) for each in (path, *above) if each in view.world.downstream.blobs):
        for other in module.outline.functions if f"def {name}(" in module.text else ():
            visible = other.owner in (None, function.owner) and other is not function
            if other.name == name and visible and "fixture" in other.marks:
                fixture = Func(module.scope, other)
                values = results.returned(view, fixture)
                return containers.items_of(view, values) if results.is_generator(fixture) else values
    return ()
