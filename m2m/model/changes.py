"""The changes that a range makes to the upstream's symbols."""

from enum import StrEnum

import msgspec


class Kind(StrEnum):
    """What happened to an upstream symbol."""

    REMOVED = "removed"
    MOVED = "moved"
    RENAMED = "renamed"
    SIGNATURE = "signature"
    RETURN = "return"
    FIELD = "field"
    LAYOUT = "layout"
    PROTOCOL = "protocol"
    ABSTRACT = "abstract"
    BEHAVIOUR = "behaviour"
    DEPRECATED = "deprecated"
    DEPENDENCY = "dependency"


class DiffLine(msgspec.Struct, frozen=True):
    """A line in the diff of one upstream commit against its first parent."""

    path: str
    line: int
    removed: bool = False
    """Whether the line is on the diff's old side."""


class Change(msgspec.Struct, frozen=True, kw_only=True):
    """One change to one upstream symbol, whether or not the downstream uses it."""

    symbol: str
    kind: Kind
    version: str | None = None
    commit: str | None = None
    pr: int | None = None
    detail: str = ""
    """One clause with code in backticks, such as "`load` returns 3 values instead of 2"."""
    successor: str | None = None
    """The full dotted name of a symbol that was moved or renamed."""
    place: DiffLine | None = None
