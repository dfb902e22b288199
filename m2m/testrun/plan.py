"""What is to be tested, and what one machine found. Both travel between the jobs of a workflow."""

import hashlib
from enum import StrEnum

import msgspec

from m2m.git.history import Range
from m2m.model.findings import Finding
from m2m.model.lane import Lane
from m2m.model.testing import Evidence, PackageChange
from m2m.project.state.record import StoredRecord
from m2m.testrun.results import RawResult

IMPORTED = "imported"
"""Stands for a cell in the record of logs and JUnit files."""


class UpstreamVersion(msgspec.Struct, frozen=True, kw_only=True):
    """One version of the upstream: a commit, or a release on the package index. Neither, where there is no upstream."""

    label: str = ""
    commit: str = ""
    package: str = ""
    version: str = ""


class Stage(StrEnum):
    """The cells of a stage are worth starting once those of the earlier stages have no new failure."""

    CHEAP = "cheap"
    SMOKE = "smoke"
    REST = "rest"

    @property
    def order(self) -> int:
        return list(Stage).index(self)


# `LanePlan` and `Cell` omit their defaults, so that a new field does not change the fingerprint of a stored plan.
class LanePlan(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    lane: Lane
    source: UpstreamVersion
    baseline: UpstreamVersion
    """What the base branch had on this lane."""
    exclude: tuple[str, ...]
    not_needed: str = ""
    """Why the lane needs no test, as a clause."""
    left_out: tuple[str, ...] = ()
    """How many tests do not run, and on what evidence."""
    spared: tuple[str, ...] = ()
    """The recorded tests that do not run."""
    idle: tuple[str, ...] = ()
    """The selected files all of whose tests are spared."""
    state: dict[str, tuple[str, ...]] = {}
    """The state that each test left when it was recorded."""
    unread_state: tuple[str, ...] = ()
    """The recorded state that cannot matter to a spared test."""
    unpassed: tuple[str, ...] = ()
    """The tests that did not pass when they were recorded."""
    unimportable: tuple[str, ...] = ()
    """The modules whose import failed when the tests were recorded."""
    traced: bool = False
    """Whether to record the run."""
    other_anchor: str = ""
    """The anchor that the bump moves from, if `baseline` is another version."""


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
    tests: dict[str, str] = {}
    """Why each single test was selected for the main lane, where there is a record."""
    smoke: tuple[str, ...] = ()
    """The files that costly runners take first."""


class Cell(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The share of one lane that one machine runs."""

    id: str
    lane: Lane
    runner: str
    shard: int
    files: tuple[str, ...]
    others: bool
    """Whether this is the lane's one cell that runs tests outside `Selection.known`."""
    idle: tuple[str, ...] = ()
    """Files that are imported as in a full run, and in which only a test that the record lacks is run."""
    stage: Stage = Stage.CHEAP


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
    smoke: bool = False
    """Whether only a smoke set runs."""
    minutes: dict[str, float] = {}
    """How long the tests of each cell are expected to take, where that is known."""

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
    trace: StoredRecord | None = None
    """What the tests ran, if the lane is traced."""
    widened: str = ""
    """Why the spared tests were run after all, as a clause."""
    rounds: int = 1
    """How many runs went into it. 0 where it stands for results that are stale."""


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values, order="deterministic")).hexdigest()[:16]
