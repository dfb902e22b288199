"""The verdict on one test, from how it fared on the lane, when tried again, and on the baseline."""

import re
from typing import NamedTuple

from m2m.config.tests import TestSettings
from m2m.model.testing import Outcome, Verdict
from m2m.testrun.plan import IMPORTED, CellRecord
from m2m.testrun.results import RawResult, file_of, pattern
from m2m.testrun.runners.failures import has_other_root, signature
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
_MISSING_PART = re.compile(r"ModuleNotFoundError|fixture '[^']+' not found")
_EXCEPTION = re.compile(r"[\w.]+(?=:|$)")


def infrastructure_patterns(settings: TestSettings) -> list[re.Pattern[str]]:
    try:
        return [re.compile(each) for each in (*_INFRASTRUCTURE, *settings.infrastructure)]
    except re.error as error:
        raise InputError(
            f"tests.infrastructure has {error.pattern!r}, which is not a regular expression: {error}.",
            "Correct it, or escape its special characters.",
        ) from error


class Ruling(NamedTuple):
    verdict: Verdict
    note: str = ""
    """What else a reviewer should know."""
    accepted: bool = False
    """Whether `tests.known_failures` excuses it."""


class VerdictRules:
    """The verdicts that follow from one cell's record. `edited` has the files whose lines may have moved."""

    def __init__(self, record: CellRecord, settings: TestSettings, edited: tuple[str, ...] = ()) -> None:
        self._record, self._edited = record, set(edited)
        self._baseline = {result.id: result for result in record.baseline}
        self._flaky, self._repeated, self._varying = set(record.flaky), set(record.repeated), set(record.varying)
        self._infrastructure = infrastructure_patterns(settings)
        self._known = pattern(settings.known_failures)

    def rule_on(self, now: RawResult) -> Ruling:
        before = self._baseline.get(now.id)
        if now.outcome is Outcome.NOT_RUN:
            return Ruling(Verdict.NOT_RUN if self._record.built else Verdict.INFRASTRUCTURE, self._lost_note(now))
        if now.id in self._flaky:
            return Ruling(Verdict.FLAKY, "It passed when tried again.")
        ruling = self._on_failure(now, before) if now.failed else self._on_pass_or_skip(now, before)
        # Naming a test does not excuse a failure where the baseline was seen to pass.
        if ruling.verdict in (Verdict.OK, Verdict.FIXED) or (now.failed and _passed(before)):
            return ruling
        if self._known.match(now.id):
            return Ruling(Verdict.PREEXISTING if now.failed else ruling.verdict, ruling.note, accepted=True)
        return ruling

    def failed_before(self, now: RawResult) -> bool:
        """Whether the test fails on the baseline too, with any error."""
        return now.id in self._baseline and self._baseline[now.id].failed

    def lost_package(self, result: RawResult) -> str:
        """The package whose absence made an import fail, if it is one that went missing."""
        modules = _MISSING_MODULE.findall(_all_said(result))
        return next(filter(None, map(self._record.lost_modules.get, modules)), "")

    def _on_pass_or_skip(self, now: RawResult, before: RawResult | None) -> Ruling:
        if now.outcome is Outcome.PASSED and now.unnamed_skips <= (before.unnamed_skips if before else 0):
            return Ruling(Verdict.FIXED if before and before.failed else Verdict.OK)
        if _passed(before):
            more = now.outcome is Outcome.PASSED
            note = (
                "More of its tests are skipped than on the baseline."
                if more
                else "It passed on the baseline and is skipped now."
            )
            return Ruling(Verdict.NOT_RUN, note)
        if before is None:
            # A baseline that m2m ran to the end has a result for every test that it holds.
            is_new = file_of(now.id) in self._edited
            unknown = self._record.baseline_problem or (self._record.cell == IMPORTED and not is_new)
        else:
            unknown = before.outcome is Outcome.NOT_RUN or before.uncollected
        if unknown:
            return Ruling(Verdict.NOT_RUN, "It is skipped, and the baseline does not show that it was skipped before.")
        return Ruling(Verdict.OK)

    def _on_failure(self, now: RawResult, before: RawResult | None) -> Ruling:
        # A full disk does not come and go with the upstream's version.
        follows_the_bump = _passed(before) and now.id in self._repeated
        if not follows_the_bump and any(each.search(_all_said(now)) for each in self._infrastructure):
            return Ruling(Verdict.INFRASTRUCTURE)
        if before is None or not before.failed:
            return Ruling(Verdict.NEW, self._lost_note(now) or ("" if _passed(before) else self._why_unknown(before)))
        if before.uncollected and now.uncollected:
            return Ruling(Verdict.NOT_RUN, "It cannot be collected on the baseline either, so its tests never ran.")
        if before.uncollected:
            return Ruling(Verdict.NOT_RUN, f"Its file cannot be collected on the baseline: {before.error}")
        if difference := self._difference(now, before):
            return Ruling(Verdict.NEW, f"It fails on the baseline too, but {difference}")
        if _MISSING_PART.match(now.error):
            return Ruling(Verdict.NOT_RUN, "The baseline lacks the same thing, so the test never got to its checks.")
        return Ruling(Verdict.PREEXISTING)

    def _difference(self, now: RawResult, before: RawResult) -> str:
        """How the baseline's failure is another one. Empty if it is the same, as far as the results tell."""
        # A message that changes from one run to the next says nothing by changing.
        key = _exception if now.id in self._varying else signature
        if before.outcome is not now.outcome or (before.error and now.error and key(before) != key(now)):
            return f"with a different error: {before.error or before.outcome}"
        if now.id not in self._varying and has_other_root(now, before):
            return f"with a different error behind it: {before.root.error}"
        old, new = before.own_lines, now.own_lines
        if old and new and old[-1] != new[-1] and file_of(now.id) not in self._edited:
            return f"at line {old[-1]} and not {new[-1]}."
        return ""

    def _why_unknown(self, before: RawResult | None) -> str:
        if before is None:
            return self._record.baseline_problem or "The baseline has no such test."
        if before.outcome is Outcome.SKIPPED:
            return "It is skipped on the baseline."
        return f"It could not be run on the baseline: {before.error}"

    def _lost_note(self, result: RawResult) -> str:
        package = self.lost_package(result)
        return package and f"The module came from the package {package}, which the baseline has and this lane lacks."


def _all_said(result: RawResult) -> str:
    return "\n".join([result.error, result.detail, *(root.error for root in result.roots[:1])])


def _passed(result: RawResult | None) -> bool:
    return result is not None and result.outcome is Outcome.PASSED


def _exception(result: RawResult) -> str:
    """The name of the exception. pytest leaves it out for most assertions."""
    return named[0] if (named := _EXCEPTION.match(result.error)) else "AssertionError"
