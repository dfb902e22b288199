"""What a rule is given: one downstream site, and the upstream at both ends of the range."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import msgspec

from m2m.analysis.changes.delta import Delta
from m2m.analysis.changes.losses import Loss
from m2m.analysis.changes.successors import Successors
from m2m.analysis.draft import Details, DraftFinding
from m2m.model.findings import Use
from m2m.semantic.inference import values as v
from m2m.semantic.inference.context import AnalysisContext
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.values import Func, Member
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassSite, Function, FunctionSite, ImportSite, Site, StoreSite

_CHECKED_APART = frozenset({ImportSite, FunctionSite, ClassSite, StoreSite})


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
    def columns(self) -> tuple[int, int]:
        """The site's first character and the one after its last, from 1. Both are 0 for a whole definition."""
        site = self.site
        if not site.end_column:
            return 0, 0
        return self._column(site.line, site.column), self._column(site.end_line, site.end_column)

    def _column(self, line: int, offset: int) -> int:
        text = self.scope.module.lines[self.scope.line(line) - 1]
        # A function is parsed without the indentation of its first line.
        indent = len(text) - len(text.lstrip()) if self.scope.function and line == 1 else 0
        return len(text.encode(errors="replace")[: indent + offset].decode(errors="ignore")) + 1

    @property
    def body(self) -> list[Site]:
        """The sites of the same function, or of the top of the module."""
        return func.sites if (func := self.func) else self.scope.module.outline.sites


def use_sites(module: Module, word: str = "") -> Iterator[UseSite]:
    """Every site of a module: those at its top, and then those of one outermost function after another.

    To save time, it skips the outermost functions whose text lacks `word`.
    """
    return _walk(module.scope, module.outline.sites, None, word)


def pieces_of(module: Module) -> Iterator[tuple[int, Iterable[UseSite]]]:
    """`use_sites`, in the pieces whose results are cached apart. Each has a number that only the module's text decides.

    A piece is an outermost function's body, a line at the top that defines or imports something, or a run of the rest.
    """
    tops = [UseSite(module.scope, site) for site in module.outline.sites]
    runs = groupby(tops, lambda top: type(top.site) in _CHECKED_APART and top.site.line)
    yield from enumerate(run for _, run in runs)
    for number, top in enumerate(reversed(tops)):
        if type(top.site) is FunctionSite:
            yield ~number, _body(top, top.site.function)


def _body(top: UseSite, function: Function) -> Iterator[UseSite]:
    """A generator, so that a function whose piece is known is never parsed."""
    yield from _walk(top.scope.enter(function), top.scope.sites(function), top, "")


def _walk(scope: Scope, sites: list[Site], outer: UseSite | None, word: str) -> Iterator[UseSite]:
    stack = [(scope, sites, outer)]
    while stack:
        scope, sites, outer = stack.pop()
        for site in sites:
            yield (use_site := UseSite(scope, site, outer))
            if type(site) is FunctionSite and word in (site.function.text or word):
                stack.append((scope.enter(site.function), scope.sites(site.function), use_site))


class Missing(Details, frozen=True):
    """The base of the details of every rule about a name that the new end lacks."""

    loss: Loss

    def change(self) -> str:
        return self.loss.clause()

    def draft(self, use: Use, raises: str = "") -> DraftFinding:
        loss = self.loss
        # What the old source names can be used in its place, but replacing that would change more than before.
        successor = loss.successor or (None if use in (Use.PATCH, Use.OVERRIDE) else loss.named)
        return DraftFinding(
            details=self, symbol=loss.symbol, kind=loss.kind, use=use, raises=raises, successor=successor
        )


@dataclass
class DownstreamQueries:
    """Searches of the downstream's code outside its tests."""

    context: AnalysisContext

    def calls(self, name: str) -> bool:
        """Whether code outside the tests calls a function or method of this name, other than through `super()`."""
        return self.has(f"{name}(", rf"(?<!super\(\)\.)(?<!def )(?<!class )\b{name}\(")

    def subclasses(self, name: str) -> bool:
        """Whether a class has a base of this name."""
        return self.has(name, rf"^\s*class \w+\([^)]*\b{name}\b")

    def imports(self, name: str) -> bool:
        """Whether code imports this name, or reaches it through its module or by a dotted path."""
        return self.has(name, rf"(\bimport (\([^)]*|[^\n]*)|[.:])\b{name}\b")

    def names(self, word: str) -> bool:
        """Whether code has this name, or a string that is this word."""
        return " " in word or self.has(word, rf"\b{re.escape(word)}\b")

    def has(self, literal: str, pattern: str) -> bool:
        """Whether code matches `pattern`. Every match must contain `literal`, which is quick to find."""
        return self.context.facts.has_match(literal, pattern)


class Case(msgspec.Struct, frozen=True):
    """One use site, with the views of the upstream between which a rule compares it."""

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
        """Whether the new end has this module or class. If not, only its import is reported."""
        if isinstance(owner, v.ModuleValue):
            return self.new.has_module(owner.name)
        cls = class_of(owner)
        return cls is None or self.new.is_current(cls.module)

    def loss(self, member: Member) -> Loss:
        """What became of an upstream name that the new view lacks."""
        return Loss.of(member, self.successors)


def reaches_upstream(view: View, value: v.Value) -> bool:
    """Whether a value is an upstream module, or a class or instance that is or inherits from the upstream's."""
    if isinstance(value, v.ModuleValue):
        return view.context.upstream.owns(value.name)
    cls = class_of(value)
    return cls is not None and (cls.module.upstream or bool(view.classes.mro(cls).upstream))


def _identity(value: v.Value) -> tuple[type, str, bool]:
    """The downstream may have a placeholder with the name of an upstream class, for when that is not installed."""
    cls = class_of(value)
    return type(value), cls.definition.qualname if cls else getattr(value, "name", ""), not cls or cls.module.upstream
