"""The downstream on GitHub: its API, the repository that PRs go to, and the one that branches are pushed to."""

from dataclasses import dataclass, replace

from m2m.config.github import GitHubSettings
from m2m.git.remote import Remote
from m2m.github import Access, GitHub, RepoName
from m2m.github.access import Location
from m2m.github.api import Api
from m2m.project.checkout import Checkout
from m2m.util.errors import InputError
from m2m.util.urls import without_password


@dataclass(frozen=True)
class Repositories:
    checkout: Checkout
    settings: GitHubSettings
    access: Access
    github: GitHub
    origin: Remote
    source: RepoName
    """The repository that holds m2m's branches: the downstream itself, or a fork."""
    source_remote: Remote
    default_branch: str = ""
    """The default branch on GitHub, once `looked_up` has asked."""

    @classmethod
    def open(cls, checkout: Checkout, settings: GitHubSettings, *, need_token: bool = True) -> "Repositories":
        """Checks the settings and the token's presence. Nothing is sent."""
        origin_url = checkout.repo.remote_url()
        if not origin_url:
            raise InputError("The repository has no remote `origin`.", "Add it: git remote add origin URL")
        location = Location.of(origin_url)
        repo = _repo_name(settings.repo, location)
        access = Access.from_environment(settings.api_url, location.host if location else None)
        if need_token and not access.token:
            raise InputError(
                "GITHUB_TOKEN is not set.",
                "Set it to a token with the permissions `contents: write` and `pull-requests: write`.",
            )
        source = RepoName.parse(settings.fork, "github.fork") if settings.fork else repo
        push_to = settings.push_remote or (_fork_url(origin_url, location, source) if settings.fork else "origin")
        github = GitHub(Api(access, settings.max_wait, checkout.progress), repo)
        return cls(
            checkout,
            settings,
            access,
            github,
            _remote(checkout, access, "origin"),
            source,
            _remote(checkout, access, push_to),
        )

    def looked_up(self) -> "Repositories":
        """Ask GitHub for the present names and the default branch. Under an old name, m2m would miss its own PR."""
        repo, default_branch = self._look_up(self.github.repo)
        source = repo if self.source == self.github.repo else self._look_up(self.source)[0]
        return replace(self, github=replace(self.github, repo=repo), source=source, default_branch=default_branch)

    def _look_up(self, name: RepoName) -> tuple[RepoName, str]:
        found = replace(self.github, repo=name).repository()
        if found.full_name.lower() != str(name).lower():
            self.checkout.progress.notice(f"The repository {name} is now {found.full_name}, so m2m uses that name.")
        return RepoName.parse(found.full_name, "GitHub's full_name"), found.default_branch


def _repo_name(configured: str, origin: Location | None) -> RepoName:
    if configured:
        return RepoName.parse(configured, "github.repo")
    if origin is None:
        raise InputError("The remote `origin` does not name a GitHub repository.", 'Set github.repo = "owner/name".')
    return origin.repo


def _fork_url(origin_url: str, origin: Location | None, fork: RepoName) -> str:
    if origin is None:
        raise InputError(
            "The fork's URL cannot be derived from the remote `origin`.", "Set github.push_remote to its remote or URL."
        )
    site = origin_url.rpartition(str(origin.repo))[0]
    return without_password(site) + f"{fork}.git"


def _remote(checkout: Checkout, access: Access, name: str) -> Remote:
    if name.startswith("-") or without_password(name) != name:
        raise InputError(
            "github.push_remote begins with `-` or holds credentials.",
            "Give a remote's name or a plain URL. The token belongs in GITHUB_TOKEN.",
        )
    return Remote(checkout.repo, name, access.git_settings(checkout.repo.remote_url(name) or name), access.hide_token)
