"""The conditions for "Verified". Each is something that was seen, and a report is verified when all are met.

To add a condition, write a function and list it in `_OF_LANE` or `conditions`.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from m2m.model.lane import Lane
from m2m.model.testing import Condition, LaneRun, Outcome, TestResult, Verdict, is_large_share, parent_of
from m2m.report.model import Report
from m2m.report.words import clip, count, quote, series, short

_ACCEPT = "name them in `tests.known_failures`"
_ADD_MISSING = "Add what is missing with `tests.dependencies`, `tests.install` or `tests.env`"


class _Seen(NamedTuple):
    text: str
    remedy: str = ""
    """Empty if the condition is met."""


def conditions(report: Report) -> list[Condition]:
    """Every condition of a report that has test results, whether it is met or not."""
    found = [_condition("no-breaks", None, _no_breaks(report)), _condition("files-read", None, _files_read(report))]
    runs = {run.lane: run for run in report.lanes}
    if Lane.MAIN in runs and (anchor := runs[Lane.MAIN].other_anchor):
        text = f"the range starts at {short(report.range.old)}, and the anchor moves from {short(anchor)}"
        found.append(_condition("tested", None, _Seen(text, "Run without `--from`.")))
    for lane in (lane for lane in Lane if lane is Lane.MAIN or report.release or lane in runs):
        if lane in runs and lane not in report.stale:
            found += _of_lane(runs[lane], [test for test in report.tests if test.lane is lane])
        else:
            text = f"the test results for {lane} are stale" if lane in runs else f"the {lane} lane was not tested"
            found.append(_condition("tested", lane, _Seen(text, "Run `m2m advance`.")))
    return found


def _condition(name: str, lane: Lane | None, seen: _Seen) -> Condition:
    return Condition(id=name, lane=lane, met=not seen.remedy, seen=seen.text, remedy=seen.remedy)


def _of_lane(run: LaneRun, tests: list[TestResult]) -> Iterator[Condition]:
    if run.not_needed and not tests:
        yield _condition("no-test-needed", run.lane, _Seen(f"the {run.lane} lane needs no test: {run.not_needed}"))
        return
    counted = [test for test in tests if not test.accepted]
    yield from (_condition(name, run.lane, check(run, counted)) for name, check in _OF_LANE.items())
    if run.smoke:
        yield _condition("tested", run.lane, _Seen(f"only a smoke set ran on {run.lane}", "Run without `--smoke`."))


def _no_breaks(report: Report) -> _Seen:
    if breaks := report.breaks:
        files = count(len({finding.file for finding in breaks}), "file")
        return _Seen(f"{count(len(breaks), 'break')} in {files}", "Adapt the code, or try `m2m fix`.")
    return _Seen(f"the analysis found no break in {count(report.coverage.checked, 'use')}")


def _files_read(report: Report) -> _Seen:
    if not report.skipped:
        return _Seen("it could read every source file")
    names = series((quote(each.file) for each in report.skipped), 2)
    remedy = "Check out or correct your own files, or name them in `analysis.exclude`."
    if all(each.upstream for each in report.skipped):
        remedy = "Choose an upstream commit at which they parse with `--to`, or run m2m on a newer Python."
    return _Seen(f"{count(len(report.skipped), 'file')} could not be analyzed ({names})", remedy)


def _no_new_failures(run: LaneRun, tests: list[TestResult]) -> _Seen:
    if new := sum(test.verdict is Verdict.NEW for test in tests):
        return _Seen(f"{count(new, 'new test failure')} on {run.lane}", "Adapt the code, or try `--to safe`.")
    return _Seen(f"no test newly failed on {run.lane}")


def _finished(run: LaneRun, _: list[TestResult]) -> _Seen:
    if run.finished:
        return _Seen(f"every selected test reported on {run.lane}, and the runner's own summary agrees")
    return _Seen(f"the {run.lane} lane did not finish", f"Fix this, and run again: {clip(run.problem, 500)}")


def _passed(run: LaneRun, tests: list[TestResult]) -> _Seen:
    if passed := sum(test.outcome is Outcome.PASSED for test in tests):
        return _Seen(f"{count(passed, 'test')} passed on {run.lane}")
    return _Seen(f"no test passed on {run.lane}{_commonest_error(tests)}", f"Check `tests.paths`. {_ADD_MISSING}.")


def _imported(run: LaneRun, _: list[TestResult]) -> _Seen:
    if run.upstream_imported is None:
        return _Seen(f"the results for {run.lane} were made elsewhere, so m2m trusts that they are for its upstream")
    if run.upstream_imported:
        return _Seen(f"the tests on {run.lane} imported that lane's upstream")
    return _Seen(
        f"no test on {run.lane} was seen to import that lane's upstream",
        "Check `upstream.packages` and `tests.paths`, and that the upstream can be imported.",
    )


def _collected(run: LaneRun, tests: list[TestResult]) -> _Seen:
    failed = (test for test in tests if test.outcome not in (Outcome.PASSED, Outcome.SKIPPED, Outcome.NOT_RUN))
    if untested := [test for test in failed if test.verdict is Verdict.NOT_RUN]:
        number = count(len(untested), "test or file", "tests or files")
        text = f"{number} on {run.lane} cannot start on the baseline either{_commonest_error(untested)}"
        return _Seen(text, f"{_ADD_MISSING}, or {_ACCEPT}.")
    return _Seen(f"no test on {run.lane} was left out for lack of a module or fixture")


def _not_skipped(run: LaneRun, tests: list[TestResult]) -> _Seen:
    quiet = (test for test in tests if test.outcome in (Outcome.PASSED, Outcome.SKIPPED))
    if skipped := [test for test in quiet if test.verdict is Verdict.NOT_RUN]:
        text = f"{count(len(skipped), 'skip')} on {run.lane} that the baseline does not show{_commonest_error(skipped)}"
        baseline = ", give `--baseline`" if run.upstream_imported is None else ""
        return _Seen(text, f"Make those tests run again{baseline}, or {_ACCEPT}.")
    return _Seen(f"no test is newly skipped on {run.lane}")


def _sound_baseline(run: LaneRun, tests: list[TestResult]) -> _Seen:
    old = [test for test in tests if test.verdict is Verdict.PREEXISTING]
    failing = {parent_of(test.id) for test in old}
    ran = {parent_of(test.id) for test in tests if test.outcome not in (Outcome.SKIPPED, Outcome.NOT_RUN)}
    text = f"{len(failing):,} of {count(len(ran), 'test')} on {run.lane} failed on the baseline too"
    if is_large_share(len(failing), len(ran - failing)):
        return _Seen(text + _commonest_error(old), f"{_ADD_MISSING}, or {_ACCEPT}.")
    return _Seen(text)


def _commonest_error(tests: list[TestResult]) -> str:
    errors = Counter(test.error for test in tests if test.error).most_common(1)
    return f" ({quote(clip(errors[0][0], 160))})" if errors else ""


_OF_LANE: dict[str, Callable[[LaneRun, list[TestResult]], _Seen]] = {
    "no-new-failures": _no_new_failures,
    "finished": _finished,
    "passed": _passed,
    "upstream-imported": _imported,
    "collected": _collected,
    "not-skipped": _not_skipped,
    "sound-baseline": _sound_baseline,
}
