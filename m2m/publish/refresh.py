"""Writing m2m's table into a pull request that a person names. Nothing else about that PR changes."""

from collections.abc import Iterator
from contextlib import contextmanager

from m2m.errors import InputError
from m2m.forge import ForgeError, Pull
from m2m.git import compose
from m2m.project import Project
from m2m.publish.hub import Hub
from m2m.publish.marks import Body, Job, Mark
from m2m.publish.pulls import write_body
from m2m.publish.start import scratch_copy
from m2m.report.body import render_body
from m2m.report.model import Report
from m2m.report.templates import Templates


@contextmanager
def pull_files(hub: Hub, number: int, base: str | None) -> Iterator[tuple[Project, str | None]]:
    """The project with the PR's work in it, and where its diff starts unless `base` says so.

    That is the checkout itself where it has the PR's commits, and otherwise a scratch copy of the PR's head.
    """
    project, pull = hub.project, _open_pull(hub, number)
    base = base or hub.origin.fetch(f"refs/heads/{pull.base.ref}")
    head = hub.origin.fetch(f"refs/pull/{number}/head")
    if head is None and pull.comes_from(hub.github.repo, pull.head.ref):
        head = hub.origin.fetch(f"refs/heads/{pull.head.ref}")
    if head is None:
        project.progress.notice(f"`origin` does not have the head of PR #{number}, so the working tree is described.")
    if head is None or project.repo.is_ancestor(head, "HEAD"):
        yield project, base
        return
    project.progress.notice(f"This checkout lacks commits of PR #{number}, so the PR's own head is described.")
    with scratch_copy(project, head, compose.tree_of(project.repo, head)) as copy:
        yield copy, base


def refresh(hub: Hub, number: int, report: Report) -> None:
    # Read afresh: people may have written in the body while the report was made.
    pull = _open_pull(hub, number)
    body = Body.parse(pull.body)
    # The bot's own PR keeps its mark, or the next run would not know it.
    mark = body.mark if body.mark and body.mark.job is Job.ADVANCE else Mark(Job.DESCRIBE, report.range.new)
    part = mark.around(render_body(report, Templates.of(hub.project), body.room))
    if body.holds(part):
        hub.project.progress.notice(f"PR #{number} is up to date. Nothing was sent.")
    else:
        write_body(hub, pull, body.with_part(part))
        hub.project.progress.notice(f"Updated PR #{number}: {pull.url}")


def _open_pull(hub: Hub, number: int) -> Pull:
    try:
        pull = hub.github.pull(number)
    except ForgeError as error:
        if error.status == 404:
            raise InputError(f"{hub.github.repo} has no PR #{number} that the token can see.", error.remedy) from error
        raise
    if not pull.is_open:
        raise InputError(f"PR #{number} is closed.", "Give --pr the number of an open PR.")
    if (mark := Body.parse(pull.body).mark) and mark.job is Job.EXTRACT:
        raise InputError(f"PR #{number} holds the report of `m2m extract`.", "Run that command again to refresh it.")
    return pull
