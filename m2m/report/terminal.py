"""The report as a worklist: by upstream pull request, breaks first, with one closing summary."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from m2m.git.history import Relation
from m2m.model.findings import Finding
from m2m.model.lane import Lane
from m2m.model.testing import FailureGroup, Verdict
from m2m.report.model import Report
from m2m.report.reach import no_use, reach
from m2m.report.status import Batch, LaneView, lane_views, reasons_not_verified, unmet
from m2m.report.words import cause_label, clip, count, one_line, quote, sentence, series, short
from m2m.report.worklist import CauseGroup, by_change, label_of, pulls, subject_of
from m2m.upstream.images.reference import ImageReference
from m2m.util.errors import Exit

# Reviews are suspicions. Beside breaks they get only a few lines, so that the breaks stay on the screen.
_REVIEWS_BESIDE_BREAKS = 5
_REVIEWS_ALONE = 15
_PLACES_IN_REVIEW = 3
_TESTS_IN_GROUP = 3
_SUSPECTS_IN_GROUP = 5
_GROUPS_IN_LANE = 20
_PACKAGES_IN_LIST = 12


@dataclass(frozen=True)
class Line:
    text: str = ""
    indent: int = 0
    style: str = ""
    """In rich's notation."""
    wrap: bool = True
    aligned: bool = False
    """Whether it is a row of a table, whose spaces stay. Each cell must have been through `one_line`."""


Section = Iterable[Line]


def worklist(report: Report, unresolved: bool = False) -> list[Section]:
    """The sections to print. `unresolved` adds the unresolved uses whose names the range touches."""
    entries = pulls(report)
    sections = [
        _range(report),
        _image(report),
        *(_pull(pull) for pull in entries if pull.breaks),
        _reviews(report, entries),
        _unresolved(report) if unresolved else (),
        _blocker(report),
    ]
    subjects = {commit.sha: subject_of(commit.subject) for commit in report.timeline}
    return [
        *sections,
        *(_lane(lane, subjects) for lane in lane_views(report)),
        _notes(report),
        _summary(report, unresolved),
    ]


def lay_out(sections: Iterable[Section], width: int) -> list[Line]:
    """The lines to print. Paths are never split, so one may be wider than `width`."""
    lines: list[Line] = []
    for section in sections:
        if wrapped := [piece for line in section for piece in _wrap(line, width)]:
            lines += [Line(), *wrapped]
    return lines[1:]


def _wrap(line: Line, width: int) -> Iterator[Line]:
    # GitHub Actions obeys a log line that starts with `::`, even after spaces, and `##[` anywhere in one.
    text = (line.text if line.aligned else one_line(line.text)).replace("##[", "## [")
    room = max(width - line.indent if line.wrap else len(text), 20)
    for piece in textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False):
        yield Line(" " * line.indent + ("> " if piece.startswith("::") else "") + piece, style=line.style)


def _range(report: Report) -> Iterator[Line]:
    span = report.range
    target = f"{span.package or 'upstream'} {short(span.new)}"
    if report.blocker and not report.moves:
        yield Line(f"Not even one {span.step_name} is safe: the anchor stays at {target}", style="bold yellow")
    elif not report.moves:
        state = "Checked against" if report.command == "check" else "Already up to date with"
        yield Line(f"{state} {target}", style="bold")
    else:
        how = {Relation.BEHIND: ", backwards", Relation.DIVERGED: ", diverged"}.get(span.relation, "")
        steps = f"{count(span.commits, span.step_name)}{how}"
        yield Line(f"{span.package or 'Upstream'} {short(span.old)}..{short(span.new)}: {steps}", style="bold")


def _image(report: Report) -> Iterator[Line]:
    image = report.image
    if image is None or image.old == image.new:
        return
    yield Line(f"Image {ImageReference.parse(image.old).short}", style="bold")
    yield Line(f"to {ImageReference.parse(image.new).short}", 3, "bold")
    if image.not_compared:
        yield Line(f"Python packages were not compared: {image.not_compared}.", 2, "yellow")
        return
    yield Line(f"Python packages for {image.platform}: {image.tally}", 2)
    lists = {
        "Dropped": [f"{package.name} {package.before}" for package in image.dropped],
        "Added": [f"{package.name} {package.after}" for package in image.added],
        "Changed": [f"{package.name} {package.before} to {package.after}" for package in image.changed],
    }
    yield from (Line(f"{title}: {series(items, _PACKAGES_IN_LIST)}", 4) for title, items in lists.items() if items)


def _heading(pull: CauseGroup, indent: int, style: str) -> Line:
    commit = f" ({short(pull.commit)})" if pull.commit and pull.pr else ""
    return Line(f"{pull.label}{commit}{':' if pull.subject else ''} {clip(pull.subject)}", indent, style)


