"""The main job: the order of its stages."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from m2m.analyze import analyze_range
from m2m.check import with_release_lane
from m2m.describe import describe_branch
from m2m.errors import InputError, RunError
from m2m.git.history import Range
from m2m.impact.model import Analysis
from m2m.lanes.stage import check_settings, run_tests
from m2m.project import Project
from m2m.publish.memory import remember_run
from m2m.publish.publisher import Publisher
from m2m.publish.start import workspace
from m2m.report.body import render_body
from m2m.report.build import new_report, with_tests
from m2m.report.files import output_folder, write_report
from m2m.report.model import Report
from m2m.report.templates import Templates
from m2m.report.verification import remember
from m2m.source.trees import Tree
from m2m.state.notes import load_notes

if TYPE_CHECKING:
    from m2m.adapt.release_move import ReleaseMove


@dataclass(frozen=True, kw_only=True)
class Request:
    old: str | None = None
    new: str | None = None
    allow_backward: bool = False
    release: str | None = None
    """The tag to move the release lane to."""
    tests: bool = True
    everything: bool = False
    """Whether to run every test in place of the selection."""
    dry_run: bool = False
    out: Path | None = None


@dataclass(frozen=True)
class Bumped:
    """A working tree whose anchor has moved, and all that is known without running it."""

    span: Range
    analysis: Analysis
    report: Report
    up_to_date: bool
    """Whether neither lane had anywhere to go."""


def advance(project: Project, request: Request, publisher: Publisher | None = None) -> tuple[Report, Path]:
    """Analyze, bump and test. Returns the report, and the folder that it was written to."""
    # A dry run writes nothing in the working tree, and does not replace the results of a real one.
    folder = output_folder(project, request.out or (project.private_dir / "dry-run" if request.dry_run else None))
    start = publisher.start if publisher else None
    with project.exclusive(), workspace(project, start, scratch=request.dry_run) as work:
        bumped = bump(work, request)
        with _past_refusing():
            if work is not project and not request.dry_run:
                _move_pins(project, bumped.span, _release_move(project, request, bumped.span))
            report = replace(bumped.report, branch=start.branch if start else None)
            if request.tests and not bumped.up_to_date and (publisher is None or publisher.worth_testing):
                testing = run_tests(work, bumped.span, bumped.analysis, everything=request.everything)
                report = with_tests(report, testing)
            (write_report if request.dry_run else save)(project, report, folder)
    return report, folder


def bump(project: Project, request: Request) -> Bumped:
    """Everything before the tests."""
    span = project.range(request.old, request.new, request.allow_backward)
    _refuse_early(project, request, span)
    move = _release_move(project, request, span)
    up_to_date = not span.moves and move is None
    downstream = move.edits.tree if move else Tree.of_worktree(project.repo)
    analysis = analyze_range(project, span, downstream)
    if not up_to_date:
        analysis = with_release_lane(
            project, analysis, span.new, move.tag if move else project.release_tag(), downstream
        )
    _move_pins(project, span, move)
    with _past_refusing():
        report = describe_branch(project, span, project.base_commit(), analysis)
    report = replace(report, command="advance")
    return Bumped(span, analysis, move.told_in(report) if move else report, up_to_date)


def save(project: Project, report: Report, folder: Path) -> None:
    """Everything after the tests."""
    write_report(project, report, folder)
    remember_run(project, report)
    if report.moves:
        remember(project, report)


def _refuse_early(project: Project, request: Request, span: Range) -> None:
    """Try what the later stages will read, while nothing has changed and no time has gone into tests."""
    project.base_commit()
    project.anchor_pin.edits(project.root, project.new_anchor(span))
    load_notes(project.state_dir)
    render_body(new_report("advance", project, span, Analysis()), Templates.of(project))
    if request.tests:
        check_settings(project)


def _release_move(project: Project, request: Request, span: Range) -> "ReleaseMove | None":
    if request.release is None:
        return None
    from m2m.adapt.release_move import plan_release_move  # It brings libcst, which is slow to import.

    return plan_release_move(project, request.release, span.new)


def _move_pins(project: Project, span: Range, move: "ReleaseMove | None") -> None:
    if move:
        move.write(project)
    project.move_anchor(span)


@contextmanager
def _past_refusing() -> Iterator[None]:
    """Exit code 2 promises that nothing changed. Once the anchor has moved, bad input is a run that did not finish."""
    try:
        yield
    except InputError as error:
        raise RunError(error.cause, error.remedy) from error
