"""A partial round: running again only what a cell's earlier run left open, and merging the two."""

from collections.abc import Callable

from msgspec.structs import replace

from m2m.config.tests import TestSettings
from m2m.model.testing import Outcome, Verdict, parent_of
from m2m.testrun.plan import CellRecord, RunPlan
from m2m.testrun.verdicts import VerdictRules

_OPEN = (Verdict.NEW, Verdict.INFRASTRUCTURE, Verdict.NOT_RUN)


def run_again(
    plan: RunPlan, earlier: CellRecord, settings: TestSettings, run: Callable[[frozenset[str]], CellRecord]
) -> CellRecord:
    """The record of both runs. `run` runs the cell less the tests that it is given."""
    verdicts = _verdicts(plan, earlier, settings)
    unsettled = {parent_of(test) for test, verdict in verdicts.items() if verdict in _OPEN}
    if earlier.built and not earlier.problem and not unsettled:
        return earlier
    # A run that ended badly vouches for none of its results.
    settled = frozenset(
        () if earlier.problem else {test for test in map(parent_of, verdicts) if "::" in test} - unsettled
    )
    later = run(settled)
    passed = {result.id for result in later.results if result.outcome is Outcome.PASSED}
    after = _verdicts(plan, later, settings)
    suspect = (test for test, verdict in verdicts.items() if verdict is Verdict.NEW and after.get(test) is not verdict)
    skipped = (each.id for each in earlier.results if each.outcome is Outcome.SKIPPED and each.id in unsettled & passed)
    if settled and (any(suspect) or any(skipped) or Verdict.PREEXISTING in after.values()):
        # It may be the missing company that made the difference, so only a whole run can tell.
        settled, later = frozenset(), run(frozenset())
    return _merged(earlier, later, settled)


def _verdicts(plan: RunPlan, record: CellRecord, settings: TestSettings) -> dict[str, Verdict]:
    rules = VerdictRules(record, settings, plan.edited)
    return {result.id: rules.rule_on(result).verdict for result in record.results}


def _merged(earlier: CellRecord, later: CellRecord, settled: frozenset[str]) -> CellRecord:
    settled = settled - {parent_of(result.id) for result in later.results}

    def kept(test: str) -> bool:
        return parent_of(test) in settled

    return replace(
        later,
        results=(*(result for result in earlier.results if kept(result.id)), *later.results),
        baseline=(*(result for result in earlier.baseline if kept(result.id)), *later.baseline),
        flaky=(*filter(kept, earlier.flaky), *later.flaky),
        repeated=(*filter(kept, earlier.repeated), *later.repeated),
        varying=(*filter(kept, earlier.varying), *later.varying),
        upstream_imported=later.upstream_imported or (bool(settled) and earlier.upstream_imported),
        # Tests that ran without their company may have run other code than they do in it.
        trace=earlier.trace if settled else later.trace,
        seconds=round(earlier.seconds + later.seconds, 1),
        rounds=earlier.rounds + 1,
    )
