"""From the records of a plan's cells to verdicts. A local run and a matrix both end here."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from m2m.model.findings import Finding
from m2m.model.testing import Evidence, LaneRun, Outcome, Testing, TestResult, Verdict
from m2m.testrun.causes import Matcher, group, telling_error
from m2m.testrun.plan import IMPORTED, BlamedCommit, CellRecord, LanePlan, RunPlan
from m2m.testrun.results import RawResult, enclosing, file_of, pattern, weight
from m2m.testrun.shards import lane_files
from m2m.testrun.verdicts import NEWLY_SKIPPED, VerdictRules

_UNKNOWN_FILE = "reach unknown: it is not a Python test file that m2m knew of"
_UNSETTLED = (Verdict.NOT_RUN, Verdict.INFRASTRUCTURE)


def conclude(plan: RunPlan, records: Sequence[CellRecord], infrastructure: Sequence[str] = ()) -> Testing:
    """A cell that has no record did not run. Where two records have a test, the graver result counts."""
    lanes, tests, groups, notices = [], [], [], list(plan.notices)
    for lane in plan.lanes:
        own = [record for record in records if record.lane is lane.lane]
        explain = _Explainer(plan, lane, infrastructure)
        every = sorted((pair for record in own for pair in explain(record)), key=lambda pair: _gravity(pair[0]))
        judged = {test.id: (test, finding) for test, finding in every}
        for gap in _gaps(plan, lane, own, set(judged)):
            judged |= {test.id: (test, finding) for test, finding in explain(gap)}
        pairs = [judged[test] for test in sorted(judged)]
        results = [test for test, _ in pairs]
        tests += results
        groups += group([(test, finding) for test, finding in pairs if test.verdict is Verdict.NEW])
        lanes.append(_summary(plan, lane, own, results))
        notices += _notices(lane, own, results)
    if not plan.selection.reasons and plan.selection.known and not tests:
        notices.append("No test reaches anything that changed, so none was run. `--all` runs them all.")
    return Testing(lanes=tuple(lanes), tests=tuple(tests), groups=tuple(groups), notices=tuple(notices))


def _gravity(test: TestResult) -> tuple[int, bool]:
    return weight(test.outcome), test.verdict is Verdict.NEW


class _Explainer:
    def __init__(self, plan: RunPlan, lane: LanePlan, infrastructure: Sequence[str]) -> None:
        self._lane, self._infrastructure = lane.lane, infrastructure
        self._reasons = plan.selection.reasons
        self._matcher = Matcher(plan.findings, lane.lane)
        self._numbers = {commit.sha: commit.pr for commit in plan.span.commits} if plan.span else {}

    def __call__(self, record: CellRecord) -> Iterator[tuple[TestResult, Finding | None]]:
        judge = VerdictRules(record, self._infrastructure)
        for result in record.results:
            verdict, note = judge.judge(result)
            test = TestResult(
                id=result.id,
                lane=self._lane,
                outcome=result.outcome,
                verdict=verdict,
                seconds=round(result.seconds, 3),
                error=result.error,
                reason=self._reasons.get(file_of(result.id), _UNKNOWN_FILE),
                note=note,
            )
            yield self._blamed(test, result, record) if verdict in (Verdict.NEW, Verdict.NOT_RUN) else (test, None)

    def _blamed(self, test: TestResult, result: RawResult, record: CellRecord) -> tuple[TestResult, Finding | None]:
        finding = self._matcher.match(result)
        if finding and finding.commit:
            error = telling_error(result, finding) if result.failed else result.error
            return replace(test, error=error, commit=finding.commit, pr=finding.pr, evidence=Evidence.MATCHED), finding
        whole_file = record.culprits.get(file_of(test.id)) if test.verdict is Verdict.NOT_RUN else None
        culprit = record.culprits.get(test.id) or whole_file or BlamedCommit()
        test = replace(test, note=f"{test.note} {culprit.note}".strip())
        if culprit.commit is None:
            return test, finding
        test = replace(test, commit=culprit.commit, pr=self._numbers.get(culprit.commit), evidence=culprit.evidence)
        return test, finding or self._matcher.of_commit(result, culprit.commit)


def _gaps(plan: RunPlan, lane: LanePlan, records: list[CellRecord], reported: set[str]) -> Iterator[CellRecord]:
    """Records that say `not-run` of what was planned and has no result."""
    covered = reported | {outer for test in reported for outer in enclosing(test)}
    by_cell = {record.cell: record for record in records}
    for cell in (cell for cell in plan.cells if cell.lane is lane.lane):
        record = by_cell.get(cell.id)
        if record and record.built:
            continue
        cause = f"The cell {cell.id} sent no results."
        if stand_in := record or by_cell.get(IMPORTED):
            cause = stand_in.problem or "No log or JUnit file that was given has a result for it."
        missing = [file for file in cell.files if file not in covered]
        covered.update(missing)
        reported.update(missing)
        yield _not_run(lane, missing, cause, built=record is None)
    excluded, files = pattern(lane.exclude), {*plan.selection.known, *map(file_of, reported)}
    absent = [
        name
        for name in plan.selection.required
        if not (excluded.match(name) or name in covered or file_of(name) in reported)
        and not any(map(pattern([name]).match, files))
    ]
    yield _not_run(lane, absent, "It was asked for by name, and pytest finds no such test.")


def _not_run(lane: LanePlan, tests: list[str], cause: str, built: bool = True) -> CellRecord:
    results = tuple(RawResult(test, Outcome.NOT_RUN, error=cause) for test in tests)
    return CellRecord(cell="", lane=lane.lane, results=results, built=built)


def _summary(plan: RunPlan, lane: LanePlan, records: list[CellRecord], tests: list[TestResult]) -> LaneRun:
    problems = [record.problem for record in records if record.problem]
    if unsettled := [test for test in tests if test.verdict in _UNSETTLED]:
        cause = Counter(test.error for test in unsettled).most_common(1)[0][0]
        problems.append(f"{len(unsettled):,} of its tests gave no verdict: {cause}")
    arrived = {record.cell for record in records}
    if absent := [cell.id for cell in plan.cells if cell.lane is lane.lane and arrived.isdisjoint({cell.id, IMPORTED})]:
        problems.append(f"The cell {absent[0]} sent no results.")
    if not tests and (lane_files(plan, lane) or not plan.selection.known):
        problems.append("pytest found no tests to run. Check `tests.paths` and pytest's arguments.")
    return LaneRun(
        lane=lane.lane,
        upstream=lane.source.commit or lane.source.version,
        label=lane.source.label,
        tree=plan.tree,
        finished=not problems,
        problem=problems[0] if problems else "",
        seconds=round(sum(record.seconds for record in records), 1),
        selected_files=len(lane_files(plan, lane)),
        total_files=len(plan.selection.known),
        packages=tuple(dict.fromkeys(change for record in records for change in record.packages)),
    )


def _notices(lane: LanePlan, records: list[CellRecord], tests: list[TestResult]) -> Iterator[str]:
    for problem in dict.fromkeys(record.baseline_problem for record in records if record.baseline_problem):
        yield f"On the {lane.lane} lane, a failure with no baseline counts as new. {problem}"
    if skipped := [test.id for test in tests if test.note == NEWLY_SKIPPED]:
        more = f" and {len(skipped) - 1:,} more" if len(skipped) > 1 else ""
        yield f"Skipped on the {lane.lane} lane, after passing on the baseline: `{skipped[0]}`{more}."
