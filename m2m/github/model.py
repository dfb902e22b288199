"""The few facts about repositories and pull requests that m2m needs, in the shape that GitHub sends them."""

import re
from dataclasses import dataclass
from typing import Annotated

import msgspec

from m2m.util.errors import InputError, RunError


class GitHubError(RunError):
    """GitHub refused a request, or did not answer it."""

    def __init__(self, cause: str, remedy: str = "", status: int | None = None, said: str = "") -> None:
        super().__init__(cause, remedy)
        self.status = status
        self.said = said.lower()
        """GitHub's own words, in small letters. Its API has no code for most refusals."""


class OutcomeUnknownError(GitHubError):
    """A request failed, and it is not known whether GitHub carried it out."""


@dataclass(frozen=True)
class RepoName:
    owner: str
    name: str

    @classmethod
    def parse(cls, text: str, setting: str) -> "RepoName":
        match = re.fullmatch(r"([\w-]+)/(?!\.+$)([\w.-]+)", text.strip(), re.ASCII)
        if match is None:
            raise InputError(f"{setting} = {text!r} is not the name of a repository.", 'Write it as "owner/name".')
        return cls(match[1], match[2])

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}"


class Repository(msgspec.Struct, frozen=True):
    full_name: str
    default_branch: str = ""


class _Verification(msgspec.Struct, frozen=True):
    verified: bool = False


class CreatedCommit(msgspec.Struct, frozen=True):
    sha: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{40,64}\Z")]
    verification: _Verification = _Verification()


class PullEnd(msgspec.Struct, frozen=True):
    """The head or the base of a pull request."""

    ref: str
    sha: str | None = None
    repo: Repository | None = None
    """None once a fork has been deleted."""


class Pull(msgspec.Struct, frozen=True, kw_only=True):
    number: int
    state: str
    title: str = ""
    body: str | None = None
    draft: bool = False
    merged_at: str | None = None
    merged: bool = False
    url: str = msgspec.field(name="html_url", default="")
    node_id: str = ""
    head: PullEnd
    base: PullEnd

    @property
    def is_open(self) -> bool:
        return self.state == "open"

    @property
    def was_merged(self) -> bool:
        return self.merged or self.merged_at is not None

    def comes_from(self, repo: RepoName, branch: str) -> bool:
        source = self.head.repo
        return self.head.ref == branch and source is not None and source.full_name.lower() == str(repo).lower()


class _CommitText(msgspec.Struct, frozen=True):
    message: str = ""


class PullCommit(msgspec.Struct, frozen=True):
    sha: str
    commit: _CommitText

    @property
    def message(self) -> str:
        return self.commit.message


@dataclass(frozen=True, kw_only=True)
class NewPull:
    """A pull request to open, from `branch` of the repository `source`."""

    source: RepoName
    branch: str
    base: str
    title: str
    body: str
    draft: bool
    maintainers_may_push: bool = True
    """For a fork's branch. GitHub refuses it where the fork belongs to an organisation."""
