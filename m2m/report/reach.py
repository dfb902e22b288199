"""How far the analysis reached, in words. A claim that nothing is broken is never shown without it."""

from m2m.report.model import Report
from m2m.report.words import count, quote, series


def reach(report: Report) -> str:
    """A clause with the uses that were checked, those that were not resolved, and the files that were skipped."""
    coverage = report.coverage
    skipped = f"{count(len(report.skipped), 'file')} skipped" if report.skipped else "no file skipped"
    if coverage.unused:
        return f"read {count(coverage.files, 'file')}; {skipped}"
    checked = f"checked {count(coverage.checked, 'use')} in {count(coverage.files, 'file')}"
    return f"{checked}; {coverage.unresolved:,} could not be resolved; {skipped}"


def no_use(report: Report) -> str:
    """A clause that says that the downstream does not use the upstream at all. Empty if it does."""
    names = report.coverage.unused
    return f"nothing here uses {series(map(quote, names))}, so there was nothing to check" if names else ""
