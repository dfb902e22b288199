"""The details and wording of the rules about an object, a callback or a class that the upstream is given."""

from typing import ClassVar, Literal

from m2m.analysis.changes import wording
from m2m.analysis.changes.parameters import SignatureChange
from m2m.analysis.changes.shapes import Shape
from m2m.analysis.draft import Details
from m2m.analysis.replacement_details import Gap, gaps_clause

Via = Literal["argument", "decorator", "attribute", "result"]
"""How the upstream gets the value. `parameter` then names the parameter, decorator, attribute or function."""


def _given(via: Via, name: str) -> str:
    forms = {"argument": "its `{}`", "decorator": "what `@{}` decorates", "attribute": "`{}`"}
    return forms.get(via, "what `{}` returns").format(name)


class StandInAttribute(Details, frozen=True):
    """The upstream now reads an attribute that the object given to it lacks."""

    rule: ClassVar[str] = "stand-in-attribute"
    reader: str
    parameter: str
    attribute: str
    cls: str | None
    """None for a namespace."""
    conditional: bool
    via: Via = "argument"
    unread_bases: tuple[str, ...] = ()
    """Bases in the standard library, which may have the attribute."""

    def change(self) -> str:
        return f"`{self.reader}` now reads `{self.attribute}` on {_given(self.via, self.parameter)}"

    def effect(self, raises: str) -> str:
        title = f"`{self.cls}`" if self.cls else "namespace"
        where = " on the paths that read it" if self.conditional else ""
        unless = f", unless its base {wording.listed(self.unread_bases)} has it" if self.unread_bases else ""
        return f"the {title} that is handed over lacks it, which raises {raises}{where}{unless}"


class CallbackProtocol(Details, frozen=True):
    """A callback no longer fits the protocol that its parameter is annotated with."""

    rule: ClassVar[str] = "callback-protocol"
    signature: SignatureChange
    gaps: tuple[Gap, ...]

    def change(self) -> str:
        return self.signature.clause()

    def effect(self, raises: str) -> str:
        return f"this {gaps_clause(self.gaps)}, so calling it raises {raises}"


class CallbackArguments(Details, frozen=True):
    """The upstream now calls a callback, a hook, a class or a stand-in's method with arguments that do not fit."""

    rule: ClassVar[str] = "callback-arguments"
    caller: str
    parameter: str
    callback: str
    positional: int
    keywords: tuple[str, ...]
    """Every keyword that the call is seen to pass."""
    via: Via = "argument"
    method: str = ""
    """The method that it calls on the value. Empty where it calls the value itself."""
    more_keywords: bool = False
    """Whether it also spreads a dict of keywords that are not known."""
    refused: tuple[str, ...] = ()
    """Those of `keywords` that the callback does not take."""
    missing: tuple[str, ...] = ()
    """The callback's required parameters that the call leaves out."""
    too_many: bool = False
    """Whether it passes more positional arguments than the callback takes."""

    def change(self) -> str:
        passed = [wording.counted(self.positional, "positional argument"), *(f"`{name}`" for name in self.keywords)]
        passed += ["further keywords"] if self.more_keywords else []
        target = (f"`{self.method}` on " if self.method else "") + _given(self.via, self.parameter)
        return f"`{self.caller}` now calls {target} with {wording.joined(passed)}"

    def effect(self, raises: str) -> str:
        gaps = [*map(Gap, self.refused), *(Gap(name, required=True) for name in self.missing)]
        gaps += [Gap("")] if self.too_many else []
        return f"this {gaps_clause(gaps) or 'does not take that'}, so the call raises {raises}"


class CallbackResult(Details, frozen=True):
    """The upstream now unpacks a callback's result into another number of values."""

    rule: ClassVar[str] = "callback-result"
    caller: str
    parameter: str
    callback: str
    unpacks: int
    own: Shape
    via: Via = "argument"

    def change(self) -> str:
        return f"`{self.caller}` now unpacks {self.unpacks} values from {_given(self.via, self.parameter)}"

    def effect(self, raises: str) -> str:
        return f"`{self.callback}` returns {self.own}, so that fails"


class CallbackAwaited(Details, frozen=True):
    """The upstream now awaits the result of a callback that is not async."""

    rule: ClassVar[str] = "callback-awaited"
    caller: str
    parameter: str
    via: Via

    def change(self) -> str:
        return f"`{self.caller}` now awaits {_given(self.via, self.parameter)}"

    def effect(self, raises: str) -> str:
        return f"this is not async, so that raises {raises}"
