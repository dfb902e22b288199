"""`m2m deps --test`: every test at both locks, and the package to blame for each new failure.

The test stage sees the changed packages as the steps of a range, each named for its package.
"""

from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import asdict, replace

from m2m.commands.deps.locks import Move, label
from m2m.commands.deps.model import Dependency, DependencyTest, DepsReport
from m2m.commands.deps.steps import in_steps, read_limits
from m2m.commands.rows.model import Result
from m2m.git.history import Commit, Range, Relation
from m2m.model.findings import Analysis
from m2m.model.lane import Lane
from m2m.model.testing import Evidence, Testing, TestResult, Verdict
from m2m.project import Project
from m2m.report import build
from m2m.report.words import series
from m2m.testrun.cell import run_cell
from m2m.testrun.conclusion import conclude
from m2m.testrun.environments.locks import LockBuilder
from m2m.testrun.inputs import StageInputs
from m2m.testrun.plan import CellRecord, RunPlan
from m2m.testrun.planning import plan_edits
from m2m.testrun.runners.process import Supervisor
from m2m.testrun.selection.select import EVERYTHING
from m2m.testrun.shards import whole_lanes
from m2m.testrun.verdicts import VerdictRules

_OLD_LOCK = "the old lock"


def with_tests(project: Project, report: DepsReport, moves: Sequence[Move]) -> DepsReport:
    steps = _steps(project, report, [move for move in moves if move.old and move.new])
    plan, settings = _plan(project, report, steps), project.settings.tests
    record = _run(project, plan, moves, steps)
    testing = conclude(plan, [record], settings)
    rules, by_name = VerdictRules(record, settings), {move.name: move for move in moves}
    lost = {result.id: name for result in record.results if (name := rules.lost_package(result)) in by_name}
    tests = tuple(_blamed(test, lost.get(test.id), by_name, steps) for test in testing.tests)
    rows = {row.name: row for row in report.dependencies}
    for name in {test.dependency for test in tests if test.dependency}:
        _, old, new = by_name[name]
        row = rows.get(name) or Dependency(name=name, old=label(old), new=label(new), result=Result.BROKEN)
        rows[name] = replace(row, result=Result.BROKEN)
    assert plan.span is not None
    tested = build.with_tests(build.new_report("deps", plan.span, Analysis(), "", None), testing)
    return replace(
        report,
        dependencies=tuple(rows.values()),
        tests=tests,
        lanes=tuple(replace(run, upstream="", label="") for run in testing.lanes),
        conditions=tuple(each for each in tested.conditions if each.lane and each.id != "upstream-imported"),
        notices=(*report.notices, *testing.notices, *_untested(project, record, testing, moves)),
    )


def _steps(project: Project, report: DepsReport, moves: Sequence[Move]) -> dict[str, list[str]]:
    """The packages that each step moves. One that the project uses gives the step its name."""
    unused = {row.name for row in report.dependencies if row.result is Result.UNUSED}
    groups = ([move.name for move in step] for step in in_steps(moves, read_limits(project.releases, moves)))
    return {min(names, key=lambda name: name in unused): names for names in groups}


def _plan(project: Project, report: DepsReport, steps: dict[str, list[str]]) -> RunPlan:
    assert report.base is not None
    names = [_OLD_LOCK, *steps]
    commits = tuple(Commit(name, (before,), "", 0) for before, name in pairwise(names))
    step_of = {package: step for step, packages in steps.items() for package in packages}
    findings = tuple(
        replace(each, commit=step_of[each.dependency], pr=None)
        for each in report.findings
        if each.dependency in step_of
    )
    plan = plan_edits(project.settings.tests, project.repo, report.base)
    plan = replace(
        plan,
        span=Range(_OLD_LOCK, names[-1], commits, Relation.AHEAD, package=report.locks[0]),
        findings=findings,
        selection=replace(plan.selection, reasons=dict.fromkeys(plan.selection.known, EVERYTHING), independent=False),
    )
    return replace(plan, cells=whole_lanes(plan))


def _run(project: Project, plan: RunPlan, moves: Sequence[Move], steps: dict[str, list[str]]) -> CellRecord:
    settings, groups = project.settings.tests, list(steps.values())
    inputs = StageInputs(
        checkout=project.checkout,
        settings=settings,
        release=None,
        packages=(),
        upstream=lambda: project.upstream,
        anchor_commit=project.anchor_commit,
        cache=project.cache,
    )
    builder = LockBuilder(
        inputs.build_context,
        project.repo,
        plan,
        Lane.MAIN,
        Supervisor(),
        old={move.name: move.old for move in moves if move.old},
        new={move.name: move.new for move in moves if move.new},
        unmoved={
            step: tuple(name for group in groups[done:] for name in group)
            for done, step in enumerate([_OLD_LOCK, *steps])
        },
    )
    try:
        return run_cell(builder, plan.cells[0], settings, None, project.progress)
    finally:
        builder.supervisor.cancelled.set()


def _blamed(test: TestResult, lost: str | None, moves: dict[str, Move], steps: dict[str, list[str]]) -> DependencyTest:
    """A result with its package. `lost` is the one that left the lock, if the test failed for lack of it."""
    name = lost or test.version
    if name is None or test.verdict not in (Verdict.NEW, Verdict.NOT_RUN):
        return DependencyTest(**asdict(test))
    others = [other for other in steps.get(name, ()) if other != name]
    together = f"{series(others)} can only move together with {name}, and may be the cause." if others else ""
    test = replace(
        test,
        version=label(moves[name].new),
        pr=None,
        evidence=Evidence.MATCHED if lost else test.evidence,
        note=f"{test.note} {together}".strip(),
    )
    return DependencyTest(**asdict(test), dependency=name)


def _untested(project: Project, record: CellRecord, testing: Testing, moves: Sequence[Move]) -> list[str]:
    """A notice of the changed packages that the built environments do not have."""
    settings, installed = project.settings.tests, {change.name for change in record.packages}
    if settings.python or settings.main.python or not testing.lanes[0].finished or record.baseline_problem:
        return []
    names = [move.name for move in moves if move.old and move.new and move.name not in installed]
    return [f"The tests say nothing of {series(names, 8)}: their environment has no need of it."] if names else []
