"""The result of `m2m fix` as lines for a terminal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from m2m.codemod.fixing.results import FixReport, PortConflict
from m2m.model.findings import Finding
from m2m.report.terminal import Line, Section, worklist
from m2m.report.words import clip, count, printable


def fix_lines(report: FixReport) -> list[Section]:
    """The sections of the output. The edits come last, next to the count of what is left."""
    *findings, summary = worklist(report)
    left = _section(
        "Not safe to fix mechanically", "bold yellow", ((each.finding, each.reason) for each in report.left)
    )
    to_review = _section("Edited, and still to review", "bold yellow", ((each, each.effect) for each in report.doubts))
    return [
        *findings,
        left,
        *map(_conflict, (c for each in report.left for c in each.conflicts)),
        _fixed(report),
        to_review,
        [*summary, Line(_tally(report), style="bold")],
    ]


def _conflict(conflict: PortConflict) -> Iterator[Line]:
    yield Line(f"PortConflict at {conflict.file}:{conflict.line}", style="bold yellow", wrap=False)
    yield Line("The upstream's change:", 2)
    for line in printable(conflict.upstream).splitlines():
        yield Line(line, 4, {"+": "green", "-": "red"}.get(line[:1], "dim"), wrap=False)
    yield Line("Your code:" if conflict.downstream else "Your code has nothing in that place.", 2)
    yield from (Line(line, 4, "dim", wrap=False) for line in printable(conflict.downstream).splitlines())


def _fixed(report: FixReport) -> Iterator[Line]:
    title = f"{'Fixed' if report.written else 'Would fix'}, by the lines before the edits"
    notes = ((f, fixed.summary + ", behind a gate" * fixed.gated) for fixed in report.fixed for f in fixed.findings)
    return _section(title, "bold green", notes)


def _section(title: str, style: str, notes: Iterable[tuple[Finding, str]]) -> Iterator[Line]:
    """The lines of one section, with the places grouped by their note."""
    groups = defaultdict(list)
    for finding, text in notes:
        groups[text].append(f"{finding.file}:{finding.line}")
    if groups:
        yield Line(title, style=style)
    for text, places in groups.items():
        yield from (Line(place, 2, "cyan", wrap=False) for place in dict.fromkeys(places))
        yield Line(clip(text, 400), 4, "dim")


def _tally(report: FixReport) -> str:
    if not report.edited:
        return "No file was changed."
    findings = count(len({finding for fixed in report.fixed for finding in fixed.findings}), "finding")
    verb = "Fixed" if report.written else "Would fix"
    return f"{verb} {findings} in {count(len(report.edited), 'file')}. No test was run."
