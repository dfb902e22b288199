"""An attribute that only subclasses of a value's declared class had, and that none of them has now."""

from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.case import Case, Missing
from m2m.analysis.changes.delta import Delta
from m2m.analysis.changes.successors import counterpart
from m2m.analysis.draft import DraftFinding, review
from m2m.analysis.site_check import WhichSites, checks
from m2m.analysis.subclasses import upstream_subclasses
from m2m.model.findings import Use
from m2m.semantic.inference.classes import declaring
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.patches import is_probed
from m2m.semantic.inference.values import Absent, Class, Instance, Member
from m2m.semantic.inference.view import View
from m2m.semantic.syntax.code import ReadSite


class SubclassAttribute(Missing, frozen=True):
    """The downstream reads, on a value that is declared as a base, what the subclasses lost."""

    rule: ClassVar[str] = "subclass-attribute"
    base: str

    def effect(self, raises: str) -> str:
        return f"no upstream subclass of `{self.base}` has it, so this raises {raises} on any of them"


@checks(ReadSite, WhichSites.UNRESOLVED)
def read(case: Case, site: ReadSite) -> Iterator[DraftFinding]:
    name = site.term.name
    if name not in case.delta.lost_definitions or is_probed(site, name):
        return
    for old, new in case.pairs(site.term.base):
        if not (isinstance(old, Instance) and isinstance(new, Instance) and old.cls.module.upstream):
            continue
        if declaring(case.old, old.cls, name, None) or case.new.types.has(new, name) is not False:
            continue
        home = _subclass_that_had(case.old, case.delta, old.cls, name)
        before = case.old.classes.lookup(home, name, None) if home else None
        now = counterpart(case.new, home) if home else None
        if isinstance(before, Member) and now and case.new.classes.lookup(now, name, None) is Absent.MISSING:
            if not any(declaring(case.new, cls, name, None) for cls in upstream_subclasses(case.new, new.cls)):
                use = Use.CALL if site.called else Use.ATTRIBUTE
                yield review(SubclassAttribute(case.loss(before), old.cls.name).draft(use, "AttributeError"))


@remembered(None)
def _subclass_that_had(view: View, delta: Delta, base: Class, name: str) -> Class | None:
    """A subclass that defined the name, in one of the files that lost such a definition."""
    modules = map(view.upstream_module, delta.lost_definitions[name])
    classes = (Class(module.scope, each) for module in modules for each in module.outline.classes if each.bases)
    derived = (cls for cls in classes if base in view.classes.mro(cls).classes)
    return next((cls for cls in derived if declaring(view, cls, name, None) == cls), None)
