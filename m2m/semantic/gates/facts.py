"""Values that are known without running the code, and how to compute with them."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import msgspec
from packaging.version import Version

# What the modelled operations raise where Python would raise too. The result is then unknown.
_FAILURES = (ValueError, TypeError, LookupError, AttributeError, OverflowError)
# No version is this long, and `a = a + a` would otherwise double a value on every line.
_LONGEST_VALUE = 1000
_MOST_NUMBERS = 8
# One large number sorts first as text, and the other last.
_LARGE_NUMBERS = (100_000, 99_999)


class Fact(msgspec.Struct, frozen=True):
    """The value that Python would give an expression."""

    value: Any
    of_lane: bool
    """Whether it follows from the lane. A plain `FLAG = False` does not: something may change it at run time."""


@dataclass(frozen=True)
class TruthOnly:
    """A value of which only the truth is known, such as a class."""

    truth: bool

    def __bool__(self) -> bool:
        return self.truth


@dataclass(frozen=True, eq=False)
class AfterTag:
    """A value computed from the upstream's version, where that is only known to be later than a tag."""

    tag: Version
    at: Callable[[str], Any] = str
    """Gives the value for one version."""
    constants: frozenset[str] = frozenset()
    """The constants that went into it, as text. The value can only change at the versions that they spell."""

    @cached_property
    def truth(self) -> bool | None:
        """The truth that it has on all later versions, or None if they disagree."""
        answers = set()
        for version in self._versions():
            # Where the condition raises, neither branch runs.
            with suppress(*_FAILURES):
                answers.add(bool(self.at(version)))
            if len(answers) > 1:
                return None
        return answers.pop() if answers else None

    def _versions(self) -> Iterator[str]:
        """Later versions: just after the tag, far after it, and on each side of every constant."""
        numbers = {int(number) for text in self.constants for number in re.findall(r"\d{1,18}", text)}
        if len(numbers) > _MOST_NUMBERS:
            return
        tag = self.tag
        choices = ({0, own, own + 1, *_LARGE_NUMBERS, *numbers} for own in (tag.major, tag.minor, tag.micro))
        releases = {".".join(map(str, parts[:length])) for parts in product(*choices) for length in (1, 2, 3)}
        yield from (f"{tag.public}+1.g0", f"{tag.base_version}.post1")
        for release in (*self.constants, *releases):
            for version in (release, f"{release}.dev1"):
                with suppress(ValueError):
                    if Version(version) > tag and str(Version(version)) == version:
                        yield version


def truth_of(fact: Fact | None) -> bool | None:
    """What `bool()` gives for a fact. None if that is unknown."""
    if fact is None:
        return None
    return fact.value.truth if isinstance(fact.value, AfterTag) else bool(fact.value)


def computed(function: Callable[..., Any], *facts: Fact | None) -> Fact | None:
    """The result of calling one of m2m's own functions on some facts. None if one is unknown, or if it raises."""
    known = [fact for fact in facts if fact and not isinstance(fact.value, TruthOnly)]
    if len(known) < len(facts):
        return None
    values = [fact.value for fact in known]
    if any(isinstance(value, AfterTag) for value in values):
        return Fact(_deferred(function, values), True)
    try:
        return Fact(_bounded(function(*values)), any(fact.of_lane for fact in known))
    except _FAILURES:
        return None


def _deferred(function: Callable[..., Any], values: list[Any]) -> AfterTag:
    results: dict[str, Any] = {}

    def at(version: str) -> Any:
        if version not in results:
            arguments = (value.at(version) if isinstance(value, AfterTag) else value for value in values)
            results[version] = _bounded(function(*arguments))
        return results[version]

    tag = next(value.tag for value in values if isinstance(value, AfterTag))
    return AfterTag(tag, at, frozenset(text for value in values for text in _constants(value)))


def _constants(value: object) -> Iterator[str]:
    if isinstance(value, AfterTag):
        yield from value.constants
    elif isinstance(value, tuple | list):
        yield from (text for item in value for text in _constants(item))
    elif not isinstance(value, slice):
        yield str(value)


def _bounded(value: Any) -> Any:
    if len(repr(value)) > _LONGEST_VALUE:
        raise OverflowError
    return value
