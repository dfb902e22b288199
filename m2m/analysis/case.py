"""What a rule is given, and what it answers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from m2m.analysis.changes.delta import Delta
from m2m.analysis.changes.successors import Successors
from m2m.model.changes import Kind
from m2m.model.findings import Severity, Use
from m2m.semantic.inference import values as v
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.values import Func, Member
from m2m.semantic.inference.view import AnalysisContext, View
from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import FunctionSite, Site


class UseSite(msgspec.Struct, eq=False):
    """A downstream site, with the `def` around it."""

    scope: Scope
    site: Site
    outer: UseSite | None = None

    @property
    def func(self) -> Func | None:
        """The innermost function around it."""
        outer = self.outer
        return Func(outer.scope, outer.site.function) if outer and isinstance(outer.site, FunctionSite) else None

    @property
    def body(self) -> list[Site]:
        """The sites of the same function, or of the top of the module."""
        return func.sites if (func := self.func) else self.scope.module.outline.sites


def use_sites(module: Module, word: str = "") -> Iterator[UseSite]:
    """Every site of a module. Outermost functions that lack `word` are passed over."""
    stack: list[tuple[Scope, list[Site], UseSite | None]] = [(module.scope, module.outline.sites, None)]
    while stack:
        scope, sites, outer = stack.pop()
        for site in sites:
            yield (use_site := UseSite(scope, site, outer))
            if type(site) is FunctionSite and word in (site.function.text or word):
                stack.append((scope.enter(site.function), scope.sites(site.function), use_site))


class DraftFinding(msgspec.Struct, frozen=True, kw_only=True):
    """A finding before it has a place and a commit."""

    symbol: str
    kind: Kind
    use: Use
    change: str
    effect: str
    severity: Severity = Severity.BREAK
    raises: str = ""
    """The exception, which the code around the use may catch."""
    successor: str | None = None
    words: tuple[str, ...] = ()
    """The names that the upstream's edit turns on, besides the symbol's own."""
    lines: tuple[int, int] | None = None
    """Where to report it, if not at the site."""
    file: str | None = None
    size: int = 1
    """For drift, the number of statements that changed."""
    assumes_old_is_right: bool = False
    """Whether it only shows that the two ends differ, and not which of them the downstream was written for."""

    def recurs_in(self, other: DraftFinding) -> bool:
        """Whether `other`, found at an earlier commit, is this same draft."""
        overlap = not self.words or not other.words or not set(self.words).isdisjoint(other.words)
        same = (self.symbol, self.use, self.lines) == (other.symbol, other.use, other.lines)
        return same and overlap and (self.kind is Kind.BEHAVIOUR) == (other.kind is Kind.BEHAVIOUR)


@dataclass
class DownstreamQueries:
    """Questions about the downstream as a whole. A cached result holds only while its answers do."""

    world: AnalysisContext
    asked: dict[str, bool] = field(default_factory=dict)

    def calls(self, name: str) -> bool:
        """Whether code outside the tests calls a function or method of this name, other than through `super()`."""
        return self.has(f"{name}(", rf"(?<!super\(\)\.)(?<!def )(?<!class )\b{name}\(")

    def subclasses(self, name: str) -> bool:
        return self.has(name, rf"^\s*class \w+\([^)]*\b{name}\b")

    def imports(self, name: str) -> bool:
        """Or reaches it through its module, or by a dotted path."""
        return self.has(name, rf"(\bimport (\([^)]*|[^\n]*)|[.:])\b{name}\b")

    def has(self, literal: str, pattern: str) -> bool:
        answer = bool(self.world.matching(self.world.downstream.outside_tests, literal, pattern))
        self.asked[f"{literal} {pattern}"] = answer
        return answer

    def still_gives(self, answers: dict[str, bool]) -> bool:
        return all(self.has(*question.split(" ", 1)) == answer for question, answer in answers.items())


class Case(msgspec.Struct, frozen=True):
    """One use site, to be judged between two views."""

    use_site: UseSite
    old: View
    new: View
    delta: Delta
    successors: Successors
    downstream: DownstreamQueries

    @property
    def scope(self) -> Scope:
        return self.use_site.scope

    def pairs(self, term: t.Term) -> list[tuple[v.Value, v.Value]]:
        """Each module, class or instance that a term can be at the old end, with what it is at the new one."""
        before = [value for value in self.old.types.of(self.scope, term) if reaches_upstream(self.old, value)]
        if not before:
            return []
        after = [value for value in self.new.types.of(self.scope, term) if value != v.NOTHING]
        named = {_identity(value): value for value in after}
        pairs = [(value, named[_identity(value)]) for value in before if _identity(value) in named]
        return pairs or ([(before[0], after[0])] if len(after) == 1 else [])

    def still_exists(self, owner: v.Value) -> bool:
        """False for a module or class that is itself gone. Its import is then the one finding."""
        if isinstance(owner, v.ModuleValue):
            return self.new.has_module(owner.name)
        cls = class_of(owner)
        return cls is None or self.new.is_current(cls.module)

    def gone(self, member: Member, use: Use, effect: str, raises: str = "") -> DraftFinding:
        """The draft for a use of an upstream name that the new view lacks."""
        origin = member if member.owner else self.old.names.origin(member)
        if not origin.name:
            moved = self.successors.module(origin.module)
            change = f"the module `{origin.symbol}` " + (f"moved to `{moved}`" if moved else "was removed")
            kind, successor = Kind.MOVED if moved else Kind.REMOVED, moved
        else:
            fate = self.successors.fate(origin)
            kind, successor, change = fate.kind, fate.symbol, fate.clause(origin)
            if origin is member and fate.symbol == origin.symbol:
                change = f"`{origin.name}` is no longer exported by `import *` from `{origin.module.name}`"
            elif origin.module is not member.module and fate.symbol == origin.symbol:
                change = (
                    f"`{member.name}` is no longer in `{member.module.name}`, and is still in `{origin.module.name}`"
                )
                origin = member
        return DraftFinding(
            symbol=origin.symbol, kind=kind, use=use, change=change, effect=effect, raises=raises, successor=successor
        )


def reaches_upstream(view: View, value: v.Value) -> bool:
    if isinstance(value, v.ModuleValue):
        return view.world.upstream.owns(value.name)
    cls = class_of(value)
    return cls is not None and (cls.module.upstream or bool(view.classes.mro(cls).upstream))


def review(draft: DraftFinding, effect: str = "") -> DraftFinding:
    return msgspec.structs.replace(draft, severity=Severity.REVIEW, effect=effect or draft.effect)


def _identity(value: v.Value) -> tuple[type, str]:
    cls = class_of(value)
    return type(value), cls.definition.qualname if cls else getattr(value, "name", "")
