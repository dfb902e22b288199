"""A value that is set for the upstream to read, and that it no longer reads or no longer accepts."""

from collections.abc import Iterator
from typing import ClassVar

from msgspec.structs import replace

from m2m.analysis.case import Case, Missing
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import records
from m2m.semantic.inference.values import Absent, Class, Instance, Member
from m2m.semantic.inference.view import View
from m2m.semantic.syntax.code import ClassSite, Function, StoreSite, is_receiver


class UnreadAssignment(Missing, frozen=True):
    """The downstream sets an attribute that the upstream no longer has."""

    rule: ClassVar[str] = "unread-assignment"
    in_class_body: bool

    def effect(self, raises: str) -> str:
        value = "the value that this class gives it" if self.in_class_body else "what is assigned here"
        return f"the upstream no longer reads {value}"


class ReadOnlyAttribute(Details, frozen=True):
    """The downstream assigns to an attribute that no longer takes a value."""

    rule: ClassVar[str] = "read-only-attribute"
    cls: str
    name: str
    frozen: bool
    """Whether the whole class is frozen. Otherwise the attribute is a property with no setter."""

    def change(self) -> str:
        return f"`{self.cls}` is now frozen" if self.frozen else f"`{self.cls}.{self.name}` is now a read-only property"

    def effect(self, raises: str) -> str:
        return f"this assignment raises {raises}"


@checks(StoreSite)
def on_an_object(case: Case, site: StoreSite) -> Iterator[DraftFinding]:
    for old, new in case.pairs(site.base):
        if not isinstance(old, Instance) or not isinstance(new, Instance):
            continue
        if any("__setattr__" in base.definition.members for base in case.new.classes.mro(new.cls).upstream):
            continue
        before, after = _in_upstream(case.old, old.cls, site.name), _in_upstream(case.new, new.cls, site.name)
        if before and not after and site.name in case.delta.lost_words:
            draft = UnreadAssignment(case.loss(before), in_class_body=False).draft(Use.ATTRIBUTE)
            if draft.successor or not is_receiver(site.base):
                yield review(draft)
        elif after and (details := _refusal(case.new, new.cls, after)):
            if not before or not _refusal(case.old, old.cls, before):
                yield DraftFinding(
                    symbol=(before or after).symbol,
                    kind=Kind.FIELD,
                    use=Use.ATTRIBUTE,
                    details=details,
                    raises="AttributeError",
                    names=("property", "frozen"),
                )


@checks(ClassSite)
def in_a_subclass(case: Case, site: ClassSite) -> Iterator[DraftFinding]:
    """A class attribute by which a subclass configures its base."""
    cls, definition = Class(case.scope, site.definition), site.definition
    for name in sorted(each for each in definition.members if each in case.delta.lost_definitions):
        before = case.old.classes.lookup(cls, name, cls) if definition.bases else None
        if not isinstance(before, Member) or not before.module.upstream or before.definition or before.on_instance:
            continue
        if case.new.classes.lookup(cls, name, cls) is Absent.MISSING:
            draft = UnreadAssignment(case.loss(before), in_class_body=True).draft(Use.OVERRIDE)
            if (draft.successor or "").rpartition(".")[2] not in definition.members:
                line = case.scope.line(definition.lines[name])
                yield review(replace(draft, lines=(line, line), assumes_old_is_right=True))


def _in_upstream(view: View, cls: Class, name: str) -> Member | None:
    return next((member for member in view.classes.members(cls, name) if member.module.upstream), None)


def _refusal(view: View, cls: Class, member: Member) -> ReadOnlyAttribute | None:
    """Why an instance takes no assignment to a member, if it does not."""
    owner, getter, name = member.owner, member.definition, member.name
    bases = view.classes.mro(cls).classes
    if owner is None or next((base for base in bases if name in base.definition.members), None) != owner:
        return None
    if isinstance(getter, Function) and getter.decorator_names == {"property"}:
        settable = any(
            method.name == name and "setter" in method.decorator_names for method in owner.definition.methods
        )
        # A base outside both projects may take assignments in a way of its own.
        unsure = bool(view.classes.mro(cls).opaque)
        return None if settable or unsure else ReadOnlyAttribute(owner.name, name, frozen=False)
    is_frozen = getter is None and records.is_frozen(view, owner)
    return ReadOnlyAttribute(owner.name, name, frozen=True) if is_frozen else None
