"""Reporting one root cause once."""

from collections.abc import Hashable
from typing import TypeVar

from m2m.analysis.case import Case, Fault
from m2m.model.changes import Kind
from m2m.model.findings import Severity, Use
from m2m.semantic.syntax.code import ImportSite

T = TypeVar("T")


def without_repeats(found: list[tuple[Case, T, Fault]]) -> list[tuple[Case, T, Fault]]:
    """Of the faults of one file that say the same, the first break, or else the first review."""
    ordered = sorted(found, key=lambda each: (each[2].severity is not Severity.BREAK, _line(each[0], each[2])))
    broken = {fault.symbol for _, _, fault in found if fault.severity is Severity.BREAK}
    imported = {
        fault.symbol for _, _, fault in found if fault.use is Use.IMPORT and fault.raises == "ModuleNotFoundError"
    }
    replaced = {fault.symbol for _, _, fault in found if fault.use in (Use.OVERRIDE, Use.PATCH)}
    mended = {(fault.file, _line(case, fault)) for case, _, fault in found if fault.severity is Severity.BREAK}
    laid_out = {_line(case, fault) for case, _, fault in found if fault.kind is Kind.LAYOUT and fault.raises}
    kept: dict[Hashable, tuple[Case, T, Fault]] = {}
    for case, rule, fault in ordered:
        if fault.kind is Kind.LAYOUT and fault.severity is Severity.REVIEW and fault.symbol in broken:
            continue
        if fault.kind is Kind.BEHAVIOUR and (fault.file, _line(case, fault)) in mended:
            continue
        if fault.kind is Kind.RETURN and _line(case, fault) in laid_out:
            continue
        if fault.use is Use.COPY and not fault.lines and fault.symbol in replaced:
            continue
        if fault.use in (Use.ATTRIBUTE, Use.CALL) and fault.symbol in imported and fault.raises == "AttributeError":
            continue
        kept.setdefault(_key(case, fault), (case, rule, fault))
    return list(kept.values())


def _line(case: Case, fault: Fault) -> int:
    return fault.lines[0] if fault.lines else case.scope.line(case.spot.site.line)


def _key(case: Case, fault: Fault) -> Hashable:
    if fault.severity is Severity.REVIEW and fault.kind in (Kind.LAYOUT, Kind.DEPRECATED):
        return fault.symbol, fault.kind
    if isinstance(site := case.spot.site, ImportSite) and fault.symbol == site.term.module:
        return fault.symbol, case.scope
    if fault.raises == "NameError":
        return fault.symbol, fault.use
    if fault.use is Use.PATCH and case.scope.function:
        # Swapping a name in and back out again is one patch.
        return fault.symbol, fault.use, fault.kind, case.scope.function

    return fault.symbol, fault.kind, fault.file, _line(case, fault), fault.words
