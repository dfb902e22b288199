"""The details and wording of the rules in `replacements`, which serve overrides, patches and callbacks alike."""

from collections.abc import Iterable
from typing import ClassVar, Literal

import msgspec

from m2m.analysis.changes import wording
from m2m.analysis.changes.parameters import SignatureChange
from m2m.analysis.changes.shapes import Reshaping, Shape, ShapeKind
from m2m.analysis.draft import Details


class Gap(msgspec.Struct, frozen=True, omit_defaults=True):
    """A parameter on which a replacement and a call disagree. By default, the replacement does not take it."""

    name: str
    """Empty for a position that has no name."""
    required: bool = False
    """Whether the replacement requires it, and the call does not pass it."""
    taken_as: str = ""
    """The replacement's parameter on which the argument lands by mistake."""

    def clause(self) -> str:
        if self.required:
            return f"requires `{self.name}`"
        if self.taken_as:
            return f"takes the argument for `{self.name}` as `{self.taken_as}`"
        return f"does not take `{self.name}`" if self.name else "takes fewer arguments"


def gaps_clause(gaps: Iterable[Gap]) -> str:
    return wording.joined([gap.clause() for gap in gaps])


class ReplacementParameters(Details, frozen=True):
    """An override or a patch does not take what the upstream now passes."""

    rule: ClassVar[str] = "replacement-parameters"
    function: str
    signature: SignatureChange | None
    """None where only a caller changed."""
    evidence: Literal["caller", "required", "optional", "renamed", "spread"]
    """An upstream call that fails, or else the kind of parameter that changed."""
    gaps: tuple[Gap, ...]
    caller: str = ""
    passed: tuple[str, ...] = ()
    """The original's parameters among the gaps."""
    positional: int = 0
    """With `keywords` and `more_keywords`: all that `caller` passes."""
    keywords: tuple[str, ...] = ()
    more_keywords: bool = False

    def change(self) -> str:
        if self.signature:
            return self.signature.clause()
        return f"`{self.caller}` now calls `{self.function}` with {wording.listed(self.passed) or 'other arguments'}"

    def effect(self, raises: str) -> str:
        gaps, outcome = gaps_clause(self.gaps), f"raises {raises}" if raises else "goes wrong with no error"
        return {
            "caller": f"this {gaps}, so the call in `{self.caller}` {outcome}",
            "spread": f"`{self.caller}` now spreads its arguments, and may pass another number than this takes",
            "required": f"this {gaps}, so callers of the new form fail",
            "optional": f"this {gaps}; no upstream call that passes it was found",
            "renamed": f"this still treats that argument as `{self.gaps[0].taken_as}`",
        }[self.evidence]


class ReplacementForm(Details, frozen=True):
    """The original became async or a property, or stopped being one, and the replacement did not."""

    rule: ClassVar[str] = "replacement-form"
    function: str
    now: Literal["async", "sync", "property", "method"]

    def change(self) -> str:
        did = {"async": "became async", "sync": "is no longer async"}.get(self.now, f"became a {self.now}")
        return f"`{self.function}` {did}"

    def effect(self, raises: str) -> str:
        awaiting = {"async": f"callers await this, which raises {raises}", "sync": "callers never await this"}
        return awaiting.get(self.now, "callers now use this in the wrong way")


class ReplacementResult(Details, frozen=True):
    """The original's result changed shape, and the replacement's did not."""

    rule: ClassVar[str] = "replacement-result"
    function: str
    reshaping: Reshaping
    own: Shape

    def change(self) -> str:
        return self.reshaping.clause(self.function)

    def effect(self, raises: str) -> str:
        if self.own.form is ShapeKind.UNKNOWN:
            return f"callers expect {self.reshaping.new} from this too"
        return f"this still {self.reshaping.delivery.value} {self.own}, which callers misread"


class ReplacementUnpacked(Details, frozen=True):
    """An upstream caller now unpacks another number of values than the replacement returns."""

    rule: ClassVar[str] = "replacement-unpacked"
    function: str
    caller: str
    unpacks: int
    own: Shape

    def change(self) -> str:
        return f"`{self.caller}` now unpacks {self.unpacks} values from `{self.function}`"

    def effect(self, raises: str) -> str:
        return f"this returns {self.own}, so that raises {raises}"