def _pull(pull: CauseGroup) -> Iterator[Line]:
    yield _heading(pull, 0, "bold red")
    for findings in by_change(pull.breaks):
        yield Line(findings[0].change or findings[0].message, 2)
        yield from _places(findings, 4)


def _places(findings: list[Finding], indent: int) -> Iterator[Line]:
    """The places of one change. Its effect follows them, once for each run of places that share it."""
    for effect, places in groupby(sorted(findings, key=lambda f: (f.use, f.effect)), key=lambda f: f.effect):
        yield from (Line(_place(finding), indent, "cyan", wrap=False) for finding in places)
        yield Line(effect, indent + 2, "dim")


def _blocker(report: Report) -> Iterator[Line]:
    if blocker := report.blocker:
        label = cause_label(blocker.commit, blocker.pr, blocker.version)
        pull = CauseGroup(blocker.commit, blocker.pr, label, subject_of(blocker.subject), breaks=list(blocker.findings))
        yield Line(
            f"The next blocker, with {count(blocker.remaining, report.range.step_name)} left to take:", style="bold"
        )
        yield from _pull(pull)
        for group in blocker.groups[:_GROUPS_IN_LANE]:
            yield Line(count(len(group.tests), "new failure"), 2, "red")
            yield from _tests(group.error, list(group.tests))


def _place(finding: Finding) -> str:
    return f"{finding.file}:{finding.line}{'' if finding.lane is Lane.MAIN else f' ({finding.lane} lane)'}"


def _reviews(report: Report, entries: list[CauseGroup]) -> Iterator[Line]:
    """The first changes to review, in the analysis's order of rank, each under its cause."""
    groups = by_change(report.reviews)
    limit = _REVIEWS_BESIDE_BREAKS if report.breaks else _REVIEWS_ALONE
    causes = {pull.label: pull for pull in entries}
    shown = defaultdict(list)
    for findings in groups[:limit]:
        shown[label_of(findings[0], report)].append(findings)
    if shown:
        yield Line("To review: not known to be broken, but worth a look", style="bold yellow")
    for label, changes in shown.items():
        yield _heading(causes[label], 2, "yellow")
        for findings in changes:
            yield Line(clip(findings[0].change or findings[0].message), 4)
            yield from _places(findings[:_PLACES_IN_REVIEW], 6)
            if rest := len(findings[_PLACES_IN_REVIEW:]):
                yield Line(f"and {count(rest, 'more place')}", 6, "dim")
    if left := groups[limit:]:
        places = count(sum(map(len, left)), "place")
        yield Line(f"and {count(len(left), 'more change')} in {places}; --format json lists them all", 2, "dim")


def _unresolved(report: Report) -> Iterator[Line]:
    if not report.coverage.touched:
        yield Line("No unresolved use has a name that the range changes.", style="bold")
        return
    yield Line("Not checked: unresolved uses of names that the range changes", style="bold yellow")
    details = {change.symbol: change.detail for change in report.changes}
    for name, group in groupby(report.coverage.touched, key=lambda use: use.name):
        uses = list(group)
        symbol, *others = uses[0].symbols
        also = f" (and {count(len(others), 'other change')} to a {quote(name)})" if others else ""
        yield Line(f"{clip(details.get(symbol) or quote(symbol))}{also}", 2)
        yield from (Line(f"{use.file}:{use.line}", 4, "cyan", wrap=False) for use in uses)


def _lane(lane: LaneView, subjects: dict[str, str]) -> Iterator[Line]:
    stale = " (stale)" if lane.stale else ""
    yield Line(f"Tests on {lane.name} at {short(lane.run.upstream)}{stale}: {lane.tally}", style="bold")
    yield from (Line(f"Left out: {note}.", 2, "dim") for note in lane.run.left_out)
    if not lane.run.finished:
        yield Line(f"Did not finish. {clip(lane.run.problem, 1000)}", 2, "red")
    for group in lane.groups[:_GROUPS_IN_LANE]:
        yield from _group(group, subjects)
    for batch in sorted(lane.batches, key=_is_old)[:_GROUPS_IN_LANE]:
        if _is_old(batch):
            first = clip(batch.tests[0], 100) + (", ..." if batch.tests[1:] else "")
            yield Line(f"{batch.title}: {clip(batch.text, 100)} ({first})", 2, "dim", wrap=False)
        else:
            yield Line(batch.title, 2, "yellow")
            yield from _tests(_unsaid(batch, lane), batch.tests)
    if rest := len(lane.groups[_GROUPS_IN_LANE:]) + len(lane.batches[_GROUPS_IN_LANE:]):
        yield Line(f"and {count(rest, 'more group')}; --format json lists them all", 2, "dim")


