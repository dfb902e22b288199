"""A report of either command in the one form from which the terminal, Markdown and annotations are written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from m2m.commands.rows.model import Result, ResultRow, breaks
from m2m.model.findings import Finding, Severity
from m2m.model.testing import TestResult
from m2m.report.body import BUDGET, fit_body
from m2m.report.templates import Templates
from m2m.report.terminal import Line, Section
from m2m.report.words import cause_label, clip, count, one_line
from m2m.report.worklist import by_change
from m2m.util.errors import Exit

_STYLES = {
    Result.BROKEN: "red",
    Result.NOT_CHECKED: "magenta",
    Result.REVIEW: "yellow",
    Result.CLEAR: "green",
    Result.UNUSED: "dim",
}
_REVIEWS_SHOWN = 3
_PLACES_SHOWN = 3


@dataclass(frozen=True)
class Entry:
    """A row, with what stands under the table about it."""

    row: ResultRow
    title: str
    cells: tuple[str, ...]
    findings: Sequence[Finding] = ()
    failures: Sequence[TestResult] = ()
    notes: Sequence[str] = ()

    @property
    def has_details(self) -> bool:
        return bool(self.findings or self.failures or self.notes)


@dataclass(frozen=True)
class ResultTable:
    heading: str
    columns: tuple[str, ...]
    entries: Sequence[Entry]
    summary: str
    exit_code: Exit
    notes: Sequence[str] = ()
    unblamed: Sequence[TestResult] = ()
    """The new failures that were traced to no row."""
    own_files: bool = True
    """Whether the findings are in this repository."""

    def sections(self) -> list[Section]:
        summary = Line(self.summary, style="bold red" if self.exit_code else "bold")
        unblamed = [Line("Traced to no package", style="bold red"), *_failures(self.unblamed)]
        return [
            [Line(self.heading, style="bold")],
            self._grid() if self.entries else (),
            *(_details(entry) for entry in self.entries if entry.has_details),
            unblamed if self.unblamed else (),
            map(Line, self.notes),
            [summary],
        ]

    def markdown(self, templates: Templates, head: str | None, budget: int = BUDGET) -> str:
        values: dict[str, object] = {"table": self, "head": head, "cause_of": cause_of}
        return fit_body(templates, "table/comment.md.j2", values, _importance, budget)

    def _grid(self) -> Iterator[Line]:
        rows = [self.columns, *(tuple(map(one_line, entry.cells)) for entry in self.entries)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        styles = ["bold", *(_STYLES[entry.row.result] for entry in self.entries)]
        for cells, style in zip(rows, styles, strict=True):
            yield Line("  ".join(map(str.ljust, cells, widths)).rstrip(), style=style, wrap=False, aligned=True)


def cause_of(finding: Finding) -> str:
    """The release or commit that caused a finding. Empty if none is known."""
    return cause_label(finding.commit, finding.pr, finding.version) if finding.commit or finding.version else ""


def _details(entry: Entry) -> Iterator[Line]:
    yield Line(f"{entry.title}: {entry.row.result.words}", style=f"bold {_STYLES[entry.row.result]}")
    yield from (Line(note, 2) for note in entry.notes)
    for findings in by_change(breaks(entry.findings)):
        yield from _change(findings, "", len(findings))
    yield from _failures(entry.failures)
    reviews = by_change(finding for finding in entry.findings if finding.severity is Severity.REVIEW)
    for findings in reviews[:_REVIEWS_SHOWN]:
        yield from _change(findings, "To review: ", _PLACES_SHOWN)
    if rest := len(reviews[_REVIEWS_SHOWN:]):
        yield Line(f"and {count(rest, 'more change')} to review; --format json lists them all", 2, "dim")


def _change(findings: list[Finding], lead: str, most: int) -> Iterator[Line]:
    first = findings[0]
    cause = f" ({cause_of(first)})" if cause_of(first) else ""
    yield Line(f"{lead}{clip(first.change or first.message, 400)}{cause}", 2)
    for effect, places in groupby(findings[:most], key=lambda finding: finding.effect):
        yield from (Line(f"{each.file}:{each.line}", 4, "cyan", wrap=False) for each in places)
        yield Line(effect, 6, "dim")
    if rest := len(findings[most:]):
        yield Line(f"and {count(rest, 'more place')}", 4, "dim")


def _failures(tests: Sequence[TestResult]) -> Iterator[Line]:
    def cause(test: TestResult) -> tuple[str, str]:
        return test.error, test.note

    groups = [list(group) for _, group in groupby(sorted(tests, key=cause), key=cause)]
    for group in sorted(groups, key=len, reverse=True)[:_PLACES_SHOWN]:
        how = f", {group[0].evidence}" if group[0].evidence else ""
        yield Line(f"{count(len(group), 'new failure')}{how}: {clip(group[0].error, 300)}", 2)
        yield from (Line(clip(test.id), 4, "cyan", wrap=False) for test in group[:_PLACES_SHOWN])
        if rest := len(group[_PLACES_SHOWN:]):
            yield Line(f"and {rest:,} more", 4, "dim")
        yield Line(clip(group[0].note, 300), 6, "dim")
    if rest := len(groups[_PLACES_SHOWN:]):
        yield Line(f"and {count(rest, 'more error')}; --format json lists them all", 2, "dim")


def _importance(item: object) -> tuple[int, str]:
    if isinstance(item, Entry):
        return 0 if item.row.result is Result.UNUSED else 4, "row"
    if isinstance(item, Finding):
        return (3, "break") if item.severity is Severity.BREAK else (1, "review finding")
    return 2, "failure"
