"""Makes signed commits: with git's own key, or through GitHub's API, which signs for a bot."""

from collections.abc import Sequence
from dataclasses import replace

from m2m.git import compose
from m2m.git.compose import Person
from m2m.git.repo import GitError
from m2m.publish.repositories import Repositories


def signing_is_set_up(repositories: Repositories) -> bool:
    by_git = repositories.checkout.repo.attempt("config", "--type=bool", "commit.gpgSign").stdout.strip() == b"true"
    return by_git or repositories.settings.sign_with_api


def signed_commit(repositories: Repositories, tree: str, parents: Sequence[str], message: str, author: Person) -> str:
    """Make a signed commit that is on no branch, and return its id."""
    repo, remote = repositories.checkout.repo, repositories.source_remote
    if not repositories.settings.sign_with_api:
        try:
            return compose.commit(repo, tree, parents, message, author, sign=True)
        except GitError as error:
            raise GitError(error.cause, "Check git's signing key, or switch off `commit.gpgSign`.") from error
    # The API can only name a tree and parents that GitHub has, so an unsigned commit takes them there.
    with remote.holding(compose.commit(repo, tree, parents, message, author)):
        made = replace(repositories.github, repo=repositories.source).create_commit(tree, parents, message)
        remote.fetch_commit(made.sha)
    if not made.verification.verified:
        repositories.checkout.progress.notice(
            "GitHub did not sign the commit. `github.sign_with_api` needs an App's token or the one of Actions."
        )
    return made.sha
