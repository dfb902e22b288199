"""The main job: the order of its stages."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from m2m.analyze import analyze_range
from m2m.git.history import Range, Relation
from m2m.impact.model import Analysis
from m2m.lanes.stage import check_settings, run_tests
from m2m.project import Project
from m2m.report.build import new_report, with_tests, with_worktree
from m2m.report.files import output_folder, write_report
from m2m.report.model import Report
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


def advance(project: Project, request: Request) -> tuple[Report, Path]:
    """Analyze, bump and test. Returns the report, and the folder that it was written to."""
    folder = output_folder(project, request.out)
    with project.exclusive():
        bumped = bump(project, request)
        report = bumped.report
        if request.tests and not bumped.up_to_date:
            report = with_tests(report, run_tests(project, bumped.span, bumped.analysis, everything=request.everything))
        save(project, report, folder)
    return report, folder


def bump(project: Project, request: Request) -> Bumped:
    """Everything before the tests. Whatever can refuse the input comes before the anchor is written."""
    span = project.range(request.old, request.new, request.allow_backward)
    project.anchor_pin.edits(project.root, project.new_anchor(span))
    if request.tests:
        check_settings(project)
    analysis = analyze_range(project, span)
    report = replace(new_report("advance", project, span, analysis), base=project.base_commit())
    if not request.dry_run:
        project.move_anchor(span)
    return Bumped(span, analysis, with_worktree(report, project))


def save(project: Project, report: Report, folder: Path) -> None:
    """Everything after the tests."""
    write_report(project, report, folder)
    if report.range.relation is not Relation.SAME:
        remember(project, report)
