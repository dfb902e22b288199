"""An `__init__` that skips its base's, while inherited code reads an attribute that only the base's sets."""

import re
from collections.abc import Iterator, Set
from typing import ClassVar

from m2m.analysis.callers import calls_in
from m2m.analysis.case import Case
from m2m.analysis.changes.members import changed_members
from m2m.analysis.draft import Details, DraftFinding
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.classes import stores_on_self
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Class, Func, Member
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import FunctionSite, ReadSite, is_receiver

_ON_SELF = re.compile(r"self\.(\w+)")


class SkippedInit(Details, frozen=True):
    """Inherited code now reads an attribute that only the skipped `__init__` of the base sets."""

    rule: ClassVar[str] = "skipped-init"
    attribute: str
    reader: str
    setter: str

    def change(self) -> str:
        return f"`{self.reader}` now reads `self.{self.attribute}`, which `{self.setter}` sets"

    def effect(self, raises: str) -> str:
        return f"this `__init__` skips the base's and never sets it, so that read raises {raises}"


@checks(FunctionSite)
def constructor(case: Case, site: FunctionSite) -> Iterator[DraftFinding]:
    own = Func(case.scope, site.function)
    cls = own.owner
    if own.name != "__init__" or cls is None or not case.old.classes.mro(cls).upstream:
        return
    if any("init" in t.leaf(call.term) and "__" in t.leaf(call.term) for call in calls_in(own.sites)):
        return
    if case.old.classes.mro(cls).classes == case.new.classes.mro(cls).classes:
        return
    if case.new.classes.method(cls, "__getattr__") or "__dict__" in own.function.bare_code:
        return
    was_read = _read_names(case.old, cls)
    candidates = changed_members(case.new, case.old, cls, cls) | (_read_names(case.new, cls) - was_read)
    unset = _unset(case.new, cls, candidates)
    known = _unset(case.old, cls, unset.keys() & was_read)
    for name, (member, reader) in unset.items():
        if name not in known and member.scope.function:
            setter = member.scope.function.qualname
            yield DraftFinding(
                symbol=member.symbol,
                kind=Kind.FIELD,
                use=Use.SUBCLASS,
                details=SkippedInit(name, reader.function.qualname, setter),
                raises="AttributeError",
                raised_elsewhere=True,
            )


def _read_names(view: View, cls: Class) -> set[str]:
    """The attributes of `self` that the inherited methods which can run mention."""
    return {
        name
        for func in _running(view, cls)
        if func.module.upstream
        for name in _ON_SELF.findall(func.function.bare_code)
    }


def _unset(view: View, cls: Class, among: Set[str]) -> dict[str, tuple[Member, Func]]:
    """The attributes that running inherited methods read and nothing that runs sets, with a reader of each."""
    running = _running(view, cls)
    functions = {func.function for func in running}
    unset: dict[str, tuple[Member, Func]] = {}
    for func in (func for func in running if func.module.upstream):
        for name in sorted(set(_ON_SELF.findall(func.function.bare_code)).intersection(among) - unset.keys()):
            members = list(view.classes.members(cls, name))
            never = all(m.on_instance and m.module.upstream and m.scope.function not in functions for m in members)
            if members and never and _reads(func, name):
                unset[name] = (members[0], func)
    return unset


@remembered([])
def _running(view: View, cls: Class) -> list[Func]:
    """The methods that can run on an instance: its public ones, and those that they call."""
    classes = view.classes.mro(cls).classes
    names = {name for base in classes for name in base.definition.members if not name.startswith("_")}
    queue = [Func(base.scope, m) for base in classes if not base.module.upstream for m in base.definition.methods]
    queue += filter(
        None, (view.classes.method(cls, name) for name in sorted(names) if not _only_for_init(classes, name))
    )
    running: dict[object, Func] = {}
    while queue:
        func = queue.pop()
        if func.function not in running and not (func.name == "__init__" and func.module.upstream):
            running[func.function] = func
            for call, name in re.findall(r"\b(self|super\(\))\.(\w+)", func.function.bare_code):
                queue += filter(None, [view.classes.method(cls, name, None if call == "self" else func.owner)])
    return sorted(running.values(), key=lambda func: func.symbol)


def _only_for_init(classes: tuple[Class, ...], name: str) -> bool:
    """Whether `__init__` is the one method that calls this one."""
    users = [m.name for base in classes for m in base.definition.methods if f"self.{name}(" in m.bare_code]
    return bool(users) and set(users) == {"__init__"}


def _reads(func: Func, name: str) -> bool:
    """Whether it reads the attribute before it sets it, with no `hasattr` in the way."""
    first_store = min((site.line for found, site, _ in stores_on_self(func.sites) if found == name), default=1 << 30)
    probed = f'hasattr(self, "{name}")' in func.function.bare_code.replace("'", '"')
    reads = (site for site in func.sites if isinstance(site, ReadSite) and is_receiver(site.term.base))
    return not probed and any(site.term.name == name and site.line <= first_store for site in reads)
