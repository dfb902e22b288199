from enum import StrEnum

import msgspec

from m2m.model.changes import Change, DiffLine, Kind
from m2m.model.images import ImageChange
from m2m.model.lane import Lane


class Severity(StrEnum):
    BREAK = "break"
    """It follows from the source."""
    REVIEW = "review"
    """It is worth a person's look."""


class Use(StrEnum):
    """How the downstream depends on an upstream symbol."""

    IMPORT = "import"
    CALL = "call"
    ATTRIBUTE = "attribute"
    OVERRIDE = "override"
    SUBCLASS = "subclass"
    PATCH = "patch"
    DUCK = "duck"
    COPY = "copy"
    REQUIREMENT = "requirement"


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """A downstream use that holds at the old end of a range and not at the new one."""

    file: str
    line: int
    symbol: str
    kind: Kind
    use: Use
    severity: Severity
    lane: Lane = Lane.MAIN
    commit: str | None = None
    pr: int | None = None
    message: str
    """`change` and `effect` as one text."""
    change: str = ""
    """What the upstream did, as one clause with code in backticks."""
    effect: str = ""
    """What will happen to this use at run time, in the same form."""
    end_line: int = 0
    """The use's last line; for an override or a copy, the last line of the function."""
    scope: str = ""
    """The downstream class or function around the use, such as `Runner.step`."""
    successor: str | None = None
    """The full dotted name to use instead of a symbol that was moved or renamed."""
    place: DiffLine | None = None
    """Where `commit` made the change."""
    hunk: str = ""
    """The upstream's change as a unified diff."""


class Waived(msgspec.Struct, frozen=True):
    finding: Finding
    reason: str


class Skipped(msgspec.Struct, frozen=True):
    """A source file that was not analyzed."""

    file: str
    reason: str
    upstream: bool = False


class Coverage(msgspec.Struct, frozen=True):
    """How much was looked at, so that no finding is not mistaken for no risk."""

    files: int = 0
    checked: int = 0
    unresolved: int = 0


class Analysis(msgspec.Struct, frozen=True, kw_only=True):
    changes: tuple[Change, ...] = ()
    findings: tuple[Finding, ...] = ()
    waived: tuple[Waived, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    coverage: Coverage = Coverage()
    notices: tuple[str, ...] = ()
    image: ImageChange | None = None
