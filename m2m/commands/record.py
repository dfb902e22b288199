"""`m2m test record`: storing which code each test runs at the anchor."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from m2m.commands.inputs import stage_of
from m2m.commands.matrix.planned import load_plan
from m2m.commands.matrix.records import Results, read_records
from m2m.git.snapshot import tree_id
from m2m.model.testing import Testing
from m2m.project import Project
from m2m.project.state import store
from m2m.project.state.record import FILE
from m2m.report.labels import labelled, noted
from m2m.report.words import count, short
from m2m.testrun.conclusion import conclude
from m2m.testrun.durations import save_durations
from m2m.testrun.plan import CellRecord, RunPlan
from m2m.testrun.planning import plan_recording
from m2m.testrun.record.coverage_data import is_coverage_data, read_coverage
from m2m.testrun.record.keeping import merged, stamped
from m2m.testrun.record.sources import Sources
from m2m.testrun.record.usage import LOADED, Usage
from m2m.testrun.stage import check_settings, run_here
from m2m.upstream.images.reference import is_reference
from m2m.util.errors import InputError, RunError


class Recorded(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    command: str = "test record"
    anchor: str
    file: str
    tests: int
    always: int
    """How many of them every selection takes: they did not pass, or ran code that could not be followed."""
    upstream_parts: int
    """How many functions and other parts of the upstream they ran."""
    notices: tuple[str, ...] = ()


def record(project: Project, given: Sequence[Path], plan_folder: Path | None) -> Recorded:
    """Run the tests here, or else read the cells' files or the coverage data that are `given`."""
    _refuse_unless_usable(project)
    with project.exclusive():
        if given and all(map(is_coverage_data, given)):
            commit, tree = project.anchor_commit(), tree_id(project.repo)
            sources = Sources.at(project.upstream.repo, commit, project.repo, tree)
            return _save(project, read_coverage(given, sources, project.sources.packages), commit, tree, ())
        if given or plan_folder:
            return _from_cells(project, given, plan_folder)
        plan = plan_at_anchor(project)
        # A test that fails is always selected, whether or not it is flaky.
        stage = dataclasses.replace(stage_of(project), settings=replace(project.settings.tests, retries=0))
        return _from_run(project, plan, *run_here(stage, project.repo, plan))


def _refuse_unless_usable(project: Project) -> None:
    if stage_of(project).index or is_reference(project.anchor()):
        raise InputError(
            "A record needs an upstream that is pinned to a git commit. A release or an image brings more.",
            "Use `tests.selector` to run fewer files.",
        )
    if project.settings.tests.command:
        raise InputError(
            "m2m cannot tell the tests of `tests.command` apart while they run, or choose among them.",
            "Use `tests.selector` to run fewer files.",
        )


def plan_at_anchor(project: Project, here: bool = True) -> RunPlan:
    _refuse_unless_usable(project)
    check_settings(stage_of(project), here)
    anchor = project.anchor_commit()
    return plan_recording(stage_of(project), project.upstream.walk(anchor, anchor))


def _from_cells(project: Project, given: Sequence[Path], plan_folder: Path | None) -> Recorded:
    if others := [path for path in given if not path.is_dir() and not (path.suffix == ".json" and path.exists())]:
        raise InputError(
            f"{others[0]} is {'not a file of a cell' if others[0].exists() else 'missing'}.",
            "Give either data files of coverage.py, or the files and folders that `m2m test run` wrote.",
        )
    planned, folder = load_plan(project, plan_folder)
    if planned.plan is None or not planned.recording:
        raise InputError(f"The plan in {folder} is not for a record.", "Make one with `m2m test plan --record`.")
    records = read_records(project, planned.plan, Results([str(path) for path in given or [folder]]))
    return _from_run(project, planned.plan, conclude(planned.plan, records, project.settings.tests), records)


def _from_run(project: Project, plan: RunPlan, testing: Testing, records: Sequence[CellRecord]) -> Recorded:
    [lane] = testing.lanes
    with _only_if_usable():
        usage = merged(each.trace for each in records if each.trace)
    if not any(test.passed for test in usage.tests.values()) or not lane.upstream_imported:
        cause = lane.problem or "No test passed that imported the upstream."
        raise RunError(f"Nothing was recorded. {cause}", "`m2m test baseline` says how to fix that.")
    notices = [f"Tests that gave no result are not in the record, and always run. {lane.problem}"] * bool(lane.problem)
    save_durations(project.checkout, plan, testing.tests)
    return _save(project, usage, plan.lanes[0].source.commit, plan.tree, (*notices, *testing.notices))


@contextmanager
def _only_if_usable() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise RunError(f"The record was not stored: {error}.", "Use `tests.selector` to run fewer files.") from error


def _save(project: Project, usage: Usage, commit: str, tree: str, notices: tuple[str, ...]) -> Recorded:
    path = project.state_dir / FILE
    with _only_if_usable():
        stored = stamped(stage_of(project), usage, commit, tree)
    store.save(path, stored)
    return Recorded(
        anchor=commit,
        file=path.relative_to(project.root).as_posix(),
        tests=len(usage.tests),
        always=sum(test.unseen or not test.passed for test in usage.tests.values()),
        upstream_parts=sum(place.upstream and place.key not in ("", LOADED) for place in usage.places),
        notices=notices,
    )


def recorded_lines(recorded: Recorded, width: int) -> list[str]:
    rows = [("Upstream", f"{count(recorded.upstream_parts, 'function or statement', 'functions and statements')} ran")]
    if recorded.always:
        rows.append(("Always run", f"{count(recorded.always, 'test')} that did not pass or could not be followed"))
    rows.append(("Record", f"{recorded.file}: commit it, and `m2m advance` selects by it"))
    title = f"Recorded {count(recorded.tests, 'test')} at the anchor, {short(recorded.anchor)}."
    return [title, "", *labelled(rows, width), *noted(recorded.notices, width)]
