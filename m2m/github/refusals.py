"""What GitHub's refusals mean, and what to do about each."""

import msgspec

from m2m.github.model import GitHubError

_BY_TEXT = {
    "not permitted to create or approve pull requests": (
        'Switch on "Allow GitHub Actions to create and approve pull requests" under Settings > Actions > General > '
        "Workflow permissions, in the organisation too. Then run m2m again: it opens the PR for the pushed branch."
    ),
    "saml": "Authorize the token for the organisation's single sign-on.",
    "archived": "Unarchive the repository, or correct github.repo.",
    "body is too long": "Shorten the text that people added to the PR's body, outside m2m's part.",
    "no commits between": "The base branch holds this change already. Update the checkout and run m2m again.",
    "field base": "Set github.base to a branch that the repository has.",
    "field head": "Check that github.repo, or github.fork, names the repository that m2m pushes to.",
}
_MOVED = "The repository was renamed or moved. Put its new name in github.repo."
_BY_STATUS = {
    301: _MOVED,
    307: _MOVED,
    401: "GITHUB_TOKEN is wrong or has expired. Make a new one; a GitHub App's token lasts an hour.",
    403: "Give the token the permissions `pull-requests: write` and `contents: write` on the repository.",
    404: "Check github.repo and GITHUB_API_URL, and that the token has access to the repository.",
}


class _Detail(msgspec.Struct):
    message: str = ""
    field: str = ""
    code: str = ""


class _Problem(msgspec.Struct):
    message: str = ""
    errors: tuple[_Detail | str, ...] = ()


def refusal(request: str, status: int, answer: str) -> GitHubError:
    """The error for a request that GitHub refused: its own words, and a remedy chosen by them or by the status."""
    said = _words(answer)
    remedies = (remedy for text, remedy in _BY_TEXT.items() if text in said.lower())
    remedy = next(remedies, _BY_STATUS.get(status, "Check the [github] settings, and run m2m again."))
    return GitHubError(f"GitHub refused {request} ({status}): {said}", remedy, status, said)


def _words(answer: str) -> str:
    try:
        problem = msgspec.json.decode(answer, type=_Problem)
    except msgspec.DecodeError:
        problem = _Problem()
    details = (
        error if isinstance(error, str) else error.message or f"field {error.field} is {error.code}"
        for error in problem.errors
    )
    return ": ".join(filter(None, [problem.message, *details])) or "no reason given"
