"""Putting the results of the stages together into one report."""

from msgspec.structs import replace

from m2m.git.history import Range
from m2m.impact.model import Analysis
from m2m.lanes.model import Testing
from m2m.project import Project
from m2m.report.model import RangeSummary, Report


def new_report(command: str, project: Project, span: Range, analysis: Analysis) -> Report:
    return Report(
        command=command,
        range=RangeSummary(span.old, span.new, len(span.commits), span.relation),
        upstream_web=project.upstream.web,
        release=project.release_tag(),
        timeline=span.commits,
        changes=analysis.changes,
        findings=analysis.findings,
        waived=analysis.waived,
        skipped=analysis.skipped,
        coverage=analysis.coverage,
        notices=analysis.notices,
    )


def with_tests(report: Report, testing: Testing) -> Report:
    tested = replace(
        report,
        lanes=testing.lanes,
        tests=testing.tests,
        groups=testing.groups,
        notices=report.notices + testing.notices,
    )
    return replace(tested, verified=bool(testing.lanes) and not tested.exit_code)
