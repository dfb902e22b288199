"""What each of the three commands does."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from m2m.commands import advance
from m2m.commands.copies import working_copy
from m2m.commands.inputs import stage_of
from m2m.commands.matrix.planned import PATCH, PLAN, Planned, is_checked_out, load_plan
from m2m.commands.matrix.records import CELL_FILES, Results, latest_records, read_records, save_record
from m2m.commands.publish import open_repositories
from m2m.commands.record import plan_at_anchor
from m2m.git.patch import apply_patch, make_patch
from m2m.model.findings import Analysis, Severity, Use
from m2m.model.testing import Verdict
from m2m.project import Project
from m2m.project.state import store
from m2m.publish.start import starting_point
from m2m.report.build import new_report, with_tests
from m2m.report.files import output_folder
from m2m.report.model import Report
from m2m.report.words import count
from m2m.testrun.conclusion import conclude
from m2m.testrun.durations import recorded, save_durations
from m2m.testrun.plan import Cell, CellRecord, RunPlan, Stage
from m2m.testrun.planning import plan_range
from m2m.testrun.record.keeping import prepare_refresh
from m2m.testrun.rounds import run_again
from m2m.testrun.shards import divide, expected_minutes
from m2m.testrun.stage import check_settings, run_cells, suspect_finder
from m2m.util.errors import InputError
from m2m.util.files import write_atomic


def plan(
    project: Project, request: advance.AdvanceRequest, with_branch: bool = False, recording: bool = False
) -> tuple[Planned, Path]:
    """Analyze, bump and select. `with_branch` includes the work that people pushed to the bot's branch."""
    folder = output_folder(project.checkout, request.out)
    with project.exclusive():
        planned = _plan_recording(project, request) if recording else _plan(project, request, with_branch)
        _prepare(project, folder)
        write_atomic(folder / PATCH, make_patch(project.repo, planned.head, planned.report.tree or planned.head))
        store.save(folder / PLAN, planned)
    return planned, folder


def run(
    project: Project,
    plan_folder: Path | None,
    cells: Sequence[str],
    out: Path | None,
    again: bool = False,
    check: bool = False,
) -> list[tuple[CellRecord, Path]]:
    """Run some cells of a plan, or all of them, and write a file for each.

    `again` builds on the files that are there. `check` stops after a stage that gives a reason to.
    """
    planned, source = load_plan(project, plan_folder)
    known = {cell.id: cell for cell in planned.plan.cells} if planned.plan else {}
    if unknown := [name for name in cells if name not in known]:
        raise InputError(f"The plan has no cell {unknown[0]!r}.", f"Its cells are: {', '.join(known) or 'none'}.")
    if planned.plan is None:
        return []
    folder = output_folder(project.checkout, out or source)
    for commit in (each.commit for lane in planned.plan.lanes for each in (lane.source, lane.baseline) if each.commit):
        project.upstream.resolve(commit)  # this machine's clone may be older than the plan
    if (index := project.sources.index) and (span := planned.plan.span):
        index.range(span.old, span.new)  # The import names are those of both ends.
    with project.exclusive():
        if not is_checked_out(project, planned, source):
            apply_patch(project.repo, (source / PATCH).read_bytes())
    _prepare(project, folder)
    earlier = latest_records(project, planned.plan, sorted(folder.rglob(CELL_FILES))) if again else {}
    written: list[tuple[CellRecord, Path]] = []
    for stage in Stage:
        for cell in (known[name] for name in cells or known if known[name].stage is stage):
            record = _run_cell(project, planned.plan, cell, earlier.get(cell.id))
            written.append((record, save_record(folder, planned.plan, record)))
        if check and written and reason_to_stop(project, source, [record for record, _ in written]):
            break
    return written


def reason_to_stop(project: Project, plan_folder: Path | None, records: Sequence[CellRecord]) -> str:
    """Why costlier machines would be wasted after these cells, as a clause. Empty if they would not."""
    plan = load_plan(project, plan_folder)[0].plan
    if plan is None:
        return ""
    tests = conclude(plan, records, project.settings.tests).tests
    if new := sum(test.verdict is Verdict.NEW for test in tests):
        return count(new, "new test failure")
    imports = [each for each in plan.findings if each.severity is Severity.BREAK and each.use is Use.IMPORT]
    return f"the import at {imports[0].file}:{imports[0].line} is broken" if imports else ""


