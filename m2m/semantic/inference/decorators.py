"""What a function's decorators do to the arguments of a call, as their own source shows it."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto

import msgspec

from m2m.semantic.inference.constants import defined_as
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Class, External, Func, Instance, Ref, Value
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, FunctionSite, Passing, ReturnSite, Site

_TRANSPARENT_PREFIXES = ("abc.", "typing.", "typing_extensions.", "contextlib.", "warnings.", "functools.wraps")
TRANSPARENT = frozenset({"staticmethod", "classmethod", "abstractmethod", "override", "final", "cache", "lru_cache"})
_SAME_FUNCTION = frozenset({"cast", "update_wrapper", "partial", "classmethod", "staticmethod"})
_MOST_HELPERS = 3


class Effect(Enum):
    KEEPS = auto()
    """The function gets the arguments as they were passed."""
    EDITS_KEYWORDS = auto()
    """It renames, drops or adds keywords, which it is told or spells out."""
    NAMES_POSITIONS = auto()
    """It passes extra positional arguments on as the keyword-only ones, in their order."""
    UNKNOWN = auto()


class Wrapping(msgspec.Struct, frozen=True):
    """One decorator of a function."""

    name: str
    effects: frozenset[Effect]
    keywords: frozenset[str]
    """The keywords that it may take or supply."""


@remembered(())
def wrappings(view: ViewProtocol, func: Func) -> tuple[Wrapping, ...]:
    """The decorators of a function that may change what it takes."""
    found = (_wrapping(view, func.scope, decorator) for decorator in func.function.decorators)
    return tuple(each for each in found if each.effects != {Effect.KEEPS})


def _wrapping(view: ViewProtocol, scope: Scope, decorator: t.Term) -> Wrapping:
    reader = _Reader(view)
    if t.leaf(decorator) in TRANSPARENT:
        reader.effects.add(Effect.KEEPS)
    else:
        reader.read_values(scope, decorator.callee if isinstance(decorator, t.Call) else decorator, _MOST_HELPERS)
    keywords = frozenset(_told(view, scope, decorator)) | reader.spelled
    effects = reader.effects or {Effect.UNKNOWN}
    if Effect.EDITS_KEYWORDS in effects and not keywords:
        # With no names to go by, it works from the signature, and may drop any keyword.
        effects.add(Effect.UNKNOWN)
    return Wrapping(t.leaf(decorator), frozenset(effects), keywords)


def _told(view: ViewProtocol, scope: Scope, decorator: t.Term) -> Iterator[str]:
    """The names among a decorator's arguments: its keywords, and its strings."""
    if isinstance(decorator, t.Call):
        yield from (name for name, _ in decorator.keywords if name)
        for argument in (*decorator.args, *(value for _, value in decorator.keywords)):
            parts = t.parts(defined_as(view, Ref(scope, argument)).term)
            yield from (text for part in parts if (text := t.text_of(part)) and text.isidentifier())


