"""How a call's arguments must change so that each value reaches the parameter that it reached before."""

from collections.abc import Callable
from dataclasses import dataclass, field

from m2m.analysis.changes import wording
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing import parameters
from m2m.codemod.fixing.routes import ArgumentRoute, Key
from m2m.semantic.inference.arguments import Arguments, Given
from m2m.semantic.inference.binding import Mismatch


@dataclass
class Rebinding:
    old: ArgumentRoute
    new: ArgumentRoute
    code_of: Callable[[Key], str]
    """Gives the text of an argument's value."""
    keywords: dict[Key, str] = field(default_factory=dict)
    """The arguments that get a keyword, or another one."""
    dropped: list[Key] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.keywords or self.dropped)

    def plan(self) -> "Rebinding":
        """Work out the changes. It raises `UnsafeEdit` where a value has no place, or one is lacking."""
        self._plan_positions()
        refused = self.new.refused_keywords
        for key in self.new.given.keywords:
            if key in refused or (self.old.receiver(key) and not self.new.receiver(key)):
                if name := self._successor(key):
                    self.keywords[key] = name
                elif key in refused:
                    self._drop(key)
        for key in self.new.given.keywords:
            # The value of a deprecated parameter takes the place of its successor's default.
            if self._stays(key) and key in self.keywords.values() and self.old.has_no_effect(key, self.code_of(key)):
                self.dropped.append(key)
        for problem in self._after(self.new).passage.problems:
            if problem.mismatch is Mismatch.MISSING:
                raise UnsafeEdit(f"it needs a value for `{problem.name}`, which m2m does not guess")
            if problem.mismatch is Mismatch.TWICE:
                raise UnsafeEdit(f"it would pass `{problem.name}` twice")
            # The analysis is silent on a call that fails at both ends, so the trial would not catch this.
            if not problem.handled and all(problem.name != known.name for known in self.old.passage.problems):
                raise UnsafeEdit("the call would still not fit")
        names = [*self.keywords.values(), *(key for key in self.new.given.keywords if self._stays(key))]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise UnsafeEdit(f"it would pass `{twice}` twice")
        return self

    def suits(self, release: ArgumentRoute, renames: bool = True) -> bool:
        """Whether the edited call means the same on the older lane. Without `renames`, no new name counts as there."""
        after = self._after(release)
        if len(after.passage.problems) > len(release.passage.problems):
            return False
        for key, name in self.keywords.items():
            if after.name_of(name) != name or (release.name_of(key) != name and not renames):
                return False
        kept = [key for key in range(len(release.given.positional)) if self._stays(key)]
        if any(release.name_of(key) != after.name_of(now) for now, key in enumerate(kept)):
            return False
        return all(not release.receiver(key) or release.has_no_effect(key, self.code_of(key)) for key in self.dropped)

    def summary(self) -> str:
        renamed = {self.title(key): name for key, name in self.keywords.items() if self.title(key) != name}
        named = [name for key, name in self.keywords.items() if self.title(key) == name]
        parts = [f"passes {wording.listed(named)} by keyword"] if named else []
        parts += [f"passes `{name}` in place of `{was}`" for was, name in renamed.items()]
        parts += [f"no longer passes `{self.title(key)}`, which made no difference" for key in self.dropped]
        return " and ".join(parts)

    def title(self, key: Key) -> str:
        return self.old.name_of(key) or (key if isinstance(key, str) else f"argument {key + 1}")

    def _plan_positions(self) -> None:
        """An argument stays positional as long as its place is the same. From then on, each gets a keyword."""
        place, by_keyword = 0, False
        for key in range(len(self.old.given.positional)):
            was, lands_on = self.old.name_of(key), self.new.name_of(place)
            name = was if was is None or was == lands_on or self.new.takes_keyword(was) else self._successor(key)
            is_in_place = place == key and self.new.takes_position(place)
            if was is not None and name is None:
                self._drop(key)
            elif name == lands_on and not by_keyword and (is_in_place or not self.new.takes_keyword(name or "")):
                place += 1
            elif name is not None and self.new.takes_keyword(name):
                self.keywords[key], by_keyword = name, True
            else:
                raise UnsafeEdit(f"`{self.title(key)}` has another position, and cannot be passed by keyword")

    def _successor(self, key: Key) -> str | None:
        unnamed = ((each, key) for each in self.old.passage.signatures if each.module.upstream and isinstance(key, str))
        if (receiver := self.old.receiver(key) or next(unnamed, None)) is None:
            return None
        signature, name = receiver
        signatures = self.new.passage.signatures
        now = next((each for each in signatures if each.title == signature.title), signatures[-1])
        found = parameters.successor(signature, now, name)
        # A parameter that was there before has a default of its own, which this one's did not replace.
        return None if found in signature.names and self.old.has_no_effect(key, self.code_of(key)) else found

    def _drop(self, key: Key) -> None:
        if not self.old.has_no_effect(key, self.code_of(key)):
            raise UnsafeEdit(f"the upstream may have used `{self.title(key)}`, and nothing is known to replace it")
        self.dropped.append(key)

    def _stays(self, key: Key) -> bool:
        return key not in self.keywords and key not in self.dropped

    def _after(self, route: ArgumentRoute) -> ArgumentRoute:
        """The route that the edited call takes."""
        given = route.given
        every: list[tuple[Key, Given]] = [*enumerate(given.positional), *given.keywords.items()]
        keywords = {self.keywords.get(key, key): each for key, each in every if key not in self.dropped}
        edited = Arguments(
            [each for key, each in keywords.items() if isinstance(key, int)],
            {key: each for key, each in keywords.items() if isinstance(key, str)},
            more_positions=given.more_positions,
            more_keywords=given.more_keywords,
            dropped=given.dropped,
        )
        return route.with_arguments(edited)
