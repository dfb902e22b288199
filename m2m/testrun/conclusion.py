"""From the records of a plan's cells to verdicts. A local run and a matrix both end here."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from m2m.config.tests import TestSettings
from m2m.model.testing import Evidence, LaneRun, Outcome, Testing, TestResult, Verdict, is_large_share, parent_of
from m2m.report.words import quote, series
from m2m.testrun.causes import Matcher, predicts, telling_error
from m2m.testrun.groups import Explained, group
from m2m.testrun.plan import IMPORTED, BlamedCommit, CellRecord, LanePlan, RunPlan
from m2m.testrun.releases import with_versions
from m2m.testrun.results import RawResult, enclosing, file_of, pattern, weight
from m2m.testrun.selection.savings import reason_for
from m2m.testrun.shards import lane_files
from m2m.testrun.suspects import SuspectFinder
from m2m.testrun.verdicts import VerdictRules

_UNKNOWN_FILE = "reach unknown: it is not a Python test file that m2m knew of"
_OTHER_ERROR = "The traceback passes through the line of this break, which predicts another error."
_OPTIONAL_MODULE = re.compile(r"could not import '(\w+)")  # as `pytest.importorskip` says it


def conclude(
    plan: RunPlan, records: Sequence[CellRecord], settings: TestSettings, finder: SuspectFinder | None = None
) -> Testing:
    """A cell that has no record did not run. Where two records have a test, the graver result counts."""
    lanes, tests, groups, notices = [], [], [], list(plan.notices)
    for lane in plan.lanes:
        own = [record for record in records if record.lane is lane.lane]
        explain = _Explainer(plan, lane, settings)
        every = sorted((each for record in own for each in explain(record)), key=lambda each: _gravity(each.test))
        by_id = {each.test.id: each for each in every}
        for gap in _gaps(plan, lane, own, set(by_id)):
            by_id |= {each.test.id: each for each in explain(gap)}
        # A test whose subtests did not all pass is not counted as one that passed.
        split = {parent_of(name) for name, each in by_id.items() if parent_of(name) != name and each.result.failed}
        kept = [
            by_id[name] for name in sorted(by_id) if name not in split or by_id[name].test.outcome is not Outcome.PASSED
        ]
        results = [each.test for each in kept]
        tests += results
        groups += group((each for each in kept if each.test.verdict is Verdict.NEW), finder)
        lanes.append(_summary(plan, lane, own, results))
        notices += _notices(lane, own)
    notices += finder.notices if finder else []
    testing = Testing(lanes=tuple(lanes), tests=tuple(tests), groups=tuple(groups), notices=tuple(notices))
    return with_versions(testing) if plan.span and plan.span.package else testing


def unsound_baseline(record: CellRecord, settings: TestSettings) -> bool:
    """Whether a cell's baseline is too broken to compare with, which points to a wrong environment."""
    rules = VerdictRules(record, settings)
    known = pattern(settings.known_failures)
    before = [result for result in record.baseline if not known.match(result.id)]
    if (
        not record.built
        or record.baseline_problem
        or any(each.uncollected or each.outcome is Outcome.NOT_RUN for each in before)
    ):
        return True
    old = [
        result
        for result in record.results
        if result.failed and rules.failed_before(result) and not known.match(result.id)
    ]
    failing = {parent_of(result.id) for result in old}
    rest = {parent_of(result.id) for result in record.results if result.outcome is not Outcome.SKIPPED} - failing
    return is_large_share(len(failing), len(rest)) or any(
        rules.rule_on(each).verdict is Verdict.NOT_RUN for each in old
    )


def _gravity(test: TestResult) -> tuple[int, bool]:
    return weight(test.outcome), test.verdict is Verdict.NEW


class _Explainer:
    """Gives each result of a record its verdict, and each new failure its cause."""

    def __init__(self, plan: RunPlan, lane: LanePlan, settings: TestSettings) -> None:
        self._lane, self._settings, self._edited = lane.lane, settings, plan.edited
        self._reason = partial(reason_for, plan, lane)
        self._spared = set(lane.spared)
        self._matcher = Matcher(plan.findings, lane.lane)
        self._numbers = {commit.sha: commit.pr for commit in plan.span.commits} if plan.span else {}

    def __call__(self, record: CellRecord) -> Iterator[Explained]:
        rules = VerdictRules(record, self._settings, self._edited)
        for result in record.results:
            verdict, note, accepted = rules.rule_on(result)
            test = TestResult(
                id=result.id,
                lane=self._lane,
                outcome=result.outcome,
                verdict=verdict,
                seconds=round(result.seconds, 3),
                error=result.error,
                reason=self._why_run(parent_of(result.id), record),
                note=note,
                accepted=accepted,
            )
            is_open = verdict in (Verdict.NEW, Verdict.NOT_RUN)
            yield self._rooted(self._blamed(test, result, record)) if is_open else Explained(test, result)

    def _why_run(self, test: str, record: CellRecord) -> str:
        if record.widened and test in self._spared:
            return f"run after all, because {record.widened}"
        return self._reason(test) or _UNKNOWN_FILE

    def _blamed(self, test: TestResult, result: RawResult, record: CellRecord) -> Explained:
        whole_file = record.culprits.get(file_of(test.id)) if test.verdict is Verdict.NOT_RUN else None
        blamed = record.culprits.get(test.id) or whole_file or BlamedCommit()
        finding = self._matcher.match(result)
        if finding is None and test.verdict is Verdict.NEW and test.id not in record.culprits:
            finding = self._matcher.on_the_way(result)
            if finding and not predicts(finding, result.root.error):
                test = _noted(test, _OTHER_ERROR)
        if finding and finding.commit:
            error = telling_error(result, finding) if result.failed else result.error
            test = replace(test, error=error, commit=finding.commit, pr=finding.pr, evidence=Evidence.MATCHED)
            return Explained(test, result, finding)
        test = _noted(test, blamed.note)
        if blamed.commit is None:
            return Explained(test, result, finding)
        test = replace(test, commit=blamed.commit, pr=self._numbers.get(blamed.commit), evidence=blamed.evidence)
        return Explained(test, result, finding or self._matcher.of_commit(result, blamed.commit))

    def _rooted(self, explained: Explained) -> Explained:
        """With the root as the test's error. A test that did not fail keeps its error, which says why it gave none."""
        test, result, finding, _ = explained
        root = self._matcher.root(result, finding)
        if root is None:
            return explained
        if result.failed:
            return Explained(replace(test, error=root.error), result, finding, root)
        is_told = root.error in test.error
        return explained if is_told else explained._replace(test=_noted(test, f"Before that came {quote(root.error)}."))


