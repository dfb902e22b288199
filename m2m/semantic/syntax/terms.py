"""Expressions, reduced to what name and type resolution needs.

Local variables are already replaced by what was assigned to them, so a term has a meaning without its syntax tree.
Terms compare by identity, which makes them cheap keys.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from m2m.semantic.syntax.code import ClassDef, Function


class Term(msgspec.Struct, eq=False):
    """An expression that m2m does not model. Its subclasses are those that it does."""


OPAQUE = Term()
UNBOUND = Term()
"""The value of a name on a path that never assigns it."""
EVALUATES_ANNOTATIONS = Term()
"""The condition that a module evaluates its annotations, as it does without the import from `__future__`."""


class Literal(Term):
    value: object


class Global(Term):
    """A name of the module, or a builtin."""

    name: str


class Imported(Term):
    """`import module`, or `from module import name`. A relative module keeps its leading dots."""

    module: str
    name: str | None = None
    typing_only: bool = False


class Argument(Term):
    """The value of a parameter."""

    name: str
    annotation: Term | None
    first_of: Function | None = None
    """The nested function whose first parameter this is."""
    is_first: bool = False


class Attribute(Term):
    base: Term
    name: str


class Starred(Term):
    value: Term


class Call(Term):
    callee: Term
    args: tuple[Term, ...]
    keywords: tuple[tuple[str | None, Term], ...] = ()
    """A name of None stands for `**value`."""
    labels: tuple[str, ...] = ()
    """The last name in each positional argument as written, which hints at the parameter it is meant for."""


class Index(Term):
    base: Term
    key: Term


class Sliced(Term):
    base: Term
    bounds: tuple[Term, ...]
    """The start, the stop and the step."""


class Item(Term):
    """What iterating over `base` gives."""

    base: Term


class Entered(Term):
    """What `with base as x` gives."""

    base: Term


class Awaited(Term):
    base: Term


class TupleOf(Term):
    items: tuple[Term, ...]


class ListOf(Term):
    items: tuple[Term, ...]
    loop: tuple[Term, ...] = ()
    """For a comprehension: the `Item` of its loop, then its `if` tests. Several loops are one `OPAQUE`."""
    class_name: str = "builtins.list"
    """The dotted name of its class, since a set and a generator expression are read as lists too."""


class DictOf(Term):
    entries: tuple[tuple[Term | None, Term], ...]
    """A key of None stands for `**value`."""
    line: int = 0


class Without(Term):
    """A dict after a key was popped or deleted."""

    base: Term
    key: Term


class When(Term):
    """One of two values. With an `OPAQUE` condition it may be either."""

    condition: Term
    then: Term
    otherwise: Term


class Typed(Term):
    annotation: Term
    value: Term


class Narrowed(Term):
    """`base` where `isinstance(base, classes)` is known to be `holds`."""

    base: Term
    classes: Term
    holds: bool


class Operation(Term):
    operator: str
    """The name of the operator's class in `ast`, such as `Not`, `And`, `GtE` or `BitOr`."""
    operands: tuple[Term, ...]


class Resolves(Term):
    """The condition that the imports and attribute reads of a `try` block all succeed."""

    terms: list[Term]


class Defined(Term):
    definition: Function | ClassDef


def leaf(term: Term) -> str:
    """The last name of `a.b.c` or `a.b.c(...)`, as imported. Empty for other terms."""
    if type(term) is Attribute or type(term) is Global or type(term) is Argument:
        return term.name
    if isinstance(term, Call):
        return leaf(term.callee)
    if isinstance(term, Defined):
        return term.definition.name
    if isinstance(term, Imported):
        return term.name or term.module.rpartition(".")[2]
    return leaf(term.base) if isinstance(term, Narrowed) else ""


def text_of(term: Term | None) -> str | None:
    return term.value if isinstance(term, Literal) and isinstance(term.value, str) else None


def keyword_of(term: Term, name: str) -> Term | None:
    return next((value for key, value in term.keywords if key == name), None) if isinstance(term, Call) else None


def texts_passed(call: Call) -> list[str]:
    """The literal strings among a call's arguments."""
    terms = (*call.args, *[value for _, value in call.keywords]) if call.keywords else call.args
    return [term.value for term in terms if type(term) is Literal and type(term.value) is str]


def is_literal(term: Term | None, value: object) -> bool:
    return isinstance(term, Literal) and term.value == value


def alternatives(term: Term) -> list[Term]:
    """The terms that a variable may hold, whatever the conditions."""
    found, seen, stack = [], set(), [term]
    while stack:
        term = stack.pop()
        if term in seen:
            continue
        seen.add(term)
        if isinstance(term, When):
            stack += (term.otherwise, term.then)
        elif isinstance(term, Typed):
            stack.append(term.value)
        elif isinstance(term, Narrowed):
            stack.append(term.base)
        elif term is not UNBOUND:
            found.append(term)
    return found


def parts(term: Term) -> Iterator[Term]:
    """A term and those inside it."""
    seen, stack = {term}, [term]
    while stack:
        yield (term := stack.pop())
        inner = [each for each in children(term) if each not in seen]
        seen.update(inner)
        stack += inner


def children(term: Term) -> Iterator[Term]:
    """The terms directly inside a term."""
    return _terms_in(msgspec.structs.astuple(term))


def _terms_in(value: object) -> Iterator[Term]:
    if isinstance(value, Term):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _terms_in(item)
