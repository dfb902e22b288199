"""The two halves of `advance --pr`: one before the run, and one after its report is saved."""

from dataclasses import dataclass

from m2m.project import Project
from m2m.publish.branch import BranchConflictError
from m2m.publish.identity import author
from m2m.publish.pulls import Publication
from m2m.publish.repositories import Repositories
from m2m.publish.run import publish
from m2m.publish.start import Start, starting_point
from m2m.report.model import Report
from m2m.util.errors import RunError


@dataclass(frozen=True)
class Publisher:
    repositories: Repositories
    start: Start
    dry_run: bool
    refusal: RunError | None = None
    """What stopped the first half. It is raised by the second, so that the run's report is not lost to it."""

    @classmethod
    def prepare(cls, project: Project, *, dry_run: bool = False) -> "Publisher":
        """Bad settings and a missing token are refused at once, before anything changes."""
        repositories = Repositories.open(project, need_token=not dry_run)
        author(project)
        try:
            return cls(repositories, starting_point(project, repositories), dry_run)
        except RunError as refusal:
            project.progress.notice("This run cannot be published. m2m saves its report, and then says why.")
            return cls(repositories, Start.here(project), dry_run, refusal)

    @property
    def worth_testing(self) -> bool:
        """After a conflict, no tree that could be tested is one that the branch will hold."""
        return not isinstance(self.refusal, BranchConflictError)

    def finish(self, report: Report) -> Publication:
        if self.refusal:
            raise self.refusal
        return publish(self.repositories, report, dry_run=self.dry_run, local=self.start.local)
