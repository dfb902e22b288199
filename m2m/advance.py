"""The main job: the order of its stages."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from m2m.analyze import analyze_range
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
from m2m.state.notes import load_notes


@dataclass(frozen=True, kw_only=True)
class Request:
    old: str | None = None
    new: str | None = None
    allow_backward: bool = False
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

    @property
    def up_to_date(self) -> bool:
        return not self.span.moves


def advance(project: Project, request: Request, publisher: Publisher | None = None) -> tuple[Report, Path]:
    """Analyze, bump and test. Returns the report, and the folder that it was written to."""
    # A dry run writes nothing in the working tree, and does not replace the results of a real one.
    folder = output_folder(project, request.out or (project.private_dir / "dry-run" if request.dry_run else None))
    start = publisher.start if publisher else None
    with project.exclusive(), workspace(project, start, scratch=request.dry_run) as work:
        bumped = bump(work, request)
        with _past_refusing():
            if work is not project and not request.dry_run:
                project.move_anchor(bumped.span)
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
    analysis = analyze_range(project, span)
    project.move_anchor(span)
    with _past_refusing():
        report = describe_branch(project, span, project.base_commit(), analysis)
    return Bumped(span, analysis, replace(report, command="advance"))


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


@contextmanager
def _past_refusing() -> Iterator[None]:
    """Exit code 2 promises that nothing changed. Once the anchor has moved, bad input is a run that did not finish."""
    try:
        yield
    except InputError as error:
        raise RunError(error.cause, error.remedy) from error
