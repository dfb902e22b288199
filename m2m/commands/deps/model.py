"""The report of `m2m deps`. Its JSON encoding is what `--format json` prints."""

import msgspec

from m2m.codemod.fixing.results import Fixed, Left
from m2m.commands.rows.model import ResultRow, TableReport, exit_code
from m2m.model.findings import Finding, Waived
from m2m.model.testing import Condition, LaneRun, TestResult, Verdict
from m2m.util.errors import Exit


class Dependency(ResultRow, frozen=True, kw_only=True):
    old: str | None = msgspec.field(name="from", default=None)
    new: str | None = msgspec.field(name="to", default=None)
    """None if it left the lock, or if the index could not say."""
    furthest_clear: str | None = None
    """Without a base: the last release that was checked and has no finding. None if the next one has."""
    furthest_unbroken: str | None = None
    """The same for breaks alone."""


class DependencyFinding(Finding, frozen=True, kw_only=True):
    dependency: str


class DependencyTest(TestResult, frozen=True, kw_only=True):
    dependency: str | None = None
    """The package to blame."""


class DepsReport(TableReport, frozen=True, kw_only=True):
    base: str | None = None
    locks: tuple[str, ...]
    locked: int
    """How many packages were looked at."""
    dependencies: tuple[Dependency, ...] = ()
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    findings: tuple[DependencyFinding, ...] = ()
    waived: tuple[Waived, ...] = ()
    fixed: tuple[Fixed, ...] = ()
    left: tuple[Left, ...] = ()
    edited: tuple[str, ...] = ()
    tests: tuple[DependencyTest, ...] = ()
    lanes: tuple[LaneRun, ...] = ()
    conditions: tuple[Condition, ...] = ()
    """What the tests must have shown in order to count."""

    @property
    def new_failures(self) -> list[DependencyTest]:
        return [test for test in self.tests if test.verdict is Verdict.NEW]

    @property
    def exit_code(self) -> Exit:
        code = Exit.BROKEN if self.new_failures else exit_code(self.dependencies)
        return code or (Exit.OK if all(each.met for each in self.conditions) else Exit.UNFINISHED)
