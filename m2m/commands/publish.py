"""Publishing a run as a pull request: `m2m publish`, and the steps that `advance --pr` adds before and after a run."""

from dataclasses import dataclass

from m2m.project import Project
from m2m.publish.branch import BranchConflictError
from m2m.publish.identity import author
from m2m.publish.pulls import Publication
from m2m.publish.repositories import Repositories
from m2m.publish.run import PullInputs, publish
from m2m.publish.start import Start, starting_point
from m2m.report.model import Report
from m2m.util.errors import RunError


def open_repositories(project: Project, *, need_token: bool = True) -> Repositories:
    """The project's repositories on GitHub."""
    return Repositories.open(project.checkout, project.settings.github, need_token=need_token)


def publish_report(project: Project, report: Report, *, dry_run: bool = False) -> Publication:
    """`m2m publish`."""
    return publish(open_repositories(project, need_token=not dry_run), _inputs(project), report, dry_run=dry_run)


def _inputs(project: Project) -> PullInputs:
    name = project.settings.upstream.name or next(iter(project.settings.upstream.packages), "the upstream")
    return PullInputs(
        project.settings.report, name, lambda: project.upstream, bool(project.settings.upstream.index_name)
    )


@dataclass(frozen=True)
class Publisher:
    """The two halves of `advance --pr`: `prepare` before the run, and `finish` once its report is saved."""

    repositories: Repositories
    inputs: PullInputs
    start: Start
    dry_run: bool
    refusal: RunError | None = None
    """The error that `prepare` met. `finish` raises it, so that the run's report is saved first."""

    @classmethod
    def prepare(cls, project: Project, *, dry_run: bool = False) -> "Publisher":
        """Fetch the bot's branch. Bad settings and a missing token are refused here, before anything changes."""
        repositories = open_repositories(project, need_token=not dry_run)
        author(project.repo, project.settings.github)
        try:
            return cls(repositories, _inputs(project), starting_point(repositories), dry_run)
        except RunError as refusal:
            project.progress.notice("This run cannot be published. m2m saves its report, and then says why.")
            return cls(repositories, _inputs(project), Start.here(project.checkout), dry_run, refusal)

    @property
    def worth_testing(self) -> bool:
        """False after a conflict with the bot's branch, since what would be tested cannot be pushed."""
        return not isinstance(self.refusal, BranchConflictError)

    def finish(self, report: Report) -> Publication:
        if self.refusal:
            raise self.refusal
        return publish(self.repositories, self.inputs, report, dry_run=self.dry_run, local=self.start.local)
