"""Whether a downstream use site can run on a lane."""

from collections.abc import Iterator

from m2m.analysis.case import UseSite, use_sites
from m2m.semantic.frameworks import FRAMEWORKS, SKIPPING_LOADERS
from m2m.semantic.frameworks.reading import is_named
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Func, ModuleValue, Ref
from m2m.semantic.inference.view import View
from m2m.semantic.layout import is_test
from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ClassDef, Function, FunctionSite, ImportSite, NameSite, ReadSite, Site

_SKIPPING_NAMES = frozenset(name.rpartition(".")[2].encode() for name in SKIPPING_LOADERS)


def is_reachable(view: View, use_site: UseSite) -> bool:
    """Whether the gates and skip marks around a site let it run on this lane. See also `is_imported`."""
    link: UseSite | None = use_site
    while link:
        site, scope = link.site, link.scope
        if not view.conditions.allow(scope, site.guard):
            return False
        # A skipped or unused function is still defined, and only its body never runs.
        if link is not use_site and isinstance(site, FunctionSite) and _never_runs(view, scope, site.function):
            return False
        link = link.outer
    return not _module_is_skipped(view, use_site)


@remembered(True)
def is_imported(view: View, module: Module) -> bool:
    """False for a module that the project imports only behind gates that are closed on this lane."""
    if is_test(module.path):
        return True
    gated = False
    for use_site in _import_use_sites(view, module):
        if is_reachable(view, use_site) and is_imported(view, use_site.scope.module):
            return True
        gated = True
    parent = view.module(module.name.rpartition(".")[0])
    return not gated and (parent is None or is_imported(view, parent))


@remembered(False)
def is_optional(view: View, module: Module) -> bool:
    """Whether the project imports a module, and only where it catches ImportError."""
    found = False
    for use_site in () if is_test(module.path) else _import_use_sites(view, module):
        links = use_site.site.guard.chain() if use_site.site.guard else ()
        if not any("ImportError" in link.catches for link in links):
            return False
        found = True
    return found


def _import_use_sites(view: View, module: Module) -> Iterator[UseSite]:
    name = module.name.rpartition(".")[2]
    for path in view.context.facts.importers(name):
        if path != module.path:
            yield from (
                use_site
                for use_site in use_sites(view.downstream_module(path), name)
                if _imports(view, use_site, module)
            )


def _imports(view: View, use_site: UseSite, module: Module) -> bool:
    site, importer = use_site.site, use_site.scope.module
    if isinstance(site, ImportSite):
        base = importer.absolute(site.term.module)
        paths = (view.context.facts.path_of(name) for name in (base, f"{base}.{site.term.name}"))
        inside = module.path.endswith("/__init__.py") and f"{base}.".startswith(f"{module.name}.")
        own = importer.name.startswith(f"{module.name}.")
        return (module.path in paths or inside) and not own
    if isinstance(site, CallSite) and t.leaf(site.term) == "import_module":
        return ModuleValue(module.name) in view.types.of(use_site.scope, site.term)
    return False


@remembered(False)
def _never_runs(view: View, scope: Scope, function: Function) -> bool:
    """Whether a function is a skipped test, or a private helper that only other lanes use."""
    owners: list[Function | ClassDef] = [function, *filter(None, [function.owner])]
    if any(framework.skips(view, Func(scope, function)) for framework in FRAMEWORKS):
        return True
    private = (owner for owner in owners if owner.name.startswith("_") and not owner.name.endswith("__"))
    return any(_only_used_off_lane(view, scope.module, owner) for owner in private if not owner.decorators)


def gated_owner(view: View, use_site: UseSite) -> str | None:
    """The name of the top-level definition around a use site, if its own file uses it only behind closed gates."""
    function = use_site.scope.function
    owner = function and (function.owner or function)
    unused = owner and not owner.decorators and _only_used_off_lane(view, use_site.scope.module, owner)
    return owner.name if owner and unused else None


def _only_used_off_lane(view: View, module: Module, definition: Function | ClassDef) -> bool:
    """Whether a definition is mentioned in its own file, and only in code that this lane does not run."""
    mentions = [use_site for use_site in use_sites(module, definition.name) if _mentions(use_site.site, definition)]
    return bool(mentions) and not any(is_reachable(view, use_site) for use_site in mentions)


def _mentions(site: Site, definition: Function | ClassDef) -> bool:
    if isinstance(site, NameSite):
        return t.leaf(site.term) == definition.name
    return isinstance(site, ReadSite) and site.term.name == definition.name


def _module_is_skipped(view: View, use_site: UseSite) -> bool:
    """Whether an earlier call, such as `importorskip`, skips the site because a module is missing."""
    module = use_site.scope.module
    if not any(name in module.data for name in _SKIPPING_NAMES):
        return False
    earlier = [
        (module.scope, site) for site in module.outline.sites if use_site.outer or site.line < use_site.site.line
    ]
    earlier += [(use_site.scope, site) for site in use_site.body if site.line < use_site.site.line]
    return any(
        view.conditions.resolves(scope, t.Imported(t.text_of(site.term.args[0]) or "")) is False
        for scope, site in earlier
        if isinstance(site, CallSite) and site.term.args and t.leaf(site.term).encode() in _SKIPPING_NAMES
        if is_named(view, Ref(scope, site.term.callee), SKIPPING_LOADERS)
    )
