"""A read on a value of unknown type, where the chain of names points to one upstream class that lost the attribute."""

import re
from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.case import Case, Missing
from m2m.analysis.changes.delta import Delta
from m2m.analysis.changes.successors import counterpart
from m2m.analysis.draft import DraftFinding, review
from m2m.analysis.site_check import WhichSites, checks
from m2m.model.findings import Use
from m2m.semantic.inference.classes import declaring, own_members
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.patches import is_probed
from m2m.semantic.inference.values import ANYTHING, Absent, Class, Instance, Member
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ReadSite


class GuessedAttribute(Missing, frozen=True):
    """An attribute is gone from the one class that the name of an untyped value suggests."""

    rule: ClassVar[str] = "guessed-attribute"
    variable: str
    cls: str

    def effect(self, raises: str) -> str:
        return f"if `{self.variable}` is of the class `{self.cls}`, as its name suggests, this raises {raises}"


@checks(ReadSite, WhichSites.UNRESOLVED)
def read(case: Case, site: ReadSite) -> Iterator[DraftFinding]:
    name, holder = site.term.name, t.leaf(site.term.base)
    if name not in case.delta.lost_definitions or not holder or isinstance(site.term.base, t.Call):
        return
    if case.old.types.of(case.scope, site.term.base) != ANYTHING or is_probed(site, name):
        return
    match _classes_that_had(case.new, case.old, case.delta, name, holder):
        case [(cls, before)]:
            use = Use.CALL if site.called else Use.ATTRIBUTE
            yield review(GuessedAttribute(case.loss(before), holder, cls.name).draft(use, "AttributeError"))


def _classes_that_had(new: View, old: View, delta: Delta, name: str, holder: str) -> list[tuple[Class, Member]]:
    return [(cls, member) for cls, member in _classes_that_lost(new, old, delta, name) if _is_kept_as(old, cls, holder)]


@remembered(())
def _classes_that_lost(new: View, old: View, delta: Delta, name: str) -> list[tuple[Class, Member]]:
    found = []
    for module in map(old.upstream_module, delta.lost_definitions[name]):
        for cls in (Class(module.scope, definition) for definition in module.outline.classes):
            now = counterpart(new, cls) if declaring(old, cls, name, None) == cls else None
            if now and not declaring(new, now, name, None) and new.classes.lookup(now, name, None) is Absent.MISSING:
                found += [(cls, member) for member in own_members(cls, name)][:1]
    return found


@remembered(False)
def _is_kept_as(view: View, cls: Class, holder: str) -> bool:
    """Whether the upstream keeps instances of the class under this name."""
    if holder.replace("_", "").lower() == cls.name.lower():
        return True
    pattern = rf"^ +(self\.)?{re.escape(holder)}\b *(:[^=\n]*|= *)\b{re.escape(cls.name)}\b"
    return any(
        Instance(cls) in view.types.attribute(Instance(Class(module.scope, owner)), holder, module)
        for module in view.search_upstream(cls.name, pattern)[:10]
        for owner in module.outline.classes
    )