class _Reader:
    """Follows what a decorator returns, down to the function itself or to a wrapper around it."""

    def __init__(self, view: ViewProtocol) -> None:
        self.view = view
        self.effects: set[Effect] = set()
        self.spelled: set[str] = set()
        self._seen: set[Func] = set()

    def read_values(self, scope: Scope, term: t.Term, helpers: int) -> None:
        for value in self.view.types.of(scope, term):
            self._read(value, helpers)

    def _read(self, value: Value, helpers: int) -> None:
        if isinstance(value, External) and value.name.startswith(_TRANSPARENT_PREFIXES):
            self.effects.add(Effect.KEEPS)
        elif isinstance(value, Class | Instance) and helpers:
            call = self.view.classes.method(value if isinstance(value, Class) else value.cls, "__call__")
            self._read(call or Value(), helpers - 1)
        elif not isinstance(value, Func) or value.module.is_stub:
            self.effects.add(Effect.UNKNOWN)
        elif value not in self._seen:
            self._seen.add(value)
            if not self._read_wrapper(value):
                for site in value.sites:
                    for result in t.alternatives(site.term) if isinstance(site, ReturnSite) else ():
                        self._read_result(value.inner, result, helpers)

    def _read_result(self, scope: Scope, result: t.Term, helpers: int) -> None:
        match result:
            case t.Argument():
                self.effects.add(Effect.KEEPS)
            case t.Call(t.Call() as wraps, (inner,)) if t.leaf(wraps) == "wraps":
                self._read_result(scope, inner, helpers)
            case t.Call(_, (first, *_) as args) if t.leaf(result) in _SAME_FUNCTION:
                for inner in t.alternatives(args[-1] if t.leaf(result) == "cast" else first):
                    self._read_result(scope, inner, helpers)
            case t.Call(t.Call(factory)) | t.Call(factory) if helpers:
                self.read_values(scope, factory, helpers - 1)
            case t.Defined() | t.Global() | t.Imported():
                self.read_values(scope, result, helpers)
            case _:
                self.effects.add(Effect.UNKNOWN)

    def _read_wrapper(self, wrapper: Func) -> bool:
        """Note what a function does to the arguments that it hands on. False if it hands none on."""
        rests = {p.passing: p.name for p in wrapper.header.parameters if p.is_rest}
        args, kwargs = rests.get(Passing.REST, ""), rests.get(Passing.REST_KEYWORDS, "")
        calls = [site.term for site in wrapper.sites if isinstance(site, CallSite)]
        onward = [call for call in calls if not isinstance(call.callee, t.Global | t.Imported) and _spreads(call)]
        if not rests or not onward:
            return False
        named = [p.name for p in wrapper.header.parameters if not p.is_rest][1 if wrapper.function.owner else 0 :]
        zips = any(t.leaf(call) == "zip" and any(_mentions(arg, args) for arg in call.args) for call in calls)
        is_lent = any(_is_parameter(arg, kwargs) for call in calls for arg in call.args if not _only_reads(call))
        for call in onward:
            keeps_positions = _positions(call) == [*named, f"*{args}"] or (not args and _positions(call) == named)
            keeps_keywords = [(key, _is_parameter(value, kwargs)) for key, value in call.keywords] == [(None, True)]
            if zips and not keeps_positions:
                self.effects.add(Effect.NAMES_POSITIONS)
            elif not keeps_positions or not (kwargs and call.keywords):
                self.effects.add(Effect.UNKNOWN)
            elif keeps_keywords and not is_lent:
                self.effects.add(Effect.KEEPS)
            else:
                self.effects.add(Effect.EDITS_KEYWORDS)
        if self.effects != {Effect.KEEPS}:
            self.spelled.update(_keys(wrapper.sites), (key for call in onward for key, _ in call.keywords if key))
            self.spelled.update(p.name for p in wrapper.header.parameters if not p.is_rest and p.default)
        return True


def _spreads(call: t.Call) -> bool:
    is_format = t.leaf(call) in ("format", "bind", "bind_partial")
    return not is_format and (t.Starred in map(type, call.args) or any(key is None for key, _ in call.keywords))


def _positions(call: t.Call) -> list[str]:
    """The parameters that a call passes by position, with `?` for anything else."""

    def spelled(term: t.Term) -> str:
        if isinstance(term, t.Starred):
            return f"*{spelled(term.value)}"
        return term.name if isinstance(term, t.Argument) else "?"

    return [spelled(arg) for arg in call.args]


def _is_parameter(term: t.Term, name: str) -> bool:
    return isinstance(term, t.Argument) and term.name == name


def _mentions(term: t.Term, name: str) -> bool:
    return any(_is_parameter(part, name) for part in t.parts(term))


def _only_reads(call: t.Call) -> bool:
    """Whether it is a call of a builtin, such as `len`, and so leaves a dict that it is given as it is."""
    return t.leaf(call) in ("len", "set", "list", "sorted", "tuple", "repr", "str", "any", "all", "frozenset")


def _keys(sites: list[Site]) -> Iterator[str]:
    """The names that a wrapper pops from a dict, or stores in one."""
    for site in sites:
        if isinstance(site, CallSite):
            for part in t.parts(site.term):
                keys = [key for key, _ in part.entries] if isinstance(part, t.DictOf) else []
                yield from filter(None, map(t.text_of, [part.key] if isinstance(part, t.Without) else keys))
        elif isinstance(site, FunctionSite) and not site.function.text:
            yield from _keys(site.function.sites)
