"""The error of an environment that cannot be built."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from m2m.util.errors import RunError

Option = TypeVar("Option")
Made = TypeVar("Made")


class BuildError(RunError):
    """An environment could not be made."""


def first_that_builds(attempt: Callable[[Option], Made], options: Iterable[Option]) -> Made:
    """The result of the first option that works. If none does, the last one's error is raised."""
    *preferred, last = options
    for option in preferred:
        try:
            return attempt(option)
        except BuildError:
            continue
    return attempt(last)
