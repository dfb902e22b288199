"""Judging one test, by how it fared on the lane, when tried again, and on the baseline."""

import re
from collections.abc import Sequence

from m2m.model.testing import Outcome, Verdict
from m2m.testrun.plan import CellRecord
from m2m.testrun.results import RawResult
from m2m.testrun.runners.failures import signature
from m2m.util.errors import InputError

_INFRASTRUCTURE = (
    "No space left on device",
    "Disk quota exceeded",
    "Cannot allocate memory",
    "Network is unreachable",
    "Temporary failure in name resolution",
    "was killed by SIGKILL",
)
_MISSING_MODULE = re.compile(r"No module named '(\w+)")
NEWLY_SKIPPED = "It passed on the baseline and is skipped now."


def infrastructure_patterns(extra: Sequence[str]) -> list[re.Pattern[str]]:
    try:
        return [re.compile(each) for each in (*_INFRASTRUCTURE, *extra)]
    except re.error as error:
        raise InputError(
            f"tests.infrastructure has {error.pattern!r}, which is not a regular expression: {error}.",
            "Correct it, or escape its special characters.",
        ) from error


class VerdictRules:
    def __init__(self, record: CellRecord, infrastructure: Sequence[str]) -> None:
        self._record = record
        self._baseline = {result.id: result for result in record.baseline}
        self._flaky, self._repeated = set(record.flaky), set(record.repeated)
        self._infrastructure = infrastructure_patterns(infrastructure)

    def judge(self, now: RawResult) -> tuple[Verdict, str]:
        """The verdict, and what else a reviewer should know."""
        before = self._baseline.get(now.id)
        if now.outcome is Outcome.NOT_RUN:
            return Verdict.NOT_RUN if self._record.built else Verdict.INFRASTRUCTURE, self._lost_note(now)
        if now.outcome is Outcome.PASSED:
            return Verdict.FIXED if before and before.failed else Verdict.OK, ""
        if now.outcome is Outcome.SKIPPED:
            return Verdict.OK, NEWLY_SKIPPED if before and before.outcome is Outcome.PASSED else ""
        if now.id in self._flaky:
            return Verdict.FLAKY, "It passed when tried again."
        return self._judge_failure(now, before)

    def _judge_failure(self, now: RawResult, before: RawResult | None) -> tuple[Verdict, str]:
        passed_before = before is not None and before.outcome is Outcome.PASSED
        # A full disk does not come and go with the upstream's version.
        follows_the_bump = passed_before and now.id in self._repeated
        if not follows_the_bump and any(each.search(f"{now.error}\n{now.detail}") for each in self._infrastructure):
            return Verdict.INFRASTRUCTURE, ""
        if before and before.failed:
            alike = signature(before) == signature(now) or not (before.error and now.error)
            return (
                Verdict.PREEXISTING,
                "" if alike else f"It fails on the baseline with a different error: {before.error}",
            )
        return Verdict.NEW, self._lost_note(now) or ("" if passed_before else self._why_unknown(before))

    def _why_unknown(self, before: RawResult | None) -> str:
        if before is None:
            return self._record.baseline_problem or "The baseline has no such test."
        if before.outcome is Outcome.SKIPPED:
            return "It is skipped on the baseline."
        return f"It could not be run on the baseline: {before.error}"

    def _lost_note(self, result: RawResult) -> str:
        package = self.lost_package(result)
        return package and f"The module came from the package {package}, which the baseline has and this lane lacks."

    def lost_package(self, result: RawResult) -> str:
        """The package whose absence made an import fail, if it is one that went missing."""
        modules = _MISSING_MODULE.findall(f"{result.error}\n{result.detail}")
        return next(filter(None, map(self._record.lost_modules.get, modules)), "")
