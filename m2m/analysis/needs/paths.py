"""Where a value sits inside nested containers, so that a store can be tied to the reads that get it back."""

from collections.abc import Callable, Iterator
from enum import Enum, auto

from m2m.semantic.syntax import terms as t

_LOOK_UPS = frozenset({"get", "pop", "setdefault"})
_SAME_ITEMS = frozenset({"list", "tuple", "sorted", "reversed", "set", "iter"})
_MAX_DEPTH = 6


class ContainerStep(Enum):
    """A step into a container that no literal names."""

    ITEM = auto()
    """An element of a list or a set."""
    KEY = auto()
    """The value under a key that is computed."""


Path = tuple[object, ...]
"""The steps from a container down to a value. Each is a `ContainerStep`, or a literal key or position."""


def origins(term: t.Term, path: Path = ()) -> Iterator[tuple[t.Term, Path]]:
    """Each term that `term` may be, or be taken out of, with the path down from it."""
    options = term.operands if isinstance(term, t.Operation) and term.operator == "Or" else (term,)
    for option in (each for operand in options for each in t.alternatives(operand)):
        yield option, path
        if len(path) < _MAX_DEPTH and (outer := _container_of(option)):
            yield from origins(outer[0], (*outer[1], *path))


def _container_of(term: t.Term) -> tuple[t.Term, Path] | None:
    match term:
        case t.Index(t.Item(t.Call(t.Attribute(base, "items"))), t.Literal(1)):
            return base, (ContainerStep.KEY,)
        case t.Index(t.Item(t.Call(t.Global("enumerate"), (base, *_))), t.Literal(1)):
            return base, (ContainerStep.ITEM,)
        case t.Item(t.Call(t.Attribute(base, "values"))):
            return base, (ContainerStep.KEY,)
        case t.Item(base):
            return base, (ContainerStep.ITEM,)
        case t.Index(base, key):
            return base, (_step(key),)
        case t.Call(t.Attribute(base, name), (key, *_)) if name in _LOOK_UPS:
            return base, (_step(key),)
        case t.Call(t.Global(name), (base, *_)) if name in _SAME_ITEMS:
            return base, ()
        case t.Call(t.Attribute(base, "copy"), ()) | t.Sliced(base):
            return base, ()
    return None


def _step(key: t.Term) -> object:
    return key.value if isinstance(key, t.Literal) else ContainerStep.KEY


def positions_in(term: t.Term, holds: Callable[[t.Term], bool]) -> Iterator[Path]:
    """The paths to a value in a term that is that value, or a tuple or list written around it."""
    if holds(term):
        yield ()
    elif isinstance(term, t.TupleOf):
        yield from ((position,) for position, item in enumerate(term.items) if holds(item))
    elif isinstance(term, t.ListOf) and any(map(holds, term.items)):
        yield (ContainerStep.ITEM,)


def leads_to(stored: Path, read: Path) -> bool:
    """Whether a read along one path may get what was stored along the other."""
    return len(stored) == len(read) and all(map(_may_get, stored, read))


def _may_get(stored: object, read: object) -> bool:
    if stored is ContainerStep.ITEM:
        return isinstance(read, ContainerStep | int)
    # A read by a literal key is after one particular entry, and a computed key does not show that it is this one.
    return stored == read or (isinstance(stored, str) and read is ContainerStep.KEY)
