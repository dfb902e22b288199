"""One request to GitHub, with m2m's own rules for trying again.

PyGithub's rules are switched off. They repeat a POST, which can open a second pull request, never repeat a PATCH, and
wait for a rate limit without end.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from time import sleep, time
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from m2m import __version__
from m2m.github.access import Access
from m2m.github.model import GitHubError, OutcomeUnknownError
from m2m.github.refusals import refusal
from m2m.util.progress import Progress

if TYPE_CHECKING:
    from github.Requester import Requester

T = TypeVar("T")

_PAUSES = (1, 2, 4)
_LIMITED_TRIES = 5
_PAGE_SIZE = 100
_MAX_PAGES = 30
_LATER = "Run m2m again later: it goes on from where it stopped."


@dataclass(frozen=True)
class _Reply:
    status: int
    headers: Mapping[str, str]
    text: str


def tries() -> Iterator[bool]:
    """Yields once for each try of a request, with a pause before each retry. The value is True for the last try."""
    for pause in _PAUSES:
        yield False
        sleep(pause)
    yield True


class Api:
    """Sends requests to GitHub. It waits out rate limits for up to `max_wait` seconds in all."""

    def __init__(self, access: Access, max_wait: int, progress: Progress) -> None:
        self._access = access
        self._max_wait = max_wait
        self._waited = 0
        self._progress = progress

    def call(self, verb: str, path: str, kind: type[T], body: object = None) -> T:
        """Send a request that is harmless to repeat, with retries, and return the answer as a `kind`."""
        for last in tries():
            try:
                return self.call_once(verb, path, kind, body)
            except OutcomeUnknownError:
                if last:
                    raise
        raise AssertionError("the last try returns or raises")

    def call_once(self, verb: str, path: str, kind: type[T], body: object = None) -> T:
        """Send a request that must not be carried out twice. It is repeated only if a rate limit refused it."""
        reply = self._send_within_limits(verb, path, body)
        request = f"{verb} {path.partition('?')[0]}"
        if reply.status in (500, 502, 503, 504):
            raise OutcomeUnknownError(f"GitHub answered {request} with error {reply.status}.", _LATER, reply.status)
        if reply.status >= 300:
            raise refusal(request, reply.status, self._access.hide_token(reply.text))
        try:
            return msgspec.json.decode(reply.text, type=kind)
        except msgspec.DecodeError as error:
            raise OutcomeUnknownError(
                f"The answer to {request} is not what GitHub sends: {error}.",
                f"Check that {self._access.api_url} is the API's URL, and that no proxy answers in its place.",
            ) from error

    def pages(self, path: str, kind: type[T], limit: int = _PAGE_SIZE * _MAX_PAGES) -> list[T]:
        """The items of a list that GitHub sends in pages, up to `limit`."""
        items: list[T] = []
        for page in range(1, math.ceil(limit / _PAGE_SIZE) + 1):
            query = f"{'&' if '?' in path else '?'}per_page={_PAGE_SIZE}&page={page}"
            batch = self.call("GET", path + query, list[kind])  # type: ignore[valid-type]
            items += batch
            if len(batch) < _PAGE_SIZE:
                break
        return items[:limit]

    def mutate(self, name: str, argument: Mapping[str, str]) -> None:
        """Run a GraphQL mutation that is harmless to repeat."""
        query = (
            f"mutation($input: {name[0].upper()}{name[1:]}Input!) {{ {name}(input: $input) {{ clientMutationId }} }}"
        )
        body = {"query": query, "variables": {"input": argument}}
        answer = self.call("POST", self._requester.graphql_url, dict[str, Any], body)
        if answer.get("errors"):
            raise refusal(name, 200, self._access.hide_token(msgspec.json.encode(answer).decode()))

    def _send_within_limits(self, verb: str, path: str, body: object) -> _Reply:
        for attempt in range(_LIMITED_TRIES):
            reply = self._send(verb, path, body)
            wait = _rate_limit_wait(reply, attempt)
            if wait is None:
                return reply
            if self._waited + wait > self._max_wait or attempt == _LIMITED_TRIES - 1:
                break
            self._progress.notice(f"GitHub's rate limit was reached. Waiting {wait} s.")
            self._waited += wait
            sleep(wait)
        raise GitHubError(
            f"GitHub's rate limit asks for a wait of {wait} s, and m2m has waited {self._waited} s already.",
            f"{_LATER} Or raise github.max_wait, which is {self._max_wait}.",
            reply.status,
        )

    def _send(self, verb: str, path: str, body: object) -> _Reply:
        try:
            return _Reply(*self._requester.requestJson(verb, path, input=body))
        except OSError as error:  # Every error of `requests` is one.
            cause = f"No answer came from {self._access.api_url} ({type(error).__name__})."
            raise OutcomeUnknownError(cause, f"Check the network and GITHUB_API_URL. {_LATER}") from error
        except RuntimeError as error:  # PyGithub's refusal to follow a redirect to another host.
            raise GitHubError(
                self._access.hide_token(str(error)), "Correct GITHUB_API_URL or github.api_url."
            ) from error

    @cached_property
    def _requester(self) -> "Requester":
        # PyGithub takes a third of a second to import.
        from github import Auth, Github

        return Github(
            auth=Auth.Token(self._access.token) if self._access.token else None,
            base_url=self._access.api_url,
            user_agent=f"m2m/{__version__}",
            timeout=30,
            retry=None,
            # A run makes a handful of writes, one after another, which is far below the secondary limits.
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester


def _rate_limit_wait(reply: _Reply, attempt: int) -> int | None:
    """The seconds to wait if the reply is a rate limit, in the order of GitHub's own advice."""
    if reply.status not in (403, 429):
        return None
    after, reset = reply.headers.get("retry-after", ""), reply.headers.get("x-ratelimit-reset", "")
    if after.isdecimal():
        return int(after)
    if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(math.ceil(int(reset) - time()), 0) + 1
    if reply.status == 429 or "rate limit" in reply.text.lower():
        return 60 << attempt
    return None
