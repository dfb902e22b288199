"""Chooses the files that a run starts from, so that its tests see what the published branch will hold."""

from dataclasses import dataclass

from msgspec.structs import replace

from m2m.git.snapshot import tree_id
from m2m.project.checkout import Checkout
from m2m.publish.branch import BotBranch
from m2m.publish.conflicts import refuse_markers, refuse_unmerged
from m2m.publish.last_run import edited_from
from m2m.publish.repositories import Repositories
from m2m.report.model import Report
from m2m.report.words import one_line, series


@dataclass(frozen=True, kw_only=True)
class Start:
    """The downstream's HEAD and files at the start of a run."""

    head: str
    local: str
    """The working tree, without its untracked files."""
    tree: str
    """`local`, merged with people's commits on the bot's branch. The anchor has not moved yet."""
    branch: str | None = None
    """The tip of the bot's branch, if it went into `tree`."""
    proposed: str | None = None
    """The anchor on the bot's branch: empty if there is no such branch, and None if m2m did not look."""

    @classmethod
    def here(cls, checkout: Checkout) -> "Start":
        """The working tree as it is."""
        checkout.base_commit()  # It refuses a repository that has no commit.
        tree = tree_id(checkout.repo)
        return cls(head=checkout.repo.run("rev-parse", "HEAD"), local=tree, tree=tree)

    def noted_in(self, report: Report) -> Report:
        """The report, with what its run saw of the bot's branch."""
        return replace(report, branch=self.branch, proposed=self.proposed)


def starting_point(repositories: Repositories) -> Start:
    """Return the working tree, merged with people's commits on the bot's branch. It needs only read access."""
    checkout = repositories.checkout
    refuse_unmerged(checkout.repo)
    here = Start.here(checkout)
    branch = BotBranch.fetch(repositories)
    local, untracked = branch.trees.without_untracked(here.tree, here.head)
    refuse_markers(checkout.repo, here.head, local)
    warn_untracked(checkout, untracked)
    merged = branch.merged_with(here.head, branch.work)
    if merged == here.head:
        return Start(head=here.head, local=local, tree=local, proposed=branch.anchor)
    checkout.progress.notice(f"{branch.remote.branch} has commits by people, so this run includes them.")
    tree = branch.merge(edited_from(checkout, here.head, local, merged), merged, local)
    return Start(head=here.head, local=local, tree=tree, branch=branch.work, proposed=branch.anchor)


def warn_untracked(checkout: Checkout, paths: list[str]) -> None:
    if names := one_line(series((path for path in paths if not path.endswith(".pyc")), 3)):
        checkout.progress.notice(f"Untracked files are not published: {names}. `git add` those that belong in the PR.")
