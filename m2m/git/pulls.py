"""Which pull request brought each commit in, from commit messages and the shape of the history."""

import re
from collections.abc import Mapping

_NUMBER = r"([0-9]{1,9})(?![0-9])"
_SUBJECTS = (
    re.compile(rf"^(?:Merge pull request|Auto merge of|Rollup merge of|Merge) #{_NUMBER}"),
    re.compile(rf"^Merged PR {_NUMBER}:"),
    re.compile(rf"\((?:pull request )?#{_NUMBER}\)\s*$"),
)
# Projects that rebase have no merge commit and no number in the subject, but many add a trailer.
_TRAILER = re.compile(
    rf"^(?:(?:PR-URL|PR|Pull[- ]Request(?: resolved)?|Part-of): *(?:#|\S+/(?:pull|merge_requests)/)"
    rf"|See merge request \S*!){_NUMBER}",
    re.MULTILINE | re.IGNORECASE,
)


def stated_number(subject: str, body: str) -> int | None:
    """The number of the pull request that a commit's message says it came from."""
    for pattern in _SUBJECTS:
        if match := pattern.search(subject):
            return int(match[1])
    trailers = _TRAILER.findall(body)
    return int(trailers[-1]) if trailers else None


def spread(tip: str, parents: Mapping[str, tuple[str, ...]], stated: Mapping[str, int | None]) -> dict[str, int | None]:
    """Each commit's pull request: the one in its message, or else that of the nearest merge that brought it in.

    All of a merge's first parent's ancestry is visited before its other parents, which leaves for those exactly
    the commits that the merge added.
    """
    numbers: dict[str, int | None] = {}
    pending: list[tuple[str, int | None]] = [(tip, None)]
    while pending:
        commit, enclosing = pending.pop()
        if commit in numbers or commit not in parents:
            continue
        numbers[commit] = stated[commit] or enclosing
        pending += [(parent, numbers[commit]) for parent in parents[commit][1:]]
        pending += [(parent, enclosing) for parent in parents[commit][:1]]
    return numbers
