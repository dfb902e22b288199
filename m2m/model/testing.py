"""The results of test runs: outcomes, verdicts, and failures grouped by cause."""

import re
from enum import StrEnum

import msgspec

from m2m.model.lane import Lane

FEW_FAILURES = 3
LARGE_SHARE = 0.1
_PART = re.compile(r"::(?:subtest |teardown$)")


def parent_of(test: str) -> str:
    """The test to which a subtest or a teardown belongs. Any other id is its own parent."""
    return _PART.split(test, maxsplit=1)[0]


def is_large_share(failing: int, others: int) -> bool:
    """Whether so many tests fail at both ends that the environment is more likely wrong than the tests."""
    return failing > others or failing > max(FEW_FAILURES, LARGE_SHARE * (failing + others))


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    SKIPPED = "skipped"
    TIMEOUT = "timeout"
    CRASHED = "crashed"
    NOT_RUN = "not-run"


class Verdict(StrEnum):
    OK = "ok"
    NEW = "new"
    PREEXISTING = "preexisting"
    FLAKY = "flaky"
    FIXED = "fixed"
    INFRASTRUCTURE = "infrastructure"
    NOT_RUN = "not-run"


class Evidence(StrEnum):
    """How a failure was traced to an upstream commit."""

    MATCHED = "matched"
    BISECTED = "bisected"


class TestResult(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    lane: Lane
    outcome: Outcome
    verdict: Verdict
    version: str | None = None
    """For an upstream from the package index, the release to blame."""
    commit: str | None = None
    pr: int | None = None
    evidence: Evidence | None = None
    seconds: float = 0.0
    error: str = ""
    """The error in one line, or why the test was skipped or did not run."""
    reason: str = ""
    """Why it was selected."""
    note: str = ""
    """What a reviewer should also know, such as "passed on the baseline and is skipped now"."""
    accepted: bool = False
    """Whether `tests.known_failures` names it, so that it validates nothing and blocks nothing."""


class SourceLine(msgspec.Struct, frozen=True, kw_only=True):
    """A frame of a traceback, as a line of the downstream or of the upstream."""

    file: str
    line: int
    upstream: bool


class Suspect(msgspec.Struct, frozen=True, kw_only=True):
    """A commit of the range that changed a function in a traceback. Nothing shows that it caused the failure."""

    commit: str
    pr: int | None = None
    file: str
    function: str


class FailureGroup(msgspec.Struct, frozen=True, kw_only=True):
    """New failures of one lane that share a cause."""

    lane: Lane
    error: str
    tests: tuple[str, ...]
    version: str | None = None
    commit: str | None = None
    pr: int | None = None
    evidence: Evidence | None = None
    finding: str | None = None
    """The `file:line` of the finding that explains them."""
    note: str = ""
    """The note that they all have."""
    hidden_by: str = ""
    """What the tests themselves failed with, where `error` is the exception behind that."""
    out_of_memory: bool = False
    frames: tuple[SourceLine, ...] = ()
    """Where no cause is known: the frames of `error` that are in either repository, innermost last."""
    suspects: tuple[Suspect, ...] = ()
    """Where no cause is known. Those nearest to the error come first."""


class PackageChange(msgspec.Struct, frozen=True):
    name: str
    before: str | None
    after: str | None


class LaneRun(msgspec.Struct, frozen=True, kw_only=True):
    lane: Lane
    upstream: str
    """The upstream commit that was tested, or the version where it came from the package index."""
    label: str
    """What people call it: a branch or a tag."""
    tree: str
    """The git tree id of the downstream that was tested."""
    finished: bool
    """Whether every selected test reported."""
    problem: str = ""
    """Why it did not finish."""
    upstream_imported: bool | None = None
    """Whether the tests imported this lane's upstream. None where m2m did not run them, and so could not watch."""
    seconds: float = 0.0
    selected_files: int = 0
    total_files: int = 0
    packages: tuple[PackageChange, ...] = ()
    not_needed: str = ""
    """Why the lane needed no test, as a clause."""
    left_out: tuple[str, ...] = ()
    """How many tests were not run, and on what evidence."""
    smoke: bool = False
    """Whether only a smoke set was run."""
    other_anchor: str = ""
    """The anchor that the bump moves from, if the results were compared with another version."""


class Condition(msgspec.Struct, frozen=True, kw_only=True):
    """One thing that must have been seen before a report is verified."""

    id: str
    lane: Lane | None = None
    met: bool
    seen: str
    """The evidence, or what was seen in its place, as a clause."""
    remedy: str = ""
    """Where it is not met: the setting or command that fixes it."""


class Testing(msgspec.Struct, frozen=True, kw_only=True):
    lanes: tuple[LaneRun, ...] = ()
    tests: tuple[TestResult, ...] = ()
    groups: tuple[FailureGroup, ...] = ()
    notices: tuple[str, ...] = ()
