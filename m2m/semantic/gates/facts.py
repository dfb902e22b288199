"""Values that are known without running anything, and what code does with a version."""

import re
from typing import Any

import msgspec

from m2m.semantic.syntax import terms as t


class Fact(msgspec.Struct, frozen=True):
    value: Any
    of_lane: bool
    """Whether it follows from the lane. A plain `FLAG = False` does not: something may change it at run time."""


class UpstreamVersionFact(msgspec.Struct, frozen=True):
    """The upstream's version, however it was parsed."""

    numbers: tuple[int, ...]
    sliced: bool = False


def numbers_of(version: object) -> tuple[int, ...]:
    if isinstance(version, tuple):
        version = ".".join(map(str, version))
    match = re.match(r"v?(\d{1,18}(?:\.\d{1,18})*)", str(version))
    return tuple(map(int, match[1].split("."))) if match else ()


def comparable(left: Any, right: Any) -> tuple[Any, Any]:
    """Two sides of a comparison, with a version and what it is compared with as numbers of the same length."""
    if isinstance(right, UpstreamVersionFact) and not isinstance(left, UpstreamVersionFact):
        return comparable(right, left)[::-1]
    if not isinstance(left, UpstreamVersionFact) or right is None:
        return left, right
    if isinstance(right, tuple) and any(isinstance(item, tuple) or "." in str(item) for item in right):
        pairs = [comparable(left, item) for item in right]
        return True, [ours == theirs for ours, theirs in pairs]
    other = numbers_of(right)
    if not other:
        raise TypeError(right)
    length = len(other) if left.sliced else max(len(other), len(left.numbers))
    return (left.numbers + (0,) * length)[:length], (other + (0,) * length)[:length]


def part_of_version(fact: Fact | None, term: t.Term) -> Fact | None:
    if fact is None or not isinstance(fact.value, UpstreamVersionFact):
        return None
    numbers = (*fact.value.numbers, 0, 0)
    position = {"major": 0, "minor": 1, "micro": 2}.get(t.leaf(term))
    if isinstance(term, t.Index):
        position = next((n for n in range(3) if t.is_literal(term.key, n)), None)
        return None if position is None else Fact(numbers[position], True)
    if position is not None:
        return Fact(numbers[position], True)
    return Fact(UpstreamVersionFact(fact.value.numbers, fact.value.sliced or isinstance(term, t.Sliced)), True)


def method_of_version(fact: Fact | None, name: str, argument: str | None) -> Fact | None:
    if fact is None or not isinstance(fact.value, UpstreamVersionFact):
        return None
    if name == "startswith":
        prefix = numbers_of(argument)
        return Fact(fact.value.numbers[: len(prefix)] == prefix, True) if prefix else None
    return fact if name in ("strip", "lstrip") or (name == "split" and argument == ".") else None
