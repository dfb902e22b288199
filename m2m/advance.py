"""The main job: the order of its stages."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from m2m.analyze import analyze_range
from m2m.git.history import Range
from m2m.impact.model import Analysis
from m2m.lanes.stage import check_settings, run_tests
from m2m.project import Project
from m2m.publish.memory import remember_run
from m2m.publish.publisher import Publisher
from m2m.publish.start import workspace
from m2m.report.build import new_report, with_tests, with_worktree
from m2m.report.files import output_folder, write_report
from m2m.report.model import Report
from m2m.report.templates import Templates
from m2m.report.verification import remember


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
        if work is not project and not request.dry_run:
            project.move_anchor(bumped.span)
        report = replace(bumped.report, branch=start.branch if start else None)
        if request.tests and not bumped.up_to_date and (publisher is None or publisher.worth_testing):
            report = with_tests(report, run_tests(work, bumped.span, bumped.analysis, everything=request.everything))
        if request.dry_run:
            write_report(project, report, folder)
        else:
            save(project, report, folder)
    return report, folder


def bump(project: Project, request: Request) -> Bumped:
    """Everything before the tests. Whatever can refuse the input comes before the anchor is written."""
    span = project.range(request.old, request.new, request.allow_backward)
    project.anchor_pin.edits(project.root, project.new_anchor(span))
    Templates.of(project)
    if request.tests:
        check_settings(project)
    analysis = analyze_range(project, span)
    report = replace(new_report("advance", project, span, analysis), base=project.base_commit())
    project.move_anchor(span)
    return Bumped(span, analysis, with_worktree(report, project))


def save(project: Project, report: Report, folder: Path) -> None:
    """Everything after the tests."""
    write_report(project, report, folder)
    remember_run(project, report)
    if report.moves:
        remember(project, report)
