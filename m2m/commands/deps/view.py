"""The report of `m2m deps` as a table."""

from collections import Counter
from collections.abc import Iterator

from m2m.commands.deps.model import Dependency, DepsReport
from m2m.commands.rows.model import Result, evidence, tally
from m2m.commands.rows.table import Entry, ResultTable
from m2m.model.testing import Condition, Outcome, Verdict
from m2m.report.words import count, quote, sentence, series, short

_MOST_UNUSED_ROWS = 10
_UNUSED = "Unused means that no file here imports or names it. Another package or a command may still run it."
_UNTESTED = "No test was run, and source does not show every change of behaviour. `--base REF --test` runs them."


def table_of(report: DepsReport) -> ResultTable:
    ends = ("From", "To") if report.base else ("Locked", "Newest")
    rows = report.dependencies
    results = [tally(rows) if rows else "nothing to check"]
    results += [count(len(report.new_failures), "new test failure")] if report.new_failures else []
    results += ["the tests prove too little"] if _unmet(report) else []
    return ResultTable(
        heading=_heading(report),
        columns=("Package", *ends, "Result", "Evidence"),
        entries=[_entry(report, row) for row in rows if row.result is not Result.UNUSED or not _folded(report)],
        summary=sentence("; ".join(results)),
        exit_code=report.exit_code,
        notes=list(_notes(report)),
        unblamed=[test for test in report.new_failures if test.dependency is None],
    )


def _folded(report: DepsReport) -> list[str]:
    """The unused packages, if they are so many that their rows would bury the others."""
    names = [row.name for row in report.dependencies if row.result is Result.UNUSED]
    return names if len(names) > _MOST_UNUSED_ROWS else []


def _heading(report: DepsReport) -> str:
    known = [row for row in report.dependencies if report.base or row.new]
    state = f"changed since {short(report.base)}" if report.base else "with a newer release"
    return f"{series(report.locks, 3)}: {len(known):,} of {count(report.locked, 'package')} {state}"


def _entry(report: DepsReport, row: Dependency) -> Entry:
    findings = [finding for finding in report.findings if finding.dependency == row.name]
    failures = [test for test in report.tests if test.dependency == row.name]
    old, new = short(row.old or "none"), short(row.new or ("none" if report.base else "unknown"))
    clauses = [count(len(failures), "new failure")] if failures else []
    clauses += evidence(row, findings)
    notes = [row.reason] if row.reason else []
    if report.base is None and findings and not row.reason:
        notes.append(sentence("; ".join(_how_far(row))))
    cells = (row.name, old, new, row.result.words, ", ".join(clauses))
    return Entry(row, f"{row.name} {old} to {new}", cells, findings, failures, notes)


def _how_far(row: Dependency) -> Iterator[str]:
    yield f"clear up to {row.furthest_clear}" if row.furthest_clear else "no newer release was found to be clear"
    if row.furthest_unbroken not in (None, row.furthest_clear, row.new):
        yield f"no break up to {row.furthest_unbroken}"


def _notes(report: DepsReport) -> Iterator[str]:
    for word, names in (("Added to", report.added), ("Removed from", report.removed)):
        yield from [f"{word} the lock: {series(names, 12)}."] if names else ()
    if names := tuple(_folded(report)):
        yield f"Unused: {series(names)}."
    if any(row.result is Result.UNUSED for row in report.dependencies):
        yield _UNUSED
    for fixed in report.fixed:
        yield f"Fixed {series((f'{each.file}:{each.line}' for each in fixed.findings), 3)}: {fixed.summary}."
    for left in report.left:
        yield f"Not safe to fix {left.finding.file}:{left.finding.line}: {left.reason}."
    if report.edited:
        yield f"Edited {series(map(quote, report.edited), 5)}. The table is about the edited code."
    if report.waived:
        yield f"{count(len(report.waived), 'finding')} waived."
    yield from report.notices
    yield from _tests(report) if report.lanes else [_UNTESTED] * bool(report.dependencies)


def _tests(report: DepsReport) -> Iterator[str]:
    verdicts = Counter(test.verdict for test in report.tests if test.verdict not in (Verdict.OK, Verdict.FIXED))
    passed = sum(test.outcome is Outcome.PASSED for test in report.tests)
    words = {Verdict.NEW: "newly failed", Verdict.PREEXISTING: "failed at the old lock too", Verdict.NOT_RUN: "not run"}
    others = (f"{number:,} {words.get(verdict, verdict)}" for verdict, number in verdicts.items())
    yield f"Tests at the new lock: {', '.join([f'{passed:,} passed', *others])}."
    yield from (f"{sentence(each.seen)} {each.remedy}" for each in _unmet(report))


def _unmet(report: DepsReport) -> list[Condition]:
    return [each for each in report.conditions if not each.met and each.id != "no-new-failures"]
