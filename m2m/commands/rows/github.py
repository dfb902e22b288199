"""A table on GitHub: as the one comment on a pull request, or as a job's summary and annotations."""

import os
import sys
from collections.abc import Iterator
from typing import TypeVar

from msgspec.structs import replace

from m2m.commands.ci.annotations import Annotation, Level, within_limits
from m2m.commands.ci.runner import SUMMARY_BYTES, add_summary
from m2m.commands.inputs import templates_of
from m2m.commands.rows.model import Result, TableReport
from m2m.commands.rows.table import ResultTable, cause_of
from m2m.github import GitHub, GitHubError
from m2m.github.comments import keep_comment
from m2m.model.findings import Severity
from m2m.project import Project
from m2m.publish.repositories import Repositories
from m2m.report.words import count, sentence, series
from m2m.util.errors import InputError

R = TypeVar("R", bound=TableReport)


def open_github(project: Project) -> GitHub:
    """Refuses bad settings before the work starts. Nothing is sent."""
    repositories = Repositories.open(project.checkout, project.settings.github, need_token=False)
    if not repositories.access.token:
        raise InputError("GITHUB_TOKEN is not set.", "Set it to a token with the permission `pull-requests: write`.")
    return repositories.github


def base_of_pull(project: Project, github: GitHub, number: int) -> str:
    """The ref that a pull request goes to. The comment is to be about its code, so that must be checked out."""
    pull = github.pull(number)
    if pull.head.sha and not project.repo.is_ancestor(pull.head.sha, "HEAD"):
        raise InputError(
            f"HEAD does not hold {pull.head.sha[:12]}, the last commit of pull request {number}.",
            "Check out its branch, with its history.",
        )
    return pull.base.sha if pull.base.sha and project.repo.find_commit(pull.base.sha) else pull.base.ref


def commented(project: Project, github: GitHub, number: int, report: R, table: ResultTable) -> R:
    """The report, once it stands on the pull request. In a job whose token may not write, it goes to the summary."""
    try:
        url = keep_comment(github, number, report.command, table.markdown(templates_of(project), report.head))
    except GitHubError as error:
        if error.status != 403 or not os.environ.get("GITHUB_STEP_SUMMARY"):
            raise
        project.progress.notice("The token may not comment, so the result is in the job's summary.")
        # The runner reads commands from both streams, and standard output may be a document.
        print(*show_in_job(project, report, table), sep="\n", file=sys.stderr)
        return replace(report, pr=number, in_job_summary=True)
    return replace(report, pr=number, url=url)


def show_in_job(project: Project, report: TableReport, table: ResultTable) -> list[str]:
    """Write the job's summary, and return the annotations as workflow commands."""
    add_summary(table.markdown(templates_of(project), report.head, SUMMARY_BYTES))
    return [annotation.command() for annotation in within_limits(list(_annotations(table)))]


def _annotations(table: ResultTable) -> Iterator[Annotation]:
    for entry in table.entries:
        for finding in entry.findings:
            level = Level.ERROR if finding.severity is Severity.BREAK else Level.WARNING
            message = f"{sentence(finding.message)} {sentence(cause_of(finding))}".strip()
            if table.own_files:
                yield Annotation(level, entry.title, message, finding.file, finding.line)
            else:
                yield Annotation(level, entry.title, f"{finding.file}:{finding.line}: {message}")
        if entry.row.reason:
            level = Level.ERROR if entry.row.result is Result.NOT_CHECKED else Level.WARNING
            yield Annotation(level, f"{entry.title}: {entry.row.result.words}", entry.row.reason)
    blamed = [(entry.title, entry.failures) for entry in table.entries]
    for title, tests in [*blamed, ("Traced to no package", table.unblamed)]:
        if tests:
            message = f"{sentence(tests[0].error)} In {series((test.id for test in tests), 3)}."
            title = f"{title}: {count(len(tests), 'new test failure')}"
            yield Annotation(Level.ERROR, title, message, tests[0].id.partition("::")[0])
