"""`m2m describe --pr`: writes the report into an existing pull request's body, and changes nothing else in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from m2m.commands.copies import checked_out
from m2m.commands.inputs import templates_of
from m2m.commands.publish import open_repositories
from m2m.git import compose
from m2m.git.snapshot import tree_id
from m2m.github import Pull
from m2m.github.model import GitHubError
from m2m.project import Project
from m2m.publish.body_markers import Body, BodyMarker, PullKind
from m2m.publish.pulls import write_body
from m2m.publish.repositories import Repositories
from m2m.publish.start import Start, warn_untracked
from m2m.publish.trees import TreeEditor
from m2m.report.body import render_body
from m2m.report.model import Report
from m2m.util.errors import InputError


@dataclass(frozen=True)
class Refresh:
    project: Project
    repositories: Repositories
    number: int

    @classmethod
    def of(cls, project: Project, number: int) -> "Refresh":
        return cls(project, open_repositories(project).looked_up(), number)

    @contextmanager
    def files(self, base: str | None) -> Iterator[tuple[Project, str | None]]:
        """Yield a project that has the PR's changes, and the commit that their diff starts from.

        The project is the checkout itself if it has the PR's commits, and otherwise a scratch copy of the PR's head.
        """
        project, origin, pull = self.project, self.repositories.origin, self._pull()
        repo, notice = project.repo, project.progress.notice
        base = base or origin.fetch(f"refs/heads/{pull.base.ref}")
        head = origin.fetch(f"refs/pull/{self.number}/head")
        if head is None and pull.comes_from(self.repositories.github.repo, pull.head.ref):
            head = origin.fetch(f"refs/heads/{pull.head.ref}")
        if head and not repo.is_ancestor(head, "HEAD"):
            notice(f"This checkout lacks commits of PR #{self.number}, so the PR's own head is described.")
            commit, tree = head, compose.tree_of(repo, head)
        else:
            commit = repo.run("rev-parse", "HEAD")
            tree, untracked = TreeEditor(project.checkout).without_untracked(tree_id(repo), commit)
            warn_untracked(project.checkout, untracked)
            if head is None or tree != compose.tree_of(repo, head):
                notice(f"The working tree is described, though PR #{self.number} does not hold all of it yet.")
        with checked_out(project, Start(head=commit, local=tree, tree=tree)) as work:
            yield work, base

    def send(self, report: Report) -> None:
        """Write the report into the PR's body, unless it is there already."""
        # Read afresh: people may have written in the body while the report was made.
        project, pull = self.project, self._pull()
        body = Body.parse(pull.body)
        # The bot's own PR keeps its mark, or the next run would not know it.
        mark = (
            body.mark
            if body.mark and body.mark.job is PullKind.ADVANCE
            else BodyMarker(PullKind.DESCRIBE, report.range.new)
        )
        part = mark.around(render_body(report, templates_of(project), body.room))
        if body.holds(part):
            project.progress.notice(f"PR #{self.number} is up to date. Nothing was sent.")
        else:
            write_body(self.repositories, pull, body.with_part(part))
            project.progress.notice(f"Updated PR #{self.number}: {pull.url}")

    def _pull(self) -> Pull:
        github, name = self.repositories.github, f"PR #{self.number}"
        try:
            pull = github.pull(self.number)
        except GitHubError as error:
            if error.status == 404:
                raise InputError(f"{github.repo} has no {name} that the token can see.", error.remedy) from error
            raise
        if not pull.is_open:
            raise InputError(f"{name} is closed.", "Give --pr the number of an open PR.")
        if (mark := Body.parse(pull.body).mark) and mark.job is PullKind.EXTRACT:
            raise InputError(f"{name} holds the report of `m2m extract`.", "Run that command again to refresh it.")
        return pull
