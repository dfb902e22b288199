"""A method that changed or went, used on a value that the upstream made and whose class is not known."""

from collections.abc import Iterator

from m2m.analysis.case import Case
from m2m.analysis.changes.successors import counterpart
from m2m.analysis.draft import DraftFinding, Protection, protected
from m2m.analysis.makers import likely_classes, maker_of
from m2m.analysis.rules.attributes import MissingAttribute
from m2m.analysis.rules.calls import compare_calls
from m2m.analysis.site_check import WhichSites, checks
from m2m.model.findings import Use
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import bind_arguments
from m2m.semantic.inference.classes import own_members
from m2m.semantic.inference.patches import is_probed
from m2m.semantic.inference.signatures import of_method
from m2m.semantic.inference.values import Absent, Class
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ReadSite


@checks(CallSite, WhichSites.UNRESOLVED)
def called(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    """A review if the call goes wrong on every likely class that took it before."""
    callee = site.term.callee
    if type(callee) is not t.Attribute or callee.name not in case.delta.changed_headers:
        return
    found = []
    for cls in _classes(case, callee):
        given = [arguments_of(view, case.scope, site.term) for view in (case.old, case.new)]
        before, now = case.old.classes.method(cls, callee.name), counterpart(case.new, cls)
        if before and not before.function.is_property and not bind_arguments(of_method(before), given[0]).problems:
            after = case.new.classes.method(now, callee.name) if now else None
            drafts = compare_calls(case, of_method(before), of_method(after), *given) if after else ()
            found.append([protected(draft, Protection.GUESSED_CLASS, cls.name) for draft in drafts])
    if found and all(found):
        yield from found[0]


@checks(ReadSite, WhichSites.UNRESOLVED)
def read(case: Case, site: ReadSite) -> Iterator[DraftFinding]:
    """A review if every likely class lost the method or property."""
    name = site.term.name
    if name not in case.delta.lost_definitions or is_probed(site, name):
        return
    classes = _classes(case, site.term)
    later = (counterpart(case.new, cls) for cls in classes)
    if classes and all(cls and case.new.classes.lookup(cls, name, None) is Absent.MISSING for cls in later):
        details = MissingAttribute(case.loss(next(own_members(classes[0], name))), site.called, None, "")
        draft = details.draft(Use.CALL if site.called else Use.ATTRIBUTE, "AttributeError")
        yield protected(draft, Protection.GUESSED_CLASS, classes[0].name)


def _classes(case: Case, attribute: t.Attribute) -> tuple[Class, ...]:
    maker = maker_of(case.old, case.scope, attribute)
    return likely_classes(case.old, maker.module.path, attribute.name) if maker else ()
