"""The result of `m2m fix` as lines for a terminal."""

from collections import defaultdict
from collections.abc import Iterator

from m2m.adapt.fixing.results import FixReport
from m2m.report.terminal import Line, Section, worklist
from m2m.report.words import clip, count


def fix_lines(report: FixReport) -> list[Section]:
    """What was done comes last, next to the tally of what is left."""
    *findings, summary = worklist(report)
    return [*findings, _left(report), _fixed(report), [*summary, Line(_tally(report), style="bold")]]


def _fixed(report: FixReport) -> Iterator[Line]:
    groups = defaultdict(list)
    for fixed in report.fixed:
        for finding in fixed.findings:
            groups[fixed.summary + ", behind a gate" * fixed.gated].append(f"{finding.file}:{finding.line}")
    if groups:
        yield Line(f"{'Fixed' if report.written else 'Would fix'}, by the lines before the edits", style="bold green")
    yield from _grouped(groups)


def _left(report: FixReport) -> Iterator[Line]:
    groups = defaultdict(list)
    for left in report.left:
        groups[left.reason].append(f"{left.finding.file}:{left.finding.line}")
    if groups:
        yield Line("Not safe to fix mechanically", style="bold yellow")
    yield from _grouped(groups)


def _grouped(groups: dict[str, list[str]]) -> Iterator[Line]:
    for text, places in groups.items():
        yield from (Line(place, 2, "cyan", wrap=False) for place in dict.fromkeys(places))
        yield Line(clip(text, 400), 4, "dim")


def _tally(report: FixReport) -> str:
    if not report.edited:
        return "No file was changed."
    findings = count(len({finding for fixed in report.fixed for finding in fixed.findings}), "finding")
    verb = "Fixed" if report.written else "Would fix"
    return f"{verb} {findings} in {count(len(report.edited), 'file')}. No test was run."
