"""`report.html`: the whole report as one page that needs no network."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from m2m.git import Repo
from m2m.model.findings import Finding, Severity
from m2m.report.body import context
from m2m.report.model import Report
from m2m.report.templates import Templates
from m2m.report.words import cause_label
from m2m.report.worklist import CauseGroup, label_of, pulls, subject_of
from m2m.semantic.syntax.parse import UnreadableSource, decode_source

_CONTEXT = 3
_LONGEST_EXCERPT = 30
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


@dataclass(frozen=True)
class CodeLine:
    number: int | None
    text: str
    mark: str = ""
    """The CSS class that highlights the line."""


@dataclass(frozen=True)
class Card:
    """A finding as the page shows it: the upstream's diff beside the downstream's code."""

    finding: Finding
    state: str
    """Its severity while it is open; else `resolved` or `waived`."""
    pull: str
    upstream: list[CodeLine]
    downstream: list[CodeLine]
    reason: str = ""


@dataclass(frozen=True)
class TimelineMark:
    """An upstream commit that affects the downstream, as a mark on the page's timeline."""

    position: float
    state: str
    pull: str
    subject: str


def render_page(report: Report, templates: Templates, repo: Repo) -> str:
    cards = list(_cards(report, repo))
    marks = list(_marks(report, pulls(report), cards))
    return templates.render("page/report.html.j2", **context(report), cards=cards, marks=marks)


def _cards(report: Report, repo: Repo) -> Iterator[Card]:
    waived = [each.finding for each in report.waived]
    now = _sources(repo, report.tree, [*report.findings, *waived])
    before = _sources(repo, report.base, report.resolved)

    def card(finding: Finding, state: str, sources: dict[str, list[str]], reason: str = "") -> Card:
        excerpt = _excerpt(finding, sources.get(finding.file, []))
        return Card(finding, state, label_of(finding, report), list(_diff(finding.hunk)), excerpt, reason)

    entries = pulls(report)
    yield from (card(finding, Severity.BREAK, now) for pull in entries for finding in pull.breaks)
    yield from (card(finding, Severity.REVIEW, now) for pull in entries for finding in pull.reviews)
    yield from (card(finding, "resolved", before) for finding in report.resolved)
    yield from (card(each.finding, "waived", now, each.reason) for each in report.waived)


def _sources(repo: Repo, tree: str | None, findings: Sequence[Finding]) -> dict[str, list[str]]:
    """Return the lines of each finding's file. Empty if this repository lacks `tree`, as another checkout may."""
    if not findings or not tree or repo.attempt("cat-file", "-e", "--end-of-options", tree).code:
        return {}
    listed = repo.files_at(tree)
    ids = {finding.file: listed[finding.file] for finding in findings if finding.file in listed}
    blobs = repo.read_blobs(ids.values())
    return {path: _lines(blobs[blob]) for path, blob in ids.items()}


def _lines(data: bytes) -> list[str]:
    try:
        return decode_source(data).removesuffix("\n").split("\n")
    except UnreadableSource:
        return []


def _excerpt(finding: Finding, lines: list[str]) -> list[CodeLine]:
    first = max(1, finding.line - _CONTEXT)
    last = min(len(lines), max(finding.line, finding.end_line) + _CONTEXT, first + _LONGEST_EXCERPT - 1)
    margin = _margin(lines[first - 1 : last])
    return [CodeLine(n, lines[n - 1][margin:], "here" if n == finding.line else "") for n in range(first, last + 1)]


def _margin(lines: Iterable[str]) -> int:
    """Return the indentation that all lines share. It is removed so that two listings fit side by side."""
    return min((len(text) - len(text.lstrip()) for text in lines if text.strip()), default=0)


def _diff(hunk: str) -> Iterator[CodeLine]:
    lines = hunk.removesuffix("\n").split("\n") if hunk else []
    number, margin = None, _margin(text[1:] for text in lines if not _HUNK.match(text))
    for whole in lines:
        header = _HUNK.match(whole)
        number = int(header[2]) if header else number
        text = whole if header else f"{whole[:1]} {whole[1 + margin :]}"
        if header or text.startswith("-"):
            yield CodeLine(None, text, "header" if header else "removed")
        else:
            yield CodeLine(number, text, "added" if text.startswith("+") else "")
            number = number and number + 1


def _marks(report: Report, entries: list[CauseGroup], cards: list[Card]) -> Iterator[TimelineMark]:
    """Yield a mark for each commit that affects the downstream, with the worst state of all that it caused."""
    states = {cause.commit: "resolved" for file in report.files for row in file.rows for cause in row.causes}
    states = {finding.commit or "": "review" for finding in report.reviews} | states
    states |= {card.finding.commit or "": "resolved" for card in cards if card.state == "resolved"}
    states |= {group.commit or "": "break" for pull in entries for group in pull.failures}
    states |= {finding.commit or "": "break" for finding in report.breaks}
    for index, commit in enumerate(report.timeline):
        if commit.sha in states:
            position = round(100 * (index + 0.5) / len(report.timeline), 2)
            yield TimelineMark(
                position, states[commit.sha], cause_label(commit.sha, commit.pr), subject_of(commit.subject)
            )
