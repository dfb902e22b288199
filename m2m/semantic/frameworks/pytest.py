"""pytest: a test's parameters come from fixtures, and `importorskip` imports a module."""

from collections.abc import Iterator

from m2m.semantic.frameworks.base import Framework
from m2m.semantic.frameworks.reading import is_decorated
from m2m.semantic.inference.containers import items_of
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Func, Values
from m2m.semantic.layout import is_test
from m2m.semantic.modules import Module
from m2m.semantic.syntax import terms as t

_FIXTURES = frozenset({"pytest.fixture", "pytest_asyncio.fixture"})


class Pytest(Framework):
    module_loaders = frozenset({"pytest.importorskip"})

    def injected_argument(self, view: ViewProtocol, func: Func, name: str) -> Values:
        """The value of the fixture of that name, from the same file or from a `conftest.py` above it."""
        if not is_test(func.module.path) or not is_run_by_pytest(view, func) or _is_parametrized(func, name):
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


def is_run_by_pytest(view: ViewProtocol, func: Func) -> bool:
    """Whether a function of a test file is a test or a fixture."""
    return func.name.startswith("test") or is_decorated(view, func, _FIXTURES)


def _is_parametrized(func: Func, name: str) -> bool:
    return any(name in (t.text_of(part) or "") for each in func.function.decorators for part in t.parts(each))


def _fixture_modules(view: ViewProtocol, path: str) -> Iterator[Module]:
    folders = path.split("/")[:-1]
    above = ("/".join([*folders[:depth], "conftest.py"]) for depth in range(len(folders), -1, -1))
    return (view.downstream_module(each) for each in (path, *above) if each in view.world.downstream.blobs)
