"""What a rule reports, and the one place where that is put into sentences."""

import json
from enum import StrEnum
from typing import Any, ClassVar, Self

import msgspec

from m2m.model.changes import Kind
from m2m.model.findings import Finding, Severity, Use


class Details(msgspec.Struct, frozen=True):
    """The facts of one finding, with their wording. Each subclass is one rule.

    Fields hold names, numbers and choices, and never a sentence: later stages read them, and JSON shows them.
    """

    rule: ClassVar[str]
    """The rule's id. It is stable, and has a section in the rule reference."""

    def change(self) -> str:
        """What the upstream did, as one clause with code in backticks."""
        raise NotImplementedError

    def effect(self, raises: str) -> str:
        """What will happen to the use, in the same form. `raises` is the draft's exception, or empty."""
        raise NotImplementedError

    @classmethod
    def of(cls, finding: Finding) -> Self | None:
        """The typed details of a finding. None if another rule made it."""
        return msgspec.convert(finding.details, cls) if finding.rule == cls.rule else None


class Protection(StrEnum):
    """Something outside a rule's sight that may keep a use from failing."""

    BUILT_MODULE = "built-module"
    STUB = "stub"
    SUBCLASS = "subclass"
    GUESSED_CLASS = "guessed-class"
    OTHER_CLASS = "other-class"
    CONDITION = "condition"
    FALLBACK = "fallback"
    UNUSED = "unused"
    OPTIONAL_MODULE = "optional-module"
    CAUGHT = "caught"
    HASATTR = "hasattr"


_WITH_PROTECTION = {
    Protection.BUILT_MODULE: "{effect}, unless the upstream's build makes that module",
    Protection.STUB: "{effect}, unless the compiled module differs from its stub",
    Protection.SUBCLASS: "{effect}, unless the class is `{name}` or another subclass that allows it",
    Protection.GUESSED_CLASS: "{effect}, if the value that the upstream gave is of the class `{name}`",
    Protection.OTHER_CLASS: "{effect}, unless the object is of the class `{name}`, as it may also be",
    Protection.CONDITION: "{effect}, unless the check around it prevents that",
    Protection.FALLBACK: "{effect}, if this fallback runs",
    Protection.UNUSED: "{effect}, if anything uses `{name}` on this lane",
    Protection.OPTIONAL_MODULE: "{effect}, which the importers of this module catch",
    Protection.CAUGHT: "{effect}; the code around it catches that",
    Protection.HASATTR: "the `hasattr` around this patch now skips it, with no error",
}


class Caveat(msgspec.Struct, frozen=True, omit_defaults=True):
    """A reason why a finding of any rule is a review, and not a break."""

    protection: Protection
    name: str = ""
    """For `UNUSED`, the definition that holds the use. For those about a class, its name."""


class DraftFinding(msgspec.Struct, frozen=True, kw_only=True):
    """A finding as a rule reports it: before it has a place and a commit."""

    details: Details
    symbol: str
    kind: Kind
    use: Use
    severity: Severity = Severity.BREAK
    raises: str = ""
    """The name of the exception. Empty where the use goes wrong with no error, or the error is not known."""
    raised_elsewhere: bool = False
    """Whether other code raises it, such as an override's caller, so that an `except` around the use is no help."""
    successor: str | None = None
    names: tuple[str, ...] = ()
    """The parameters, fields or keys concerned. They tell apart the findings on one symbol, and guide the blame."""
    lines: tuple[int, int] | None = None
    """Where to report it, if not at the site."""
    file: str | None = None
    parts: tuple[str, ...] = ()
    """For drift, the statements that came and went. The commit that brings most of them is blamed."""
    assumes_old_is_right: bool = False
    """Whether it only shows that the two ends differ, and not which of them the downstream was written for."""
    caveats: tuple[Caveat, ...] = ()
    from_main_to_release: bool = False
    """Whether the old end is the main lane and the new end the release, so that the change may read backwards."""

    def recurs_in(self, other: "DraftFinding") -> bool:
        """Whether `other`, found at an earlier commit, is this same problem. Another rule may have reported it."""
        overlap = not self.names or not other.names or not set(self.names).isdisjoint(other.names)
        same = (self.symbol, self.use, self.lines) == (other.symbol, other.use, other.lines)
        return same and overlap and (self.kind is Kind.BEHAVIOUR) == (other.kind is Kind.BEHAVIOUR)

    def size_in(self, other: "DraftFinding") -> int:
        """How much of this problem `other` has. What a later commit of the range took back does not count."""
        return len(set(self.parts) & set(other.parts)) if self.parts else 1

    def sentences(self) -> tuple[str, str]:
        """The finding's `change` and `effect`."""
        change, effect = self.details.change(), self.details.effect(self.raises)
        for caveat in self.caveats:
            effect = _WITH_PROTECTION[caveat.protection].format(effect=effect, name=caveat.name)
        return f"going from main to the release, {change}" if self.from_main_to_release else change, effect

    def plain_details(self) -> dict[str, Any]:
        """The details and caveats as JSON holds them, so that a finding equals itself once stored and read back."""
        fields = msgspec.structs.asdict(self.details) | ({"caveats": self.caveats} if self.caveats else {})
        plain: dict[str, Any] = json.loads(json.dumps(msgspec.to_builtins(fields)))
        return plain


def review(draft: DraftFinding, when: bool = True) -> DraftFinding:
    """The draft as a review. It is left as it is if `when` is false."""
    return msgspec.structs.replace(draft, severity=Severity.REVIEW) if when else draft


def protected(draft: DraftFinding, protection: Protection, name: str = "") -> DraftFinding:
    """The draft as a review, with the reason why it may not fail."""
    return msgspec.structs.replace(review(draft), caveats=(*draft.caveats, Caveat(protection, name)))