def _run_cell(project: Project, plan: RunPlan, cell: Cell, earlier: CellRecord | None) -> CellRecord:
    def run_less(settled: frozenset[str]) -> CellRecord:
        return run_cells(stage_of(project), project.repo, plan, [cell], settled)[0]

    if earlier is None or not earlier.results:
        return replace(run_less(frozenset()), rounds=earlier.rounds + 1 if earlier else 1)
    return run_again(plan, earlier, project.settings.tests, run_less)


def collect(
    project: Project, plan_folder: Path | None, results: Results, request: advance.AdvanceRequest
) -> tuple[Report, Path]:
    """Leave what `advance` would have left. Given a plan, it runs no code of the upstream or the downstream."""
    folder = output_folder(project.checkout, request.out)
    with project.exclusive():
        if plan_folder is None and (request.new or not (output_folder(project.checkout) / PLAN).exists()):
            planned, source = _plan_for_logs(project, request, results), folder
        else:
            planned, source = load_plan(project, plan_folder)
            is_checked_out(project, planned, source)
        if planned.recording:
            raise InputError(f"The plan in {source} is for a record.", "Give its results to `m2m test record`.")
        report = replace(planned.report, command="test collect")
        if planned.plan:
            records = read_records(project, planned.plan, Results(results.paths or [str(source)], results.baselines))
            finder = suspect_finder(stage_of(project), project.repo, planned.plan)
            report = with_tests(report, conclude(planned.plan, records, project.settings.tests, finder))
            project.anchor_pin.move(project.root, planned.anchor, locks_from=planned.plan.tree)
            save_durations(project.checkout, planned.plan, report.tests)
            prepare_refresh(stage_of(project), planned.plan, records)
        advance.save(project, report, folder)
    return report, folder


def _plan(project: Project, request: advance.AdvanceRequest, with_branch: bool, scratch: bool = False) -> Planned:
    check_settings(stage_of(project), here=False)
    durations = recorded(project.checkout)
    start = starting_point(open_repositories(project, need_token=False)) if with_branch else None
    with working_copy(project, start, scratch=scratch) as work:
        bumped = advance.bump(work, dataclasses.replace(request, tests=False))
        plan = None
        if not bumped.up_to_date:
            plan = plan_range(
                stage_of(work), work.repo, bumped.span, bumped.analysis.findings, request.everything, request.smoke
            )
            plan = _with_cells(project, plan, durations)
        report = replace(bumped.report, tree=plan.tree if plan else bumped.report.tree)
        report = start.noted_in(report) if start else report
        return Planned(head=project.repo.run("rev-parse", "HEAD"), anchor=work.anchor(), report=report, plan=plan)


def _plan_recording(project: Project, request: advance.AdvanceRequest) -> Planned:
    if request.old or request.new or request.fix or request.smoke:
        raise InputError("--record runs every test at the anchor.", "Leave out --from, --to, --fix and --smoke.")
    plan = _with_cells(project, plan_at_anchor(project, here=False), recorded(project.checkout))
    assert plan.span
    report = replace(new_report("test record", plan.span, Analysis(), "", None), tree=plan.tree)
    head = project.repo.run("rev-parse", "HEAD")
    return Planned(head=head, anchor=project.anchor(), report=report, plan=plan, recording=True)


def _with_cells(project: Project, plan: RunPlan, durations: dict[str, float]) -> RunPlan:
    plan = replace(plan, cells=divide(plan, project.settings.tests, durations))
    return replace(plan, minutes=expected_minutes(plan, durations))


def _plan_for_logs(project: Project, request: advance.AdvanceRequest, results: Results) -> Planned:
    """Logs from elsewhere need no plan: they are about `--to`, or about the anchor as it has been bumped."""
    bumped = project.anchor() != project.anchor(project.base_commit())
    if not results.paths or not (request.new or bumped):
        raise InputError(
            "There is no plan to collect.",
            "Run `m2m test plan` first, or give logs or JUnit XML and name the commit that they ran on with --to.",
        )
    # In a scratch copy, since the anchor must stay as it is if a log is refused.
    planned = _plan(project, dataclasses.replace(request, new=request.new or project.anchor()), False, scratch=True)
    if planned.plan is None:
        raise InputError("The base branch is already anchored there, so there is no bump to check.", "Check --to.")
    return planned


def _prepare(project: Project, folder: Path) -> None:
    if not folder.exists() and folder.is_relative_to(project.root):
        write_atomic(folder / ".gitignore", "*\n")