def _noted(test: TestResult, note: str) -> TestResult:
    return replace(test, note=f"{test.note} {note}".strip())


def _gaps(plan: RunPlan, lane: LanePlan, records: list[CellRecord], reported: set[str]) -> Iterator[CellRecord]:
    """Records that say `not-run` of what was planned and has no result."""
    covered = reported | {outer for test in reported for outer in enclosing(test)}
    by_cell = {record.cell: record for record in records}
    for cell in (cell for cell in plan.cells if cell.lane is lane.lane):
        record = by_cell.get(cell.id)
        if record and record.built and record.rounds:
            continue
        cause = f"The cell {cell.id} sent no results."
        if stand_in := record or by_cell.get(IMPORTED):
            cause = stand_in.problem or "No log or JUnit file that was given has a result for it."
        missing = [file for file in cell.files if file not in covered]
        covered.update(missing)
        reported.update(missing)
        yield _not_run(lane, missing, cause, built=record is None or record.built)
    excluded, files = pattern(lane.exclude), {*plan.selection.known, *map(file_of, reported)}
    absent = [
        name
        for name in (() if lane.not_needed else plan.selection.required)
        if not (excluded.match(name) or name in covered or file_of(name) in reported)
        and not any(map(pattern([name]).match, files))
    ]
    yield _not_run(lane, absent, "It was asked for by name, and there is no such test.")


def _not_run(lane: LanePlan, tests: list[str], cause: str, built: bool = True) -> CellRecord:
    results = tuple(RawResult(test, Outcome.NOT_RUN, error=cause) for test in tests)
    return CellRecord(cell="", lane=lane.lane, results=results, built=built)


def _summary(plan: RunPlan, lane: LanePlan, records: list[CellRecord], tests: list[TestResult]) -> LaneRun:
    problems = [record.problem for record in records if record.problem]
    if unsettled := [
        test for test in tests if test.outcome is Outcome.NOT_RUN or test.verdict is Verdict.INFRASTRUCTURE
    ]:
        cause = Counter(test.error for test in unsettled).most_common(1)[0][0]
        problems.append(f"{len(unsettled):,} of its tests gave no verdict: {cause}")
    arrived = {record.cell for record in records}
    if absent := [cell.id for cell in plan.cells if cell.lane is lane.lane and arrived.isdisjoint({cell.id, IMPORTED})]:
        problems.append(f"The cell {absent[0]} sent no results.")
    if not tests and not lane.not_needed and (lane_files(plan, lane) or not plan.selection.known):
        problems.append("The runner found no tests to run. Check `tests.paths` and `tests.args`.")
    watched = [record.upstream_imported for record in records if record.results]
    all_widened = bool(lane.spared) and {parent_of(test.id) for test in tests}.issuperset(lane.spared)
    return LaneRun(
        lane=lane.lane,
        upstream=lane.source.commit or lane.source.version,
        label=lane.source.label,
        tree=plan.tree,
        finished=not problems,
        problem=problems[0] if problems else "",
        upstream_imported=True if any(watched) else None if None in watched else False,
        seconds=round(sum(record.seconds for record in records), 1),
        selected_files=len(lane_files(plan, lane)),
        total_files=len(plan.selection.known),
        packages=tuple(dict.fromkeys(change for record in records for change in record.packages)),
        not_needed=lane.not_needed,
        left_out=() if lane.not_needed or all_widened else lane.left_out,
        smoke=plan.smoke and not lane.not_needed,
        other_anchor=lane.other_anchor,
    )


def _notices(lane: LanePlan, records: list[CellRecord]) -> Iterator[str]:
    for note in dict.fromkeys(note for record in records for note in record.notes):
        yield f"On the {lane.lane} lane: {note}"
    skips = (result.error for record in records for result in record.results if result.outcome is Outcome.SKIPPED)
    if modules := sorted({found[1] for error in skips if (found := _OPTIONAL_MODULE.search(error))}):
        yield (
            f"On the {lane.lane} lane, the tests that need {series(map(quote, modules), 5)} were skipped, and say "
            f"nothing of this upstream. To run them, add the packages to `tests.{lane.lane}.dependencies`."
        )
    for why in dict.fromkeys(record.widened for record in records if record.widened):
        yield f"On the {lane.lane} lane, tests that the record left out were run after all, because {why}."
    for problem in dict.fromkeys(record.baseline_problem for record in records if record.baseline_problem):
        yield f"On the {lane.lane} lane, a failure with no baseline counts as new. {problem}"
