"""Keeping one comment on a pull request up to date."""

from functools import cache, partial

import msgspec

from m2m.github.api import tries
from m2m.github.client import GitHub
from m2m.github.model import GitHubError, OutcomeUnknownError


class _User(msgspec.Struct, frozen=True):
    login: str = ""
    type: str = ""


class _Comment(msgspec.Struct, frozen=True):
    id: int
    body: str | None = None
    user: _User | None = None
    html_url: str = ""


def keep_comment(github: GitHub, number: int, topic: str, text: str) -> str:
    """Write the comment on a topic, or edit the one that is there. Returns its URL. A retry never adds a second."""
    marker, issues = f"<!-- m2m:{topic} -->", f"/repos/{github.repo}/issues"
    body, login = f"{marker}\n{text}", cache(partial(_own_login, github))

    def is_own(comment: _Comment) -> bool:
        """Anyone can copy the marker, and could then edit the result."""
        user = comment.user or _User()
        return (comment.body or "").startswith(marker) and (user.type == "Bot" or login() in (None, user.login))

    for last in tries():
        if old := next(filter(is_own, github.api.pages(f"{issues}/{number}/comments", _Comment)), None):
            if (old.body or "").split() != body.split():
                github.api.call("PATCH", f"{issues}/comments/{old.id}", _Comment, {"body": body})
            return old.html_url
        try:
            return github.api.call_once("POST", f"{issues}/{number}/comments", _Comment, {"body": body}).html_url
        except OutcomeUnknownError:
            if last:
                raise
    raise AssertionError("the last try returns or raises")


def _own_login(github: GitHub) -> str | None:
    """The token's user. Empty for an App or a workflow, which GitHub refuses to tell. None if it cannot be known."""
    try:
        return github.api.call("GET", "/user", _User).login
    except GitHubError as error:
        return "" if error.status == 403 else None
