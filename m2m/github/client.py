"""The pull requests of one repository."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import urlencode

import msgspec

from m2m.github.api import Api, tries
from m2m.github.model import (
    CreatedCommit,
    GitHubError,
    NewPull,
    OutcomeUnknownError,
    Pull,
    PullCommit,
    RepoName,
    Repository,
)


class _File(msgspec.Struct):
    filename: str


@dataclass(frozen=True)
class GitHub:
    """Reads, opens and edits the pull requests of `repo`."""

    api: Api
    repo: RepoName

    def repository(self) -> Repository:
        """The repository as it is named now. GitHub redirects the old name of one that was renamed or transferred."""
        try:
            return self.api.call("GET", f"/repos/{self.repo}", Repository)
        except GitHubError as error:
            if error.status == 404:  # A token may push to a fork that it cannot read through the API.
                return Repository(str(self.repo))
            raise

    def create_commit(self, tree: str, parents: Sequence[str], message: str) -> CreatedCommit:
        """Make a commit that is on no branch. GitHub signs it for a bot, provided that no author is given."""
        request = {"message": message, "tree": tree, "parents": list(parents)}
        return self.api.call("POST", f"/repos/{self.repo}/git/commits", CreatedCommit, request)

    def pull(self, number: int) -> Pull:
        return self.api.call("GET", f"{self._pulls}/{number}", Pull)

    def pulls_from(self, source: RepoName, branch: str) -> list[Pull]:
        """Every pull request, open or not, that a branch has had, newest first."""
        query = urlencode({"state": "all", "head": f"{source.owner}:{branch}"})
        # The filter knows only the owner, who may have a second repository with such a branch.
        found = (pull for pull in self.api.pages(f"{self._pulls}?{query}", Pull) if pull.comes_from(source, branch))
        return sorted(found, key=lambda pull: -pull.number)

    def open_pulls(self, limit: int) -> list[Pull]:
        """The open pull requests, the most recently updated first."""
        return self.api.pages(f"{self._pulls}?state=open&sort=updated&direction=desc", Pull, limit)

    def commits(self, number: int) -> list[PullCommit]:
        """A pull request's commits. GitHub lists at most 250."""
        return self.api.pages(f"{self._pulls}/{number}/commits", PullCommit)

    def files(self, number: int) -> list[str]:
        """The paths that a pull request changes. GitHub lists at most 3,000."""
        return [file.filename for file in self.api.pages(f"{self._pulls}/{number}/files", _File)]

    def create(self, new: NewPull) -> Pull:
        """Open a pull request, or return the open one that the branch already has. A retry never opens a second."""
        for last in tries():
            try:
                return self.api.call_once("POST", self._pulls, Pull, self._creation(new))
            except GitHubError as error:
                if new.draft and "draft pull requests are not supported" in error.said:
                    return self.create(replace(new, draft=False))
                if new.maintainers_may_push and "fork_collab" in error.said:
                    return self.create(replace(new, maintainers_may_push=False))
                if not isinstance(error, OutcomeUnknownError) and "already exists" not in error.said:
                    raise
                for pull in self.pulls_from(new.source, new.branch):
                    if pull.is_open:
                        return pull
                if last:
                    raise
        raise AssertionError("the last try returns or raises")

    def edit(self, number: int, body: str, title: str | None = None) -> Pull:
        change = {"body": body} if title is None else {"body": body, "title": title}
        return self.api.call("PATCH", f"{self._pulls}/{number}", Pull, change)

    def close(self, number: int) -> Pull:
        return self.api.call("PATCH", f"{self._pulls}/{number}", Pull, {"state": "closed"})

    def set_draft(self, pull: Pull, draft: bool) -> None:
        """Make a pull request a draft, or ready for review. Only the GraphQL API can."""
        mutation = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        self.api.mutate(mutation, {"pullRequestId": pull.node_id})

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        self.api.call("POST", f"/repos/{self.repo}/issues/{number}/labels", object, {"labels": labels})

    def request_reviews(self, number: int, reviewers: Sequence[str]) -> None:
        """A reviewer is a login, or a team written as `organisation/team`."""
        names = [name.removeprefix("@") for name in reviewers]
        request = {
            "reviewers": [name for name in names if "/" not in name],
            "team_reviewers": [name.partition("/")[2] for name in names if "/" in name],
        }
        self.api.call("POST", f"{self._pulls}/{number}/requested_reviewers", object, request)

    @property
    def _pulls(self) -> str:
        return f"/repos/{self.repo}/pulls"

    def _creation(self, new: NewPull) -> dict[str, object]:
        request = {"title": new.title, "body": new.body, "base": new.base, "head": new.branch, "draft": new.draft}
        if new.source == self.repo:
            return request
        request |= {"head": f"{new.source.owner}:{new.branch}", "maintainer_can_modify": new.maintainers_may_push}
        if new.source.owner.lower() == self.repo.owner.lower():
            request["head_repo"] = str(new.source)
        return request
