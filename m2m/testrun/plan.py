"""What is to be tested, and what one machine found. Both travel between the jobs of a workflow."""

import hashlib

import msgspec

from m2m.git.history import Range
from m2m.model.findings import Finding
from m2m.model.lane import Lane
from m2m.model.testing import Evidence, PackageChange
from m2m.testrun.results import RawResult

IMPORTED = "imported"
"""Stands for a cell in the record of logs and JUnit files."""


class UpstreamVersion(msgspec.Struct, frozen=True, kw_only=True):
    """One version of the upstream: a commit, or a release on the package index. Neither, where there is no upstream."""

    label: str = ""
    commit: str = ""
    package: str = ""
    version: str = ""


class LanePlan(msgspec.Struct, frozen=True, kw_only=True):
    lane: Lane
    source: UpstreamVersion
    baseline: UpstreamVersion
    """What the base branch had on this lane."""
    exclude: tuple[str, ...] = ()


class Selection(msgspec.Struct, frozen=True, kw_only=True):
    paths: tuple[str, ...]
    """Where pytest looks for tests."""
    known: tuple[str, ...]
    """Every test file. Any other test that pytest finds has an unknown reach, and is run."""
    reasons: dict[str, str]
    """Why each selected file was selected, the most directly hit first."""
    required: tuple[str, ...] = ()
    """Tests and paths that were asked for by name."""
    independent: bool = False
    """Whether no two selected files can share state. Only then do they run in the order of `reasons`."""


class Cell(msgspec.Struct, frozen=True, kw_only=True):
    """The share of one lane that one machine runs."""

    id: str
    lane: Lane
    runner: str
    shard: int
    files: tuple[str, ...]
    others: bool
    """Whether this is the lane's one cell that runs tests outside `Selection.known`."""


class RunPlan(msgspec.Struct, frozen=True, kw_only=True):
    base: str
    """The downstream commit of the baseline."""
    tree: str
    """The downstream tree under test."""
    edited: tuple[str, ...]
    """The files that differ between them by more than an anchor."""
    span: Range | None
    findings: tuple[Finding, ...]
    selection: Selection
    lanes: tuple[LanePlan, ...]
    cells: tuple[Cell, ...] = ()
    notices: tuple[str, ...] = ()

    def lane(self, lane: Lane) -> LanePlan:
        return next(each for each in self.lanes if each.lane is lane)

    def fingerprint(self) -> str:
        """Ties a record to the exact trees, commits and shares that it was made for."""
        return digest(self.base, self.tree, self.lanes, self.cells)


class BlamedCommit(msgspec.Struct, frozen=True):
    """The commit to blame for one test, or why none can be named."""

    commit: str | None = None
    note: str = ""
    evidence: Evidence = Evidence.BISECTED


class CellRecord(msgspec.Struct, frozen=True, kw_only=True):
    """The evidence about some of a lane's tests. Verdicts are drawn from it, and from nothing else."""

    cell: str
    lane: Lane
    results: tuple[RawResult, ...] = ()
    baseline: tuple[RawResult, ...] = ()
    flaky: tuple[str, ...] = ()
    """The failures that passed when tried again."""
    repeated: tuple[str, ...] = ()
    """The failures that failed again."""
    varying: tuple[str, ...] = ()
    """The failures that failed again with another message."""
    culprits: dict[str, BlamedCommit] = {}
    """The commit to blame for each new failure."""
    packages: tuple[PackageChange, ...] = ()
    lost_modules: dict[str, str] = {}
    """The package that provided each module that the baseline has and the lane lacks."""
    upstream_imported: bool | None = None
    """Whether the tests imported the lane's upstream. None where m2m could not watch."""
    notes: tuple[str, ...] = ()
    """What a reviewer should know about the environment."""
    built: bool = True
    problem: str = ""
    baseline_problem: str = ""
    seconds: float = 0.0


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values, order="deterministic")).hexdigest()[:16]
