"""What a report may claim: the tally of each lane, and every reason why it is not verified."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from m2m.model.lane import Lane
from m2m.model.testing import Condition, FailureGroup, LaneRun, Outcome, TestResult, Verdict
from m2m.report.conditions import conditions
from m2m.report.model import Report
from m2m.report.words import count
from m2m.util.errors import Exit

_VERDICT_WORDS = {
    Verdict.NEW: "newly failed",
    Verdict.PREEXISTING: "failed before too",
    Verdict.FLAKY: "flaky",
    Verdict.INFRASTRUCTURE: "lost to infrastructure",
    Verdict.NOT_RUN: "did not run",
    Verdict.FIXED: "fixed",
}


@dataclass(frozen=True, eq=False)
class Batch:
    """Tests that have the same thing to say."""

    verdict: Verdict
    text: str
    tests: list[str]
    accepted: bool = False
    """Whether `tests.known_failures` names them."""
    error: str = ""
    """The start of `text`, which goes on with their note."""

    @property
    def title(self) -> str:
        if self.accepted:
            return f"{count(len(self.tests), 'known failure')}, not validated"
        return f"{count(len(self.tests), 'test')} {_VERDICT_WORDS.get(self.verdict, 'to note')}"


@dataclass(frozen=True, eq=False)
class LaneView:
    run: LaneRun
    stale: bool
    tests: list[TestResult]
    groups: list[FailureGroup]
    batches: list[Batch]
    """What is neither a plain pass nor in one of `groups`."""
    tally: str

    @property
    def reasons(self) -> list[tuple[str, int]]:
        """Why its tests were selected, and how many for each reason."""
        return Counter(test.reason for test in self.tests if test.reason).most_common()

    def members(self, group: FailureGroup) -> list[TestResult]:
        return [self._by_id[test] for test in group.tests if test in self._by_id]

    @cached_property
    def _by_id(self) -> dict[str, TestResult]:
        return {test.id: test for test in self.tests}

    @property
    def name(self) -> str:
        lane, label = self.run.lane, self.run.label
        return lane if label in ("", lane) else f"{lane} ({label})"


def lane_views(report: Report) -> list[LaneView]:
    views = []
    for run in report.lanes:
        tests = [test for test in report.tests if test.lane is run.lane]
        groups = [group for group in report.groups if group.lane is run.lane]
        tally = f"no test needed, since {run.not_needed}" if run.not_needed and not tests else _tally(tests)
        views.append(LaneView(run, run.lane in report.stale, tests, groups, _batches(tests, groups), tally))
    return views


def untested_lanes(report: Report) -> list[Lane]:
    tested = {run.lane for run in report.lanes}
    return [lane for lane in Lane if lane not in tested and (lane is Lane.MAIN or report.release)]


def reasons_not_verified(report: Report) -> list[str]:
    """Why the report is not verified, in clauses. With no reason left, it is."""
    reasons = [each.seen for each in unmet(report)]
    reasons += [] if report.tests or any(run.not_needed for run in report.lanes) else ["no tests were run"]
    return ["the tests prove nothing", *reasons] if report.exit_code is Exit.UNFINISHED else reasons


def unmet(report: Report) -> list[Condition]:
    """The conditions that are not met, less those that only follow from another."""
    found = [each for each in conditions(report) if not each.met and (report.lanes or each.id == "no-breaks")]
    stopped = {each.lane for each in found if each.id in ("finished", "no-new-failures") or not report.tests}
    return [each for each in found if each.lane not in stopped or each.id not in ("passed", "upstream-imported")]


def _tally(tests: list[TestResult]) -> str:
    """A file is one result where it was skipped as a whole, or where a log shows only dots for it."""
    plain = Counter((test.outcome, "::" in test.id) for test in tests if test.verdict is Verdict.OK)
    verdicts = Counter(test.verdict for test in tests if not test.accepted)
    parts = [f"{plain[outcome, True]:,} {outcome}" for outcome in Outcome if plain[outcome, True]]
    parts += [f"{count(plain[outcome, False], 'file')} {outcome}" for outcome in Outcome if plain[outcome, False]]
    parts += [f"{verdicts[verdict]:,} {words}" for verdict, words in _VERDICT_WORDS.items() if verdicts[verdict]]
    if accepted := sum(test.accepted for test in tests):
        parts.append(f"{accepted:,} not validated")
    return ", ".join(parts) or "no test ran"


def _batches(tests: list[TestResult], groups: list[FailureGroup]) -> list[Batch]:
    grouped = {test for group in groups for test in group.tests}
    batches = defaultdict(list)
    for test in tests:
        if test.id not in grouped and (test.note or test.verdict not in (Verdict.OK, Verdict.FIXED)):
            batches[test.verdict, test.error, test.note, test.accepted].append(test.id)
    order = [*_VERDICT_WORDS, Verdict.OK]
    ranked = sorted(batches.items(), key=lambda item: (order.index(item[0][0]), -len(item[1])))
    return [
        Batch(verdict, "; ".join(filter(None, [error, note])), ids, accepted, error)
        for (verdict, error, note, accepted), ids in ranked
    ]
