"""Reporting one root cause once."""

from collections.abc import Hashable
from typing import TypeVar

from m2m.analysis.case import Case
from m2m.analysis.draft import DraftFinding
from m2m.analysis.drift import BodyDrift
from m2m.analysis.rules.rejections import RejectedArgument
from m2m.model.changes import Kind
from m2m.model.findings import Finding, Severity, Use
from m2m.semantic.syntax.code import DottedTextSite, ImportSite

T = TypeVar("T")


def without_repeats(found: list[tuple[Case, T, DraftFinding]]) -> list[tuple[Case, T, DraftFinding]]:
    """Of the drafts of one file that say the same, the first break, or else the first review."""
    ordered = sorted(found, key=lambda each: (each[2].severity is not Severity.BREAK, _line(each[0], each[2])))
    broken = {draft.symbol for _, _, draft in found if draft.severity is Severity.BREAK}
    imported = {
        draft.symbol for _, _, draft in found if draft.use is Use.IMPORT and draft.raises == "ModuleNotFoundError"
    }
    replaced = {draft.symbol for _, _, draft in found if draft.use in (Use.OVERRIDE, Use.PATCH)}
    failing = (
        each for each in found if each[2].severity is Severity.BREAK or type(each[2].details) is RejectedArgument
    )
    broken_lines = {(draft.file, _line(case, draft)) for case, _, draft in failing}
    unpacked_lines = {_line(case, draft) for case, _, draft in found if draft.kind is Kind.LAYOUT and draft.raises}
    patched = {draft.symbol for _, _, draft in found if draft.use is Use.PATCH and isinstance(draft.details, BodyDrift)}
    kept: dict[Hashable, tuple[Case, T, DraftFinding]] = {}
    for case, rule, draft in ordered:
        if isinstance(case.use_site.site, DottedTextSite) and not draft.raises and draft.symbol in broken:
            continue
        if draft.kind is Kind.LAYOUT and draft.severity is Severity.REVIEW and draft.symbol in broken:
            continue
        if draft.kind is Kind.BEHAVIOUR and (draft.file, _line(case, draft)) in broken_lines:
            continue
        if draft.kind is Kind.RETURN and _line(case, draft) in unpacked_lines:
            continue
        if draft.use is Use.COPY and not draft.lines and draft.symbol in replaced:
            continue
        if draft.use is Use.OVERRIDE and isinstance(draft.details, BodyDrift) and draft.symbol in patched:
            continue
        if draft.use in (Use.ATTRIBUTE, Use.CALL) and draft.symbol in imported and draft.raises == "AttributeError":
            continue
        kept.setdefault(_key(case, draft), (case, rule, draft))
    return list(kept.values())


def without_overlap(findings: list[Finding]) -> list[Finding]:
    """The findings of one file, where drift in a function and a finding inside it report one change only once.

    Drift of one statement gives way to the finding. A larger one stands for the reviews on the names that it lists.
    """
    drifts = {finding: drift for finding in findings if (drift := BodyDrift.of(finding))}
    repeated: set[Finding] = set()
    for outer, drift in drifts.items():
        inside = [
            f for f in findings if f not in drifts and f.file == outer.file and outer.line < f.line <= outer.end_line
        ]
        if drift.added <= 1 and drift.removed <= 2:
            repeated.update(outer for f in inside if f.commit and f.commit == outer.commit)
        else:
            repeated.update(
                f for f in inside if f.kind is Kind.BEHAVIOUR and f.names and set(f.names) <= set(drift.now_uses)
            )
    return [finding for finding in findings if finding not in repeated]


def _line(case: Case, draft: DraftFinding) -> int:
    return draft.lines[0] if draft.lines else case.scope.line(case.use_site.site.line)


def _key(case: Case, draft: DraftFinding) -> Hashable:
    """What two drafts share if they report the same cause."""
    if draft.severity is Severity.REVIEW and draft.kind in (Kind.LAYOUT, Kind.DEPRECATED, Kind.ABSTRACT):
        return draft.symbol, draft.kind
    if draft.kind is Kind.BEHAVIOUR and draft.names:
        return draft.symbol, type(draft.details), draft.names
    if isinstance(site := case.use_site.site, ImportSite) and draft.symbol == site.term.module:
        return draft.symbol, case.scope
    if draft.raises == "NameError":
        return draft.symbol, draft.use
    if draft.use is Use.PATCH and case.scope.function:
        # Swapping a name in and back out again is one patch.
        return draft.symbol, draft.use, draft.kind, case.scope.function

    return draft.symbol, draft.kind, draft.file, _line(case, draft), draft.names
