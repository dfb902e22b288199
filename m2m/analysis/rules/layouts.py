"""A struct that is sent or unpacked by position, and whose fields changed."""

from collections.abc import Iterator
from itertools import pairwise
from typing import ClassVar

from msgspec.structs import replace

from m2m.analysis.case import Case
from m2m.analysis.changes import wording
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import records
from m2m.semantic.inference import values as v
from m2m.semantic.inference.values import Class
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassSite, NameSite, Passing, ReadSite, UnpackSite


class PositionalLayout(Details, frozen=True):
    """The downstream names a struct whose fields travel by position, and changed."""

    rule: ClassVar[str] = "positional-layout"
    cls: str
    old: tuple[str, ...]
    new: tuple[str, ...]

    def change(self) -> str:
        return wording.layout_change(self.cls, self.old, self.new)

    def effect(self, raises: str) -> str:
        return "whatever writes or reads it by position must change with it"

    def draft(self, symbol: str) -> DraftFinding:
        names = tuple(sorted(set(self.old) ^ set(self.new)))
        return DraftFinding(details=self, symbol=symbol, kind=Kind.LAYOUT, use=Use.ATTRIBUTE, names=names)


class UnpackedLayout(PositionalLayout, frozen=True):
    """The downstream unpacks such a struct."""

    rule: ClassVar[str] = "unpacked-layout"
    unpacks: int

    def effect(self, raises: str) -> str:
        if raises:
            return f"this unpacks {self.unpacks}, which raises {raises}"
        return "this unpacks other fields than before, with no error"


class FieldOrder(Details, frozen=True):
    """A required field of a downstream dataclass now follows an inherited one with a default."""

    rule: ClassVar[str] = "field-order"
    base: str
    with_default: str
    required: str

    def change(self) -> str:
        return f"`{self.base}` has the new field `{self.with_default}`, with a default"

    def effect(self, raises: str) -> str:
        return f"the required `{self.required}` now follows it, so defining this class raises {raises}"


@checks(NameSite)
def named(case: Case, site: NameSite) -> Iterator[DraftFinding]:
    term = site.term
    if isinstance(term, t.Global):
        term = case.scope.module.outline.names.get(term.name, t.OPAQUE)
    if (
        isinstance(term, t.Imported)
        and (term.name or "").lstrip("_")[:1].isupper()
        and case.old.context.upstream.owns(term.module)
    ):
        yield from _used(case, site)


@checks(ReadSite)
def in_module(case: Case, site: ReadSite) -> Iterator[DraftFinding]:
    if site.term.name[:1].isupper():
        yield from _used(case, site)


def _used(case: Case, site: NameSite | ReadSite) -> Iterator[DraftFinding]:
    for old, new in case.pairs(site.term):
        if isinstance(old, Class) and isinstance(new, Class) and old != new and (change := _change(case, old, new)):
            yield review(replace(change.draft(old.symbol), assumes_old_is_right=True))


@checks(UnpackSite)
def unpacked(case: Case, site: UnpackSite) -> Iterator[DraftFinding]:
    for old, new in case.pairs(site.term):
        if not isinstance(old, v.Instance) or not isinstance(new, v.Instance):
            continue
        if not (change := _change(case, old.cls, new.cls)) or not site.accepts(len(change.old)):
            continue
        draft = UnpackedLayout(change.cls, change.old, change.new, site.count).draft(old.cls.symbol)
        taken = site.count - site.starred
        if not site.accepts(len(change.new)):
            yield replace(draft, raises="ValueError")
        elif change.old[:taken] != change.new[:taken]:
            yield replace(draft, assumes_old_is_right=True)


@checks(ClassSite)
def field_order(case: Case, site: ClassSite) -> Iterator[DraftFinding]:
    cls = Class(case.scope, site.definition)
    if not site.definition.decorators or not case.old.classes.mro(cls).upstream or not records.record_of(case.new, cls):
        return
    if (clash := _required_after_default(case.new, cls)) and not _required_after_default(case.old, cls):
        base = next((b for b in case.new.classes.mro(cls).upstream if clash[0] in b.definition.members), None)
        if base:
            line = case.scope.line(site.line)
            yield DraftFinding(
                symbol=base.symbol,
                kind=Kind.FIELD,
                use=Use.SUBCLASS,
                details=FieldOrder(base.name, *clash),
                raises="TypeError",
                names=clash[:1],
                lines=(line, line),
            )


def _required_after_default(view: View, cls: Class) -> tuple[str, str] | None:
    fields = [field for field in records.fields_of(view, cls) if field.passing is not Passing.KEYWORD]
    return next(((a.name, b.name) for a, b in pairwise(fields) if not a.required and b.required), None)


def _change(case: Case, old: Class, new: Class) -> PositionalLayout | None:
    """Both layouts of a positional struct, if they differ."""
    before = records.positional_layout(case.old, old) if old.module.upstream else None
    after = records.positional_layout(case.new, new) if before else None
    if not before or not after or before == after:
        return None
    return PositionalLayout(new.name, tuple(before), tuple(after))
