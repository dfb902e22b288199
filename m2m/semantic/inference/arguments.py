"""The arguments that a call passes, with keyword dicts and forwarded `*args` and `**kwargs` spelled out."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import msgspec

from m2m.semantic.inference.constants import texts_of
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Func, Member, Ref
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ReturnSite

_MAX_DEPTH = 200


class Given(msgspec.Struct, frozen=True):
    """One argument."""

    value: Ref
    label: str = ""
    key: int | str | None = None
    """Its position or keyword in the call that is being checked. None if a function on the way added it."""


@dataclass
class Arguments:
    """What a call passes. The `more_` flags say that it may pass others, which are not known."""

    positional: list[Given] = field(default_factory=list)
    keywords: dict[str, Given] = field(default_factory=dict)
    more_positions: bool = False
    more_keywords: bool = False
    dropped: set[str] = field(default_factory=set)
    """Keywords that were popped on some path."""
    spread: set[str] = field(default_factory=set)
    """Keywords that come from a dict, in which they may be set on some paths only."""
    listed: set[str] = field(default_factory=set)
    """Those of `spread` that a constant list allows, and that the dict need not have."""

    def numbered(self) -> Arguments:
        """A copy in which the `key` of each argument is its position or keyword."""
        positional = [Given(given.value, given.label, n) for n, given in enumerate(self.positional)]
        keywords = {name: Given(given.value, name, name) for name, given in self.keywords.items()}
        return replace(self, positional=positional, keywords=keywords)


def arguments_of(
    view: ViewProtocol, scope: Scope, call: t.Call, passed: dict[str, Arguments] | None = None
) -> Arguments:
    """The arguments of a call. `passed` gives those held by the `*args` and `**kwargs` of the function around it."""
    arguments, passed = Arguments(), passed or {}
    for position, term in enumerate(call.args):
        if not isinstance(term, t.Starred):
            arguments.positional.append(Given(Ref(scope, term), call.labels[position] if call.labels else ""))
        elif isinstance(term.value, t.TupleOf) and not any(isinstance(i, t.Starred) for i in term.value.items):
            arguments.positional += (Given(Ref(scope, item)) for item in term.value.items)
        else:
            rest = passed.get(term.value.name) if isinstance(term.value, t.Argument) else None
            arguments.positional += rest.positional if rest else ()
            if rest is None or rest.more_positions:
                arguments.more_positions = True
                break
    for name, term in call.keywords:
        if name is None:
            _Keywords(view, passed, arguments).add(scope, term)
        else:
            arguments.keywords[name] = Given(Ref(scope, term), name)
    return arguments


def keywords_in(view: ViewProtocol, scope: Scope, term: t.Term) -> Arguments:
    """The keywords that `**term` would pass."""
    arguments = Arguments()
    _Keywords(view, {}, arguments).add(scope, term)
    return arguments


def holds_parameter(term: t.Term, name: str) -> bool:
    """Whether a dict is, or was built from, the parameter of that name."""
    seen, stack = set(), [term]
    while stack:
        for option in t.alternatives(stack.pop()):
            if isinstance(option, t.Argument) and option.name == name:
                return True
            if option not in seen:
                seen.add(option)
                stack += _sources(option)
    return False


def _sources(term: t.Term) -> list[t.Term]:
    match term:
        case t.DictOf(entries):
            return [value for key, value in entries if key is None]
        case t.Without(base) | t.Starred(base) | t.Call(t.Attribute(base, "copy"), ()):
            return [base]
        case t.Operation("BitOr" | "Or", operands):
            return list(operands)
    return []


class _Keywords:
    """Collects a dict's keys. One that is set on any path counts as passed, unless it is popped on any."""

    def __init__(self, view: ViewProtocol, passed: dict[str, Arguments], into: Arguments) -> None:
        self.view, self.passed, self.into = view, passed, into
        self._seen: set[t.Term] = set()
        self._popped: set[str] = set()
        self._emptied = False

    def add(self, scope: Scope, term: t.Term) -> None:
        before = dict(self.into.keywords)
        self._visit(scope, term, 0)
        gone = set(self.into.keywords) if self._emptied else self._popped
        self.into.dropped |= gone & set(self.into.keywords)
        self.into.keywords = {name: given for name, given in self.into.keywords.items() if name not in gone} | before
        self.into.more_keywords |= self._emptied
        self.into.spread |= self.into.keywords.keys() - before.keys()

    def _visit(self, scope: Scope, term: t.Term, depth: int) -> None:
        if term in self._seen or term is t.UNBOUND:
            return
        self._seen.add(term)
        inner = self._open(scope, term) if depth < _MAX_DEPTH else None
        self.into.more_keywords |= inner is None
        for ref in inner or ():
            self._visit(ref.scope, ref.term, depth + 1)
        for key, value in term.entries if isinstance(term, t.DictOf) else ():
            if name := t.text_of(key):
                self.into.keywords[name] = Given(Ref(scope, value), name)
                self._popped.discard(name)
            elif key is not None:
                self.into.more_keywords = True
                for name in sorted((texts_of(self.view, scope, key) or set()) - self.into.keywords.keys()):
                    self.into.keywords[name] = Given(Ref(scope, t.OPAQUE), name)
                    self.into.listed.add(name)
        if isinstance(term, t.Without):
            self._popped.add(t.text_of(term.key) or "")
            self._emptied |= t.text_of(term.key) is None

    def _open(self, scope: Scope, term: t.Term) -> list[Ref] | None:
        """The dicts that a dict is made from. None if they are not known."""
        match term:
            case t.When(condition) if self.view.conditions.inspects(scope, condition):
                return None
            case t.When():
                return [Ref(scope, option) for option in self.view.conditions.choose(scope, term)]
            case t.Typed(_, value):
                return [Ref(scope, value)]
            case t.Argument(name) if name in self.passed:
                self.into.keywords |= self.passed[name].keywords
                return None if self.passed[name].more_keywords else []
            case t.Global() | t.Imported() if isinstance(found := self.view.types.binding(scope, term), Member):
                # Any function may add to a global dict.
                self.into.more_keywords = True
                return [Ref(found.scope, found.term)]
            case t.DictOf():
                return [Ref(scope, source) for source in _sources(term)]
            case t.Call() if not _sources(term):
                return self._returned(scope, term)
        return [Ref(scope, source) for source in _sources(term)] or None

    def _returned(self, scope: Scope, call: t.Call) -> list[Ref] | None:
        match self.view.types.of(scope, call.callee):
            case (Func() as func,) if not func.module.upstream and not self.passed:
                exits = [site for site in func.sites if isinstance(site, ReturnSite)]
                live = [site for site in exits if self.view.conditions.allow(func.inner, site.guard)]
                return [Ref(func.inner, site.term) for site in live] or None
        return None
