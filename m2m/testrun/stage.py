"""The test stage on one machine."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from msgspec.structs import replace

from m2m.config.tests import TestSettings
from m2m.git import Repo
from m2m.git.history import Range
from m2m.model.findings import Analysis
from m2m.model.lane import Lane
from m2m.model.testing import Testing, TestResult, parent_of
from m2m.testrun.cell import run_cell
from m2m.testrun.conclusion import conclude
from m2m.testrun.durations import remember_durations
from m2m.testrun.environments.builder import EnvironmentBuilder, given_python
from m2m.testrun.inputs import StageInputs
from m2m.testrun.plan import Cell, CellRecord, RunPlan
from m2m.testrun.planning import plan_edits, plan_range, release_source
from m2m.testrun.record.keeping import prepare_refresh
from m2m.testrun.results import file_of
from m2m.testrun.runners.process import Supervisor
from m2m.testrun.shards import whole_lanes
from m2m.testrun.suspects import SuspectFinder
from m2m.testrun.verdicts import infrastructure_patterns
from m2m.util.errors import InputError
from m2m.util.files import inside


def check_settings(inputs: StageInputs, here: bool = True) -> None:
    """Refuse bad test settings before anything is changed. `here` says whether the tests run on this machine."""
    settings = inputs.settings
    check_own_settings(settings, inputs.checkout.root)
    if tag := inputs.checkout.release_tag():
        release_source(inputs, tag)
    for lane in (Lane.MAIN, Lane.RELEASE)[: 2 if tag else 1] if here else ():
        given_python(settings, inputs.checkout.root, lane)


def check_own_settings(settings: TestSettings, root: Path) -> None:
    """Refuse the bad test settings that concern no lane."""
    for key, paths in (("tests.paths", settings.paths), ("tests.requirements", settings.requirements or ())):
        for path in paths:
            if Path(path).is_absolute() or not inside(root, path, key).exists():
                raise InputError(f"{key} has {path!r}, which is not in the repository.", "Give a path from its root.")
    infrastructure_patterns(settings)
    _check_runner(settings)


def _check_runner(settings: TestSettings) -> None:
    if settings.command and (settings.script or settings.framework != "pytest"):
        raise InputError(
            "tests.command is set beside tests.framework or tests.script.", "Keep only one way to run the tests."
        )
    if settings.script and settings.framework == "pytest":
        raise InputError(
            "tests.script is set, and pytest does not use it.", 'Set tests.framework to "unittest" or "django".'
        )


def run_tests(
    inputs: StageInputs,
    span: Range,
    analysis: Analysis,
    *,
    everything: bool = False,
    smoke: bool = False,
    folder: Path | None = None,
) -> Testing:
    """Test the working tree of `folder` on each lane, with the main lane at the new end of `span`."""
    repo = Repo(folder) if folder else inputs.checkout.repo
    with inputs.checkout.progress.step("Selecting tests"):
        plan = plan_range(inputs, repo, span, analysis.findings, everything, smoke)
    testing, records = run_here(inputs, repo, plan)
    remember_durations(inputs.checkout, plan, testing.tests)
    prepare_refresh(inputs, plan, records)
    return testing


def run_again(inputs: StageInputs, span: Range, earlier: Testing, tests: Sequence[TestResult]) -> Testing:
    """Run some tests of an earlier run on the working tree, on their lanes, and blame no commit."""
    repo, files = inputs.checkout.repo, {file_of(test.id) for test in tests}
    plan = plan_range(inputs, repo, span, (), everything=True)
    plan = replace(plan, span=None, lanes=tuple(replace(lane, not_needed="", traced=False) for lane in plan.lanes))
    cells = tuple(
        replace(cell, files=tuple(file for file in cell.files if file in files) or cell.files)
        for cell in whole_lanes(plan)
        if any(test.lane is cell.lane for test in tests)
    )
    plan = replace(plan, cells=cells)
    others = frozenset(parent_of(test.id) for test in earlier.tests) - {parent_of(test.id) for test in tests}
    return conclude(plan, run_cells(inputs, repo, plan, cells, others), inputs.settings)


def run_reached(inputs: StageInputs, folder: Path, base: str) -> Testing:
    """Run the tests that reach a file that differs between the commit `base` and the working tree of `folder`."""
    return run_here(inputs, Repo(folder), plan_edits(inputs.settings, Repo(folder), base))[0]


def run_cells(
    inputs: StageInputs, repo: Repo, plan: RunPlan, cells: Sequence[Cell], settled: frozenset[str] = frozenset()
) -> list[CellRecord]:
    """Side by side, unless they share a device. One never cancels another; only an interrupt does."""
    supervisor, settings = Supervisor(), inputs.settings
    upstream = inputs.upstream().repo if plan.span and not plan.span.package else None

    def run(cell: Cell) -> CellRecord:
        builder = EnvironmentBuilder(inputs.build_context, repo, plan, cell.lane, supervisor)
        return run_cell(builder, cell, settings, upstream, inputs.checkout.progress, settled)

    with ThreadPoolExecutor(1 if settings.shared_device else len(cells) or 1) as pool:
        try:
            futures = [pool.submit(run, cell) for cell in cells]
            wait(futures)
        except BaseException:
            supervisor.cancelled.set()
            pool.shutdown(cancel_futures=True)
            raise
    return [future.result() for future in futures]


def run_here(inputs: StageInputs, repo: Repo, plan: RunPlan) -> tuple[Testing, list[CellRecord]]:
    plan = replace(plan, cells=whole_lanes(plan))
    records = run_cells(inputs, repo, plan, plan.cells)
    return conclude(plan, records, inputs.settings, suspect_finder(inputs, repo, plan)), records


def suspect_finder(inputs: StageInputs, repo: Repo, plan: RunPlan) -> SuspectFinder | None:
    return SuspectFinder(plan.span, repo, inputs.upstream) if plan.span else None
