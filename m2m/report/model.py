"""The report of one run. Its JSON encoding is the document that `--format json` and `report.json` hold."""

from enum import StrEnum

import msgspec

from m2m.contracts.model import Change
from m2m.errors import Exit
from m2m.git.history import Commit, Relation
from m2m.impact.model import Coverage, Finding, Severity, Skipped, Waived
from m2m.lanes.model import FailureGroup, LaneRun, TestResult, Verdict


class Origin(StrEnum):
    RANGE = "range"
    INHERITED = "inherited"
    ANCHOR = "anchor"
    DOWNSTREAM = "downstream"
    UNEXPLAINED = "unexplained"


class Cause(msgspec.Struct, frozen=True):
    commit: str
    pr: int | None


class Row(msgspec.Struct, frozen=True, kw_only=True):
    origin: Origin
    causes: tuple[Cause, ...] = ()
    change: str
    adaptation: str
    why: str
    automatic: bool = False


class FileRows(msgspec.Struct, frozen=True):
    path: str
    rows: tuple[Row, ...]


class RangeSummary(msgspec.Struct, frozen=True):
    old: str = msgspec.field(name="from")
    new: str = msgspec.field(name="to")
    commits: int
    relation: Relation


class Report(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    command: str
    range: RangeSummary
    upstream_web: str = ""
    release: str | None = None
    """The tag of the release lane."""
    base: str | None = None
    """The downstream commit that the work started from."""
    tree: str | None = None
    """The git tree id of the downstream that this report is about."""
    verified: bool = False
    timeline: tuple[Commit, ...] = ()
    changes: tuple[Change, ...] = ()
    findings: tuple[Finding, ...] = ()
    waived: tuple[Waived, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    coverage: Coverage = Coverage()
    lanes: tuple[LaneRun, ...] = ()
    tests: tuple[TestResult, ...] = ()
    groups: tuple[FailureGroup, ...] = ()
    files: tuple[FileRows, ...] = ()
    notices: tuple[str, ...] = ()

    @property
    def exit_code(self) -> Exit:
        if any(finding.severity is Severity.BREAK for finding in self.findings):
            return Exit.BROKEN
        if any(test.verdict is Verdict.NEW for test in self.tests):
            return Exit.BROKEN
        return Exit.OK if all(lane.finished for lane in self.lanes) else Exit.UNFINISHED
