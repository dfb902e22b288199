"""Where the arguments of a call end up in one version of the upstream."""

from dataclasses import dataclass

from m2m.codemod.fixing import parameters
from m2m.codemod.fixing.task import SiteOnLane
from m2m.semantic.inference.arguments import Arguments, arguments_of
from m2m.semantic.inference.binding import Mismatch
from m2m.semantic.inference.calls import Passage, callees, follow
from m2m.semantic.inference.signatures import Signature, signature_of
from m2m.semantic.inference.view import View
from m2m.semantic.syntax.code import CallSite, Passing

Key = str | int
"""An argument's keyword or position."""


@dataclass(frozen=True)
class ArgumentRoute:
    """The functions that a call's arguments pass through."""

    view: View
    given: Arguments
    passage: Passage

    @classmethod
    def of_call(cls, side: SiteOnLane[CallSite]) -> "ArgumentRoute | None":
        given = arguments_of(side.view, side.scope, side.site.term)
        found = sorted(callees(side.view, side.scope, side.site.term.callee), key=lambda s: not s.module.upstream)
        return cls(side.view, given, follow(side.view, found[0], given)) if found else None

    @classmethod
    def of_symbol(cls, view: View, symbol: str, given: Arguments) -> "ArgumentRoute | None":
        module, _, name = symbol.removesuffix(".__init__").rpartition(".")
        reader = view.module(module)
        values = view.types.attribute(view.types.module(module), name, reader) if reader else ()
        signature = next(filter(None, (signature_of(view, value) for value in values)), None)
        return cls(view, given, follow(view, signature, given)) if signature else None

    def with_arguments(self, given: Arguments) -> "ArgumentRoute":
        return ArgumentRoute(self.view, given, follow(self.view, self.passage.signatures[0], given))

    def receiver(self, key: Key) -> tuple[Signature, str] | None:
        """The function that ends up with an argument, and its name there."""
        if landing := next((each for each in self.passage.landings if each.given.key == key), None):
            return landing.signature, landing.parameter.name
        signatures = self.passage.signatures if isinstance(key, str) else ()
        return next(((each, str(key)) for each in signatures if parameters.is_ignored(self.view, each, str(key))), None)

    def name_of(self, key: Key) -> str | None:
        receiver = self.receiver(key)
        return receiver[1] if receiver else None

    def takes_position(self, position: int) -> bool:
        """False where only a decorator, which is there for a time, hands that position to a keyword-only parameter."""
        receiver = self.receiver(position)
        return not receiver or all(
            p.passing is not Passing.KEYWORD for p in receiver[0].parameters if p.name == receiver[1]
        )

    def takes_keyword(self, name: str) -> bool:
        listed = (each for signature in self.passage.signatures for each in signature.parameters)
        return any(each.name == name and each.passing in (Passing.EITHER, Passing.KEYWORD) for each in listed)

    def has_no_effect(self, key: Key, value: str) -> bool:
        """Whether leaving the argument out changes nothing: it is the default, or nothing reads it."""
        if (receiver := self.receiver(key)) is None:
            return False
        given = self.given.positional[key] if isinstance(key, int) else self.given.keywords[key]
        is_default = parameters.is_default(self.view, *receiver, given.value, value)
        return is_default or parameters.is_ignored(self.view, *receiver)

    @property
    def refused_keywords(self) -> list[str]:
        """Those that nothing takes, or that fall into a `**kwargs` which nothing reads."""
        names = [problem.name for problem in self.passage.problems if problem.mismatch is Mismatch.UNEXPECTED]
        return names + [each.given.key for each in self.passage.swallowed if isinstance(each.given.key, str)]
