"""A read on a value of unknown type, where the chain of names points to one upstream class that lost the attribute."""

import re
from collections.abc import Iterator

from m2m.contracts.successors import counterpart
from m2m.impact.case import Case, Fault, review
from m2m.impact.model import Use
from m2m.source import terms as t
from m2m.source.classes import own_members
from m2m.source.code import ReadSite
from m2m.source.memo import remembered
from m2m.source.values import ANYTHING, Absent, Class, Instance, Member
from m2m.source.view import View


def read(case: Case, site: ReadSite) -> Iterator[Fault]:
    name, holder = site.term.name, t.leaf(site.term.base)
    if name not in case.delta.lost_definitions or not holder or isinstance(site.term.base, t.Call):
        return
    if case.old.types.of(case.scope, site.term.base) != ANYTHING or _is_probed(site):
        return
    match _classes_that_had(case, name, holder):
        case [(cls, before)]:
            use = Use.CALL if site.called else Use.ATTRIBUTE
            effect = f"if `{holder}` is a `{cls.name}`, as its name suggests, this raises AttributeError"
            yield review(case.gone(before, use, effect, "AttributeError"))


def _classes_that_had(case: Case, name: str, holder: str) -> list[tuple[Class, Member]]:
    changed = {path: case.old.files[path] for path in case.delta.paths if path in case.old.files}
    found = []
    for path in case.old.world.matching(changed, name, rf"(def |self\.|^ +){re.escape(name)}\b *[(:=]"):
        module = case.old.upstream_module(path)
        for cls in (Class(module.scope, definition) for definition in module.outline.classes):
            before = next(own_members(cls, name), None)
            now = counterpart(case.new, cls) if before else None
            if before and now and case.new.classes.lookup(now, name, None) is Absent.MISSING:
                found += [(cls, before)] if _is_called(case.old, cls, holder) else []
    return found


@remembered(False)
def _is_called(view: View, cls: Class, holder: str) -> bool:
    """Whether the upstream keeps instances of the class under this name."""
    if holder.replace("_", "").lower() == cls.name.lower():
        return True
    pattern = rf"^ +(self\.)?{re.escape(holder)}\b *(:[^=\n]*|= *)\b{re.escape(cls.name)}\b"
    return any(
        Instance(cls) in view.types.attribute(Instance(Class(module.scope, owner)), holder, module)
        for module in view.search_upstream(cls.name, pattern)[:10]
        for owner in module.outline.classes
    )


def _is_probed(site: ReadSite) -> bool:
    conditions = (link.condition for link in site.guard.chain()) if site.guard else ()
    return any(isinstance(c, t.Call) and site.term.name in map(t.text_of, c.args) for c in conditions)