def _group(group: FailureGroup, subjects: dict[str, str]) -> Iterator[Line]:
    cause = "out of memory" if group.out_of_memory else "cause unknown"
    if group.commit or group.version:
        cause = f"{group.evidence or 'traced'} to {cause_label(group.commit, group.pr, group.version)}"
    place = f" at {group.finding}" if group.finding else ""
    yield Line(f"{count(len(group.tests), 'new failure')}, {cause}{place}", 2, "red")
    if subject := subjects.get(group.commit or ""):
        yield Line(f"{short(group.commit or '')}: {clip(subject)}", 4, "red")
    for suspect in group.suspects[:_SUSPECTS_IN_GROUP]:
        label, subject = cause_label(suspect.commit, suspect.pr), clip(subjects.get(suspect.commit, ""), 80)
        yield Line(f"Suspect, not proved: {label} changed {quote(suspect.function)}: {subject}", 4, "yellow")
    if rest := len(group.suspects[_SUSPECTS_IN_GROUP:]):
        yield Line(f"and {count(rest, 'more suspect')}", 4, "dim")
    yield Line(clip(group.note, 300), 4, "yellow")
    yield Line(clip(group.error, 300), 4)
    for frame in group.frames[-1:]:
        yield Line(f"in {'upstream ' if frame.upstream else ''}{frame.file}:{frame.line}", 4, "dim", wrap=False)
    if group.hidden_by:
        yield Line(f"behind {clip(group.hidden_by, 120)}", 4, "dim")
    yield from _tests("", list(group.tests))


def _unsaid(batch: Batch, lane: LaneView) -> str:
    """A batch's text, without an error that is already given as the reason why its lane did not finish."""
    is_said = batch.error and batch.error in lane.run.problem
    return batch.text.removeprefix(batch.error).removeprefix("; ") if is_said else batch.text


def _is_old(batch: Batch) -> bool:
    return batch.accepted or batch.verdict is Verdict.PREEXISTING


def _tests(error: str, tests: list[str]) -> Iterator[Line]:
    yield Line(clip(error, 300), 4)
    yield from (Line(clip(test), 6, "cyan") for test in tests[:_TESTS_IN_GROUP])
    if rest := len(tests[_TESTS_IN_GROUP:]):
        yield Line(f"and {rest:,} more", 6, "dim")


def _notes(report: Report) -> Iterator[Line]:
    for skipped in report.skipped:
        yield Line(f"Not analyzed: {'upstream ' if skipped.upstream else ''}{skipped.file}: {skipped.reason}")
    yield from (Line(f"Note: {notice}") for notice in report.notices)


def _summary(report: Report, listed: bool) -> Iterator[Line]:
    breaks, touched = report.breaks, len(report.coverage.touched)
    yield Line(sentence(reach(report)), style="dim")
    if touched and not listed:
        hint = (
            f"The range changes a name in {count(touched, 'unresolved use')}: `m2m analyze --unresolved` shows where."
        )
        yield Line(hint, style="dim")
    found = f"{count(len(breaks), 'break')} in {count(len({f.file for f in breaks}), 'file')}"
    fails = any(test.verdict is Verdict.NEW for test in report.tests)
    parts = [found if breaks else no_use(report) or ("no breaks that the source shows" if fails else "no breaks")]
    parts += [f"{len(report.reviews):,} to review"] if report.reviews else []
    parts += [f"{len(report.waived):,} waived"] if report.waived else []
    style = "bold red" if report.exit_code else "bold yellow" if report.coverage.unused else "bold green"
    yield Line(sentence(", ".join(parts)), style=style)
    if report.verified:
        where = "lane that needs them" if any(run.not_needed for run in report.lanes) else "lane"
        ran = f"the tests ran to the end on every {where}, with no new failure"
        yield Line(f"Verified: {ran if report.tests else 'nothing changed that a test could notice'}.", style=style)
        for lane in (None, *(run.lane for run in report.lanes)):
            yield Line(sentence("; ".join(each.seen for each in report.conditions if each.lane is lane)), 2, "dim")
    elif report.lanes or report.command == "advance":
        yield from _not_verified(report, style if report.exit_code else "bold yellow")


def _not_verified(report: Report, style: str) -> Iterator[Line]:
    if report.exit_code is not Exit.UNFINISHED:
        yield Line(f"Not verified: {'; '.join(reasons_not_verified(report))}.", style=style)
        return
    yield Line(f"Not verified: {reasons_not_verified(report)[0]}.", style=style)
    for condition in unmet(report):
        yield Line(sentence(condition.seen), 2, "red")
        yield Line("Fix the cause above, and run again." if condition.id == "finished" else condition.remedy, 4)
