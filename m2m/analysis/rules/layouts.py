"""A struct that is sent or unpacked by position, and whose fields changed."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from m2m.analysis.case import Case, DraftFinding, review
from m2m.analysis.changes import wording
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import records
from m2m.semantic.inference import values as v
from m2m.semantic.inference.values import Class
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassSite, NameSite, Passing, ReadSite, UnpackSite


def named(case: Case, site: NameSite) -> Iterator[DraftFinding]:
    term = site.term
    if isinstance(term, t.Global):
        term = case.scope.module.outline.names.get(term.name, t.OPAQUE)
    if (
        isinstance(term, t.Imported)
        and (term.name or "").lstrip("_")[:1].isupper()
        and case.old.world.upstream.owns(term.module)
    ):
        yield from _used(case, site)


def in_module(case: Case, site: ReadSite) -> Iterator[DraftFinding]:
    if site.term.name[:1].isupper():
        yield from _used(case, site)


def _used(case: Case, site: NameSite | ReadSite) -> Iterator[DraftFinding]:
    for old, new in case.pairs(site.term):
        if isinstance(old, Class) and isinstance(new, Class) and old != new and (change := _change(case, old, new)):
            effect = "whatever writes or reads it by position must change with it"
            yield review(
                DraftFinding(
                    symbol=old.symbol,
                    kind=Kind.LAYOUT,
                    use=Use.ATTRIBUTE,
                    change=change[0],
                    effect=effect,
                    words=change[1],
                    assumes_old_is_right=True,
                )
            )


def unpacked(case: Case, site: UnpackSite) -> Iterator[DraftFinding]:
    for old, new in case.pairs(site.term):
        if (
            not isinstance(old, v.Instance)
            or not isinstance(new, v.Instance)
            or not (change := _change(case, old.cls, new.cls))
        ):
            continue
        before, after = (
            records.positional_layout(case.old, old.cls) or [],
            records.positional_layout(case.new, new.cls) or [],
        )
        draft = partial(
            DraftFinding, symbol=old.cls.symbol, kind=Kind.LAYOUT, use=Use.ATTRIBUTE, change=change[0], words=change[1]
        )
        taken = site.count - site.starred
        if site.accepts(len(before)) and not site.accepts(len(after)):
            yield draft(effect=f"this unpacks {site.count}, which raises ValueError", raises="ValueError")
        elif site.accepts(len(before)) and before[:taken] != after[:taken]:
            yield draft(effect="this unpacks other fields than before, with no error", assumes_old_is_right=True)


def field_order(case: Case, site: ClassSite) -> Iterator[DraftFinding]:
    """A dataclass whose required field now follows an inherited one with a default."""
    cls = Class(case.scope, site.definition)
    if not site.definition.decorators or not case.old.classes.mro(cls).upstream or not records.style_of(case.new, cls):
        return
    if (clash := _required_after_default(case.new, cls)) and not _required_after_default(case.old, cls):
        base = next((b for b in case.new.classes.mro(cls).upstream if clash[0] in b.definition.members), None)
        if base:
            change = f"`{base.name}` has the new field `{clash[0]}`, with a default"
            effect = f"the required `{clash[1]}` now follows it, so defining this class raises TypeError"
            line = case.scope.line(site.line)
            yield DraftFinding(
                symbol=base.symbol,
                kind=Kind.FIELD,
                use=Use.SUBCLASS,
                change=change,
                effect=effect,
                words=clash[:1],
                lines=(line, line),
            )


def _required_after_default(view: View, cls: Class) -> tuple[str, str] | None:
    fields = [field for field in records.fields_of(view, cls) if field.passing is not Passing.KEYWORD]
    return next(((a.name, b.name) for a, b in pairwise(fields) if not a.required and b.required), None)


def _change(case: Case, old: Class, new: Class) -> tuple[str, tuple[str, ...]] | None:
    """What changed, and the fields concerned."""
    before = records.positional_layout(case.old, old) if old.module.upstream else None
    after = records.positional_layout(case.new, new) if before else None
    if not before or not after or before == after:
        return None
    return wording.layout_change(new.name, before, after), tuple(sorted(set(before) ^ set(after)))
