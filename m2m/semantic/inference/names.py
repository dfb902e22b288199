"""The names that a module has: its own, its submodules, star imports and a module-level `__getattr__`."""

from __future__ import annotations

import re

from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Absent, Lookup, Member
from m2m.semantic.modules import Module
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Function, Guard, ReturnSite

_WRITES_GLOBALS = re.compile(r"globals\(\)\s*(\[[^]\n]*\]\s*=[^=]|\.update)|sys\.modules\[__name__\]|^exec\(", re.M)
_LOOKS_UP_A_TABLE = re.compile(r"\bif\b.* (in|==) |\.get\(|\w\[\w+\]")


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
            return (
                found if not _typing_only(found.term) or "__getattr__" in found.module.outline.names else Absent.MISSING
            )
        if submodule := self.submodule(f"{module_name}.{name}"):
            return submodule
        if module is None:
            return Absent.MISSING if self.view.context.upstream.owns(module_name) else Absent.UNKNOWN
        if found is Absent.UNKNOWN or module.problem or (name.startswith("__") and name in _MODULE_ATTRIBUTES):
            return Absent.UNKNOWN
        return self._dynamic(module, name)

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

    def _dynamic(self, module: Module, name: str) -> Lookup:
        """Look for a name that the top of a module does not bind: in its `__getattr__`, or set by a function."""
        if hooks := [function for function in module.outline.functions if function.qualname == "__getattr__"]:
            return self._from_getattr(module, hooks[-1], name)
        writes = "__getattr__" in module.outline.names or _writes_globals(module)
        return Absent.UNKNOWN if writes or _declares_global(module, name) else Absent.MISSING

    def _from_getattr(self, module: Module, hook: Function, name: str) -> Lookup:
        if re.search(rf"""== ["']{re.escape(name)}["']:\s*raise\b""", hook.bare_code):
            return Absent.MISSING
        if f'"{name}"' in module.bare_code or f"'{name}'" in module.bare_code:
            return _served(module, hook, name)
        closed = "AttributeError" in hook.bare_code and _LOOKS_UP_A_TABLE.search(hook.bare_code)
        return Absent.MISSING if closed and not self._imports_its_table(module, hook) else Absent.UNKNOWN

    def _imports_its_table(self, module: Module, hook: Function) -> bool:
        tables = re.findall(r"\bin (\w+)|(\w+)\.get\(|(\w+)\[", hook.bare_code)
        return any(isinstance(module.outline.names.get("".join(table)), t.Imported) for table in tables)


_MODULE_ATTRIBUTES = frozenset(
    {"__name__", "__file__", "__path__", "__doc__", "__dict__", "__spec__", "__package__", "__loader__", "__class__"}
)


def _writes_globals(module: Module) -> bool:
    """Whether a module may bind any name, through `globals()`, `sys.modules` or `exec`."""
    mentions = any(word in module.data for word in (b"globals()", b"sys.modules[", b"exec("))
    return mentions and _WRITES_GLOBALS.search(module.bare_code) is not None


def _declares_global(module: Module, name: str) -> bool:
    mentions = b"global " in module.data
    return mentions and re.search(rf"^\s+global .*\b{re.escape(name)}\b", module.bare_code, re.M) is not None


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


def _served(module: Module, hook: Function, name: str) -> Member:
    """What `__getattr__` returns under `if name == "..."`, where it is written that way."""
    returns = (site for site in module.scope.sites(hook) if isinstance(site, ReturnSite))
    term = next((site.term for site in returns if _asks_for(site.guard, name)), t.OPAQUE)
    return Member(module.scope.enter(hook), name, term, hook.line)


def _asks_for(guard: Guard | None, name: str) -> bool:
    test = guard.condition if guard else None
    return isinstance(test, t.Operation) and test.operator == "Eq" and t.text_of(test.operands[1]) == name
