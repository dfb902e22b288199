"""Upstream code that now gets at a patched function through a binding which the patch does not reach."""

import re
from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.case import Case
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.values import Class, Func, Member
from m2m.semantic.modules import Module
from m2m.semantic.syntax import terms as t


class BypassedPatch(Details, frozen=True):
    """A module now imports a patched function by name, and so keeps the original."""

    rule: ClassVar[str] = "bypassed-patch"
    target: str
    reader: str
    module: str

    def change(self) -> str:
        return f"`{self.reader}` now calls `{self.target}`, which `{self.module}` imports by name"

    def effect(self, raises: str) -> str:
        return "this patch does not reach that name, unless it is made before that import"


def bypassed(case: Case, patched: Member) -> Iterator[DraftFinding]:
    """A review if code that the patching class or function uses has started to call its own copy of the name."""
    name = patched.name
    paths = case.delta.gained_calls.get(name, ()) if patched.owner is None else ()
    origin = case.new.names.origin(patched).symbol if paths else ""
    for func in _used_around(case, name) if paths else ():
        module = func.module
        if module.path in paths and module is not patched.module and _newly_imports(case, module, name, origin):
            if not re.search(rf"\b{module.name.rpartition('.')[2]}\b[.,\s\"']+{name}\b", case.scope.module.bare_code):
                details = BypassedPatch(name, func.function.qualname, module.name)
                yield review(
                    DraftFinding(details=details, symbol=func.symbol, kind=Kind.BEHAVIOUR, use=Use.PATCH, names=(name,))
                )
                return


def _used_around(case: Case, name: str) -> Iterator[Func]:
    """The upstream functions that call `name`, and that the class or the function which makes the patch calls."""
    module, outer = case.scope.module, case.scope.function
    around = (outer.owner.methods if outer.owner else [outer]) if outer else []
    called = set(re.findall(r"(\w+)\(", "\n".join(each.bare_code for each in around) or module.bare_code))
    for word in sorted(called & module.outline.names.keys()):
        for value in case.new.types.of(module.scope, module.outline.names[word]):
            funcs = [value] if isinstance(value, Func) else []
            for base in case.new.classes.mro(value).upstream if isinstance(value, Class) else ():
                methods = (each for each in base.definition.methods if each.name in called or each.name == "__init__")
                funcs += (Func(base.scope, each) for each in methods)
            yield from (func for func in funcs if func.module.upstream and f"{name}(" in func.function.bare_code)


def _newly_imports(case: Case, module: Module, name: str, origin: str) -> bool:
    before, bound = case.old.module(module.name), case.new.names.own(module, name)
    if before is None or name in before.outline.names or not isinstance(bound, Member):
        return False
    return isinstance(module.outline.names.get(name), t.Imported) and case.new.names.origin(bound).symbol == origin
