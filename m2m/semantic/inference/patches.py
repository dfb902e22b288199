"""The downstream's own monkey patches, as they change what an upstream name means."""

from __future__ import annotations

from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Class, Func, ModuleValue, MonkeyPatch, Values
from m2m.semantic.modules import Module, Scope, sites_mentioning
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Function, ImportSite, ReadSite, Site, StoreSite

_NAMED = (t.Global, t.Defined, t.Imported, t.Attribute, t.When)


def is_probed(site: Site, name: str) -> bool:
    """Whether a site runs only where `hasattr` finds the name."""
    conditions = (link.condition for link in site.guard.chain()) if site.guard else ()
    parts = (
        part
        for each in conditions
        for part in (each.operands if isinstance(each, t.Operation) and each.operator == "And" else (each,))
    )
    return any(
        isinstance(part, t.Call) and t.leaf(part) == "hasattr" and name in map(t.text_of, part.args) for part in parts
    )


def _adds_if_missing(site: StoreSite) -> bool:
    """Whether a patch is `if not hasattr(owner, "name"): owner.name = ...`, which makes its own condition false."""
    match site.guard and site.guard.condition:
        case t.Operation("Not", (t.Call(t.Global("hasattr"), (_, t.Literal(name))),)):
            return name == site.name
    return False


def _imports(patch: MonkeyPatch, owner: ModuleValue | Class) -> bool:
    """Whether a patch's file always imports the original first."""
    module = patch.scope.module
    return isinstance(owner, ModuleValue) and any(
        isinstance(site, ImportSite)
        and (site.guard, site.term.name, module.absolute(site.term.module)) == (None, patch.site.name, owner.name)
        and site.line < patch.scope.line(patch.site.line)
        for site in module.outline.sites
    )


class Patches:
    """Finds the downstream's assignments to attributes of upstream modules and classes."""

    def __init__(self, view: ViewProtocol) -> None:
        self.view = view
        self.memo = view.memo

    def replacement(self, owner: ModuleValue | Class, name: str, reader: Module) -> Values:
        """What a patch made at import time puts in a name's place. The files that make it still see the original."""
        if reader.upstream or not self.view.context.facts.patchers(name):
            return ()
        for patch in (patch for patch in self._on(owner, name) if not _adds_if_missing(patch.site)):
            if patch.scope.function is None and patch.scope.module is not reader:
                values = self.view.types.of(patch.scope, patch.site.value)
                if not any(isinstance(value, Func | Class) and value.module is reader for value in values):
                    return values
        return ()

    def addition(self, owner: ModuleValue | Class, name: str) -> MonkeyPatch | None:
        """A patch that supplies a name. One that first reads the original fails without it, and supplies nothing."""
        if not self.view.context.facts.patchers(name):
            return None
        patches = (patch for patch in self._on(owner, name) if not is_probed(patch.site, name))
        return next((patch for patch in patches if not self._reads(patch, owner) and not _imports(patch, owner)), None)

    @remembered(())
    def hosts(self, module: Module, function: Function) -> tuple[Class, ...]:
        """The classes that a function's own file patches it onto."""
        hosts: list[Class] = []
        for scope, site in sites_mentioning(module, function.name):
            if isinstance(site, StoreSite) and self._holds(scope, site, function):
                hosts += (value for value in self.view.types.of(scope, site.base) if isinstance(value, Class))
        return tuple(hosts)

    def _holds(self, scope: Scope, site: StoreSite, function: Function) -> bool:
        if not isinstance(site.base, _NAMED):
            return False
        values = self.view.types.of(scope, site.value)
        return any(isinstance(value, Func) and value.is_same(Func(scope, function)) for value in values)

    @remembered(())
    def _on(self, owner: ModuleValue | Class, name: str) -> tuple[MonkeyPatch, ...]:
        modules = (self.view.downstream_module(path) for path in self.view.context.facts.patchers(name))
        return tuple(
            MonkeyPatch(scope, site)
            for module in modules
            for scope, site in sites_mentioning(module, name)
            if isinstance(site, StoreSite)
            and site.name == name
            and owner in self.view.types.of(scope, site.base)
            and (_adds_if_missing(site) or self.view.conditions.allow(scope, site.guard))
        )

    def _reads(self, patch: MonkeyPatch, owner: ModuleValue | Class) -> bool:
        return any(
            isinstance(site, ReadSite)
            and site.term.name == patch.site.name
            and scope is patch.scope
            and site.line <= patch.site.end_line
            and owner in self.view.types.of(scope, site.term.base)
            and self.view.conditions.allow(scope, site.guard)
            for scope, site in sites_mentioning(patch.scope.module, patch.site.name)
        )
