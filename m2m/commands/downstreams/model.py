"""The report of `m2m downstreams`, and its table."""

from m2m.commands.rows.model import Result, ResultRow, TableReport, evidence, exit_code, tally
from m2m.commands.rows.table import Entry, ResultTable
from m2m.model.findings import Finding, Waived
from m2m.report.model import RangeSummary
from m2m.report.words import count, quote, sentence, series, short


class Dependent(ResultRow, frozen=True, kw_only=True):
    version: str | None = None
    """The release or commit that was read. None for files on this machine."""
    requires: str = ""
    """The versions of the upstream that it allows, if it states any."""
    findings: tuple[Finding, ...] = ()
    waived: tuple[Waived, ...] = ()


class DownstreamsReport(TableReport, frozen=True, kw_only=True):
    range: RangeSummary
    packages: tuple[str, ...]
    downstreams: tuple[Dependent, ...]


def table_of(report: DownstreamsReport) -> ResultTable:
    span, rows = report.range, report.downstreams
    names = series(map(quote, report.packages), 3)
    notes = [f"Unused: no Python file there imports or names {names}."] * any(
        row.result is Result.UNUSED for row in rows
    )
    notes += [f"{count(waived, 'finding')} waived."] if (waived := sum(len(row.waived) for row in rows)) else []
    return ResultTable(
        heading=f"{names} {short(span.old)}..{short(span.new)}: {count(span.commits, 'commit')}",
        columns=("Downstream", "Version", "Result", "Evidence"),
        entries=list(map(_entry, rows)),
        summary=sentence(tally(rows)),
        exit_code=exit_code(rows),
        notes=[*notes, *report.notices, "No test was run, and source does not show every change of behaviour."],
        own_files=False,
    )


def _entry(row: Dependent) -> Entry:
    notes = [row.reason] if row.reason else []
    notes += [f"It requires {quote(row.requires)}."] if row.requires and row.findings else []
    cells = (row.name, short(row.version or ""), row.result.words, ", ".join(evidence(row, row.findings)))
    return Entry(row, row.name, cells, row.findings, notes=notes)
