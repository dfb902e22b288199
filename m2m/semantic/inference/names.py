"""The names that a module has: its own, its submodules, star imports and what it serves at run time."""

from __future__ import annotations

from m2m.semantic.inference import served_by_modules
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Absent, Lookup, Member
from m2m.semantic.modules import Module
from m2m.semantic.syntax import terms as t


class ModuleNames:
    """Finds where the names of modules are bound."""

    def __init__(self, view: ViewProtocol) -> None:
        self.view = view
        self.memo = view.memo

    @remembered(Absent.UNKNOWN)
    def lookup(self, module_name: str, name: str) -> Lookup:
        """What `from module import name` finds at run time, before any monkey patch."""
        module = self.view.module(module_name)
        found = self.own(module, name) if module else Absent.MISSING
        if isinstance(found, Member) and not self._imports_itself(found):
            if not _typing_only(found.term):
                return found
            is_served = served_by_modules.answer(self.view, found.module, name) is not Absent.MISSING
            return found if is_served else Absent.MISSING
        if submodule := self.submodule(f"{module_name}.{name}"):
            return submodule
        if module is None:
            return Absent.MISSING if self.view.context.upstream.owns(module_name) else Absent.UNKNOWN
        if found is Absent.UNKNOWN or module.problem or (name.startswith("__") and name in _MODULE_ATTRIBUTES):
            return Absent.UNKNOWN
        return served_by_modules.lookup(self.view, module, name)

    @remembered(Absent.MISSING)
    def own(self, module: Module, name: str) -> Lookup:
        """What a name means inside the module."""
        outline = module.outline
        if name in outline.names:
            return Member(module.scope, name, outline.names[name], outline.lines.get(name, 1))
        result = Absent.MISSING
        for star in reversed(outline.stars):
            found = self.exported(module.absolute(star.module), name)
            if isinstance(found, Member):
                return found
            result = Absent.UNKNOWN if found is Absent.UNKNOWN else result
        return result

    def exported(self, module_name: str, name: str) -> Lookup:
        """What `from module import *` binds to a name."""
        module = self.view.module(module_name)
        if module is None:
            # One that has neither source nor a stub is compiled or generated, and may bring any name.
            return Absent.MISSING if self.view.has_module(module_name) else Absent.UNKNOWN
        listed = _listed(module.outline.names.get("__all__", t.OPAQUE))
        if listed is None or module.outline.extends_all:
            return Absent.MISSING if name.startswith("_") else self.own(module, name)
        return self.lookup(module_name, name) if name in listed else Absent.MISSING

    def origin(self, member: Member) -> Member:
        """The definition behind a chain of re-exports."""
        seen = {member}
        while True:
            terms = t.alternatives(member.term)
            imported = next((term for term in terms if isinstance(term, t.Imported) and term.name), None)
            if imported is None or imported.name is None:
                return member
            module = self.view.module(member.module.absolute(imported.module))
            found = self.own(module, imported.name) if module else None
            if not isinstance(found, Member) or found in seen:
                return member
            seen.add(member := found)

    def submodule(self, name: str) -> Member | None:
        """The member that stands for a module, if it exists."""
        module = self.view.module(name)
        if module is None and self.view.has_module(name):
            module = Module(name, name.replace(".", "/"), self.view.context.upstream.owns(name), b"")
        return Member(module.scope, "", t.Imported(name), 1) if module else None

    def _imports_itself(self, member: Member) -> bool:
        """Whether a member is `from . import sub` in a package, which names the submodule and not this binding."""
        term = member.term
        return (
            isinstance(term, t.Imported)
            and term.name == member.name
            and member.module.absolute(term.module) == member.module.name
        )


_MODULE_ATTRIBUTES = frozenset(
    {"__name__", "__file__", "__path__", "__doc__", "__dict__", "__spec__", "__package__", "__loader__", "__class__"}
)


def _typing_only(term: t.Term) -> bool:
    return all(isinstance(option, t.Imported) and option.typing_only for option in t.alternatives(term))


def _listed(term: t.Term) -> list[str] | None:
    """The strings of a literal `__all__`."""
    if isinstance(term, t.Typed):
        return _listed(term.value)
    if isinstance(term, t.ListOf | t.TupleOf):
        texts = [text for item in term.items if (text := t.text_of(item)) is not None]
        return texts if len(texts) == len(term.items) else None
    parts = term.operands if isinstance(term, t.Operation) else t.alternatives(term) if isinstance(term, t.When) else ()
    lists = [names for part in parts if (names := _listed(part)) is not None]
    return [name for names in lists for name in names] if parts and len(lists) == len(parts) else None
