"""Whether a downstream spot can run on a lane."""

from collections.abc import Iterator

from m2m.analysis.case import Spot, spots
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import ModuleValue
from m2m.semantic.inference.view import View
from m2m.semantic.layout import is_test
from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ClassDef, Function, FunctionSite, ImportSite, NameSite, ReadSite, Site


def is_live(view: View, spot: Spot) -> bool:
    """Leaves aside whether anything imports the spot's module."""
    link: Spot | None = spot
    while link:
        site, scope = link.site, link.scope
        if not view.conditions.allow(scope, site.guard):
            return False
        # A skipped or unused function is still defined, and only its body never runs.
        if link is not spot and isinstance(site, FunctionSite) and _never_runs(view, scope, site.function):
            return False
        link = link.outer
    return not _module_is_skipped(view, spot)


@remembered(True)
def is_imported(view: View, module: Module) -> bool:
    """False for a module that the project imports only behind gates that are closed on this lane."""
    if is_test(module.path):
        return True
    gated = False
    for spot in _import_spots(view, module):
        if is_live(view, spot) and is_imported(view, spot.scope.module):
            return True
        gated = True
    parent = view.module(module.name.rpartition(".")[0])
    return not gated and (parent is None or is_imported(view, parent))


@remembered(False)
def is_optional(view: View, module: Module) -> bool:
    """Whether the project imports a module, and only where it catches ImportError."""
    found = False
    for spot in () if is_test(module.path) else _import_spots(view, module):
        links = spot.site.guard.chain() if spot.site.guard else ()
        if not any("ImportError" in link.catches for link in links):
            return False
        found = True
    return found


def _import_spots(view: View, module: Module) -> Iterator[Spot]:
    name = module.name.rpartition(".")[2]
    for path in view.world.importers.get(name, ()):
        if path != module.path:
            yield from (spot for spot in spots(view.downstream_module(path), name) if _imports(view, spot, module))


def _imports(view: View, spot: Spot, module: Module) -> bool:
    site, importer = spot.site, spot.scope.module
    if isinstance(site, ImportSite):
        base = importer.absolute(site.term.module)
        paths = (view.world.downstream.path_of(name) for name in (base, f"{base}.{site.term.name}"))
        inside = module.path.endswith("/__init__.py") and f"{base}.".startswith(f"{module.name}.")
        own = importer.name.startswith(f"{module.name}.")
        return (module.path in paths or inside) and not own
    if isinstance(site, CallSite) and t.leaf(site.term) == "import_module":
        return ModuleValue(module.name) in view.types.of(spot.scope, site.term)
    return False


@remembered(False)
def _never_runs(view: View, scope: Scope, function: Function) -> bool:
    owners: list[Function | ClassDef] = [function, *filter(None, [function.owner])]
    if any(_skips(view, scope, decorator) for owner in owners for decorator in owner.decorators):
        return True
    if function.owner and _skips(view, scope, function.owner.members.get("pytestmark", t.OPAQUE)):
        return True
    private = (owner for owner in owners if owner.name.startswith("_") and not owner.name.endswith("__"))
    return any(_only_used_off_lane(view, scope.module, owner) for owner in private if not owner.decorators)


def gated_owner(view: View, spot: Spot) -> str | None:
    """The name of the top-level definition around a spot, if its own file uses it only behind closed gates."""
    function = spot.scope.function
    owner = function and (function.owner or function)
    unused = owner and not owner.decorators and _only_used_off_lane(view, spot.scope.module, owner)
    return owner.name if owner and unused else None


def _only_used_off_lane(view: View, module: Module, definition: Function | ClassDef) -> bool:
    """A helper whose every mention in its own file is behind a closed gate."""
    mentions = [spot for spot in spots(module, definition.name) if _mentions(spot.site, definition)]
    return bool(mentions) and not any(is_live(view, spot) for spot in mentions)


def _mentions(site: Site, definition: Function | ClassDef) -> bool:
    if isinstance(site, NameSite):
        return t.leaf(site.term) == definition.name
    return isinstance(site, ReadSite) and site.term.name == definition.name


def _skips(view: View, scope: Scope, mark: t.Term) -> bool:
    if isinstance(mark, t.Global):
        mark = scope.module.outline.names.get(mark.name, t.OPAQUE)
    if isinstance(mark, t.ListOf | t.TupleOf):
        return any(_skips(view, scope, item) for item in mark.items)
    if t.leaf(mark) == "skip":
        return True
    if not isinstance(mark, t.Call) or t.leaf(mark) not in ("skipif", "skipIf", "skipUnless", "xfail"):
        return False
    condition = mark.args[0] if mark.args else t.keyword_of(mark, "condition") or t.OPAQUE
    return view.conditions.truth(scope, condition) is (t.leaf(mark) != "skipUnless")


def _module_is_skipped(view: View, spot: Spot) -> bool:
    """`pytestmark` skips the tests but not the module's imports. `importorskip` skips all that follows it."""
    module = spot.scope.module
    if spot.outer and _skips(view, module.scope, module.outline.names.get("pytestmark", t.OPAQUE)):
        return True
    if "importorskip" not in module.text:
        return False
    earlier = [(module.scope, site) for site in module.outline.sites if spot.outer or site.line < spot.site.line]
    earlier += [(spot.scope, site) for site in spot.body if site.line < spot.site.line]
    return any(
        view.conditions.resolves(scope, t.Imported(t.text_of(site.term.args[0]) or "")) is False
        for scope, site in earlier
        if isinstance(site, CallSite) and t.leaf(site.term) == "importorskip" and site.term.args
    )
