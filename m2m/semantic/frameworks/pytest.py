"""pytest: fixtures, `importorskip`, and the marks that skip a test, with those of unittest, which it honours too."""

from collections.abc import Iterator

from m2m.semantic.frameworks.base import Framework
from m2m.semantic.frameworks.reading import assigned, full_names, is_decorated
from m2m.semantic.inference.containers import items_of
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Func, Ref, Values
from m2m.semantic.layout import is_test
from m2m.semantic.modules import Module
from m2m.semantic.syntax import terms as t

_FIXTURES = frozenset({"pytest.fixture", "pytest_asyncio.fixture"})
_ALWAYS_SKIPS = frozenset({"pytest.mark.skip", "unittest.skip"})
_SKIPS_WHEN = {
    "pytest.mark.skipif": True,
    "pytest.mark.xfail": True,
    "unittest.skipIf": True,
    "unittest.skipUnless": False,
}


class Pytest(Framework):
    module_loaders = skipping_loaders = frozenset({"pytest.importorskip"})

    def injected_argument(self, view: ViewProtocol, func: Func, name: str) -> Values:
        """The value of the fixture of that name, from the same file or from a `conftest.py` above it."""
        if not is_test(func.module.path) or not _is_test_or_fixture(view, func) or _is_parametrized(func, name):
            return ()
        for module in _fixture_modules(view, func.module.path):
            for other in module.outline.functions if name.encode() in module.data else ():
                visible = (
                    other.name == name and other.owner in (None, func.function.owner) and other is not func.function
                )
                if visible and is_decorated(view, fixture := Func(module.scope, other), _FIXTURES):
                    values = view.types.returned(fixture)
                    return items_of(view, values) if fixture.is_generator else values
        return ()

    def skips(self, view: ViewProtocol, func: Func) -> bool:
        """By a mark on the function or its class, or by the `pytestmark` of its class or module."""
        owner, module = func.function.owner, func.module
        marks = [*func.function.decorators, *(owner.decorators if owner else ())]
        if owner and "pytestmark" in owner.members:
            marks.append(owner.members["pytestmark"])
        of_module = module.outline.names.get("pytestmark")
        if of_module and _is_skip_mark(view, Ref(module.scope, of_module)):
            return True
        return any(_is_skip_mark(view, Ref(func.scope, mark)) for mark in marks)


def _is_skip_mark(view: ViewProtocol, ref: Ref) -> bool:
    """Whether a mark, or any of a list of marks, skips on this lane."""
    ref = assigned(view, ref) if isinstance(ref.term, t.Global | t.Typed) else ref
    mark = ref.term
    if isinstance(mark, t.ListOf | t.TupleOf):
        return any(_is_skip_mark(view, Ref(ref.scope, item)) for item in mark.items)
    names = full_names(view, ref.scope, mark.callee if isinstance(mark, t.Call) else mark)
    when = next((_SKIPS_WHEN[name] for name in names if name in _SKIPS_WHEN), None)
    if when is None or not isinstance(mark, t.Call):
        return not _ALWAYS_SKIPS.isdisjoint(names)
    condition = mark.args[0] if mark.args else t.keyword_of(mark, "condition") or t.OPAQUE
    return view.conditions.truth(ref.scope, condition) is when


def _is_test_or_fixture(view: ViewProtocol, func: Func) -> bool:
    return func.name.startswith("test") or is_decorated(view, func, _FIXTURES)


def _is_parametrized(func: Func, name: str) -> bool:
    return any(name in (t.text_of(part) or "") for each in func.function.decorators for part in t.parts(each))


def _fixture_modules(view: ViewProtocol, path: str) -> Iterator[Module]:
    folders = path.split("/")[:-1]
    above = ("/".join([*folders[:depth], "conftest.py"]) for depth in range(len(folders), -1, -1))
    return (view.downstream_module(each) for each in (path, *above) if view.context.facts.has_file(each))
