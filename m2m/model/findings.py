"""Findings, and the result of an analysis that holds them."""

import re
from collections.abc import Hashable, Iterator
from enum import StrEnum
from typing import Any

import msgspec

from m2m.git.history import Commit
from m2m.model.changes import Change, DiffLine, Kind
from m2m.model.images import ImageChange
from m2m.model.lane import Lane

_LAST_NAME = re.compile(r"\b[^\W\d]\w*+(?!\.\w)")


class Severity(StrEnum):
    """How sure a finding is."""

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
    version: str | None = None
    """For an upstream from the package index, the first release that has the problem."""
    commit: str | None = None
    pr: int | None = None
    message: str
    """`change` and `effect` as one text."""
    change: str = ""
    """What the upstream did, as one clause with code in backticks."""
    effect: str = ""
    """What will happen to this use at run time, in the same form."""
    rule: str = ""
    """The id of the rule that found it. Empty in a finding that was stored before rules had ids."""
    raises: str = ""
    """The exception that the use causes. Empty where it goes wrong with no error, or the error is not known."""
    names: tuple[str, ...] = ()
    """The parameters, fields or keys of `symbol` that it concerns."""
    details: dict[str, Any] = {}
    """The facts from which the sentences were written. The rule's `Details` class gives their types."""
    column: int = 0
    """With `end_column`: the use's first character and the one after its last, from 1. 0 for whole lines."""
    end_column: int = 0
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

    def __hash__(self) -> int:
        return hash((self.file, self.line, self.problem))

    @property
    def problem(self) -> Hashable:
        """What goes wrong, apart from where, on which lane, and how that is worded. Compare findings by this."""
        return self.rule, self.symbol, self.kind, self.use, self.severity, self.raises, self.names

    @property
    def is_drift(self) -> bool:
        """Whether it is about a body that the downstream replaces or copies. Stored findings may have no rule."""
        return self.kind is Kind.BEHAVIOUR and self.rule in ("body-drift", "")

    @property
    def identifiers(self) -> set[str]:
        """Every name of code that the finding holds, without its modules."""
        texts = (self.symbol, self.successor or "", *self.names, *_texts_in(self.details))
        return {name for text in texts for name in _LAST_NAME.findall(text)}

    def worded(self, change: str, effect: str) -> "Finding":
        """The finding with these two clauses, and the message that they make."""
        return msgspec.structs.replace(self, change=change, effect=effect, message=f"{change}; {effect}")

    def at_line(self, line: int) -> "Finding":
        """The finding after an edit moved it. Its columns are no longer known."""
        return msgspec.structs.replace(self, line=line, end_line=line, column=0, end_column=0)


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


class Waived(msgspec.Struct, frozen=True):
    """A finding that the user has accepted, with their reason."""

    finding: Finding
    reason: str


class Skipped(msgspec.Struct, frozen=True):
    """A source file that was not analyzed."""

    file: str
    reason: str
    upstream: bool = False


class UnresolvedUse(msgspec.Struct, frozen=True):
    """A use that could not be resolved, and whose name is that of something which the range changes."""

    file: str
    line: int
    name: str
    symbols: tuple[str, ...]
    """The changed symbols of that name."""


class Coverage(msgspec.Struct, frozen=True):
    """How many files and uses were checked, so that having no findings is not mistaken for having no risk."""

    files: int = 0
    checked: int = 0
    unresolved: int = 0
    touched: tuple[UnresolvedUse, ...] = ()
    unused: tuple[str, ...] = ()
    """The upstream's packages, if the downstream uses none of them."""


class Analysis(msgspec.Struct, frozen=True, kw_only=True):
    """What the upstream changed, and which downstream uses that affects."""

    changes: tuple[Change, ...] = ()
    findings: tuple[Finding, ...] = ()
    waived: tuple[Waived, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    coverage: Coverage = Coverage()
    notices: tuple[str, ...] = ()
    image: ImageChange | None = None
    commits: tuple[Commit, ...] = ()
    """For a range of releases, the commits that the findings name."""
