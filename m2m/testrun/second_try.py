"""Choosing between a cell's run with the newest packages, whose baseline was broken, and its run with older ones."""

from datetime import date

from msgspec.structs import replace

from m2m.config.tests import TestSettings
from m2m.model.testing import Outcome, Verdict
from m2m.testrun.conclusion import unsound_baseline
from m2m.testrun.plan import CellRecord
from m2m.testrun.verdicts import VerdictRules


def better_record(newest: CellRecord, older: CellRecord, day: date | None, settings: TestSettings) -> CellRecord:
    """The one that says more. A test that was seen to break is not forgotten because older packages spare it."""
    packages = f"The packages of {day}, the day of the last commit,"
    if unsound_baseline(older, settings) and _passes(older) <= _passes(newest):
        note = f"{packages} did no better. {older.problem}"
    elif _breaks_a_test(newest, settings) and not _breaks_a_test(older, settings):
        note = f"{packages} do not show these new failures. To go by those packages, set `tests.as_of = {day}`."
    else:
        return older
    return replace(newest, notes=(*newest.notes, note.strip()))


def _passes(record: CellRecord) -> int:
    return sum(result.outcome is Outcome.PASSED for result in record.results)


def _breaks_a_test(record: CellRecord, settings: TestSettings) -> bool:
    """Whether a test that passed on the baseline fails on the lane."""
    rules = VerdictRules(record, settings)
    passed = {result.id for result in record.baseline if result.outcome is Outcome.PASSED}
    return any(each.id in passed and rules.rule_on(each).verdict is Verdict.NEW for each in record.results)
