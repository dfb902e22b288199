"""Attributes that downstream code puts on an object from outside its class, as tests do with mocks."""

from __future__ import annotations

from collections.abc import Iterator

from m2m.semantic.inference import values as v
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.standard import widened
from m2m.semantic.inference.values import ANYTHING, Ref, Values, union
from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import FunctionSite, Site, StoreSite
from m2m.util.run_cache import run_cache

MOCK_CLASSES = frozenset(
    f"{module}.{name}"
    for module in ("unittest.mock", "mock")
    for name in ("Mock", "MagicMock", "AsyncMock", "NonCallableMock", "NonCallableMagicMock")
)
_MAX_PATH = 8


def made_mock(scope: Scope, call: t.Call) -> Values:
    """What a mock class gives. One that wraps or imitates a real object is not modelled."""
    imitates = call.args or any(name in (None, "spec", "spec_set", "wraps") for name, _ in call.keywords)
    return ANYTHING if imitates else (v.Mock(v.UNNAMED, Ref(scope, call), ()),)


def of_mock(view: ViewProtocol, mock: v.Mock, name: str, reader: Module) -> Values:
    """An attribute of a mock: what the code set it to, or else another mock."""
    made = mock.origin
    given = None if mock.path else t.keyword_of(made.term, name)
    values = [assigned_values(view, mock, name, module) for module in {reader: None, made.scope.module: None}]
    values += [view.types.of(made.scope, given)] if given else []
    if any(values):
        return widened(union(values))
    return (v.Mock(v.UNNAMED, made, (*mock.path, name)),) if len(mock.path) < _MAX_PATH else ANYTHING


def called_mock(view: ViewProtocol, mock: v.Mock, reader: Module) -> Values:
    has_effect = assigned_values(view, mock, "side_effect", reader) or t.keyword_of(mock.origin.term, "side_effect")
    return ANYTHING if has_effect else of_mock(view, mock, "return_value", reader)


def assigned_values(view: ViewProtocol, owner: v.Value, name: str, module: Module) -> Values:
    """The values that a downstream module assigns to an attribute of this owner. Empty if it assigns none."""
    if module.upstream or not _stores(module, name):
        return ()
    return union([view.types.force(ref) or ANYTHING for ref in _by_owner(view, module, name).get(owner, ())])


def assigned_owners(view: ViewProtocol, name: str, module: Module) -> list[v.Value]:
    """The values on which a downstream module sets an attribute."""
    return list(_by_owner(view, module, name)) if _stores(module, name) else []


@remembered({})
def _by_owner(view: ViewProtocol, module: Module, name: str) -> dict[v.Value, list[Ref]]:
    found: dict[v.Value, list[Ref]] = {}
    for scope, site in _stores(module, name):
        for owner in view.types.of(scope, site.base):
            found.setdefault(owner, []).append(Ref(scope, site.value))
    return found


@run_cache(16384)
def _stores(module: Module, name: str) -> list[tuple[Scope, StoreSite]]:
    return list(_store_sites(module.scope, module.outline.sites, name))


def _store_sites(scope: Scope, sites: list[Site], name: str) -> Iterator[tuple[Scope, StoreSite]]:
    for site in sites:
        if type(site) is StoreSite and site.name == name:
            yield scope, site
        elif type(site) is FunctionSite and name in (site.function.text or name):
            yield from _store_sites(scope.enter(site.function), scope.sites(site.function), name)
