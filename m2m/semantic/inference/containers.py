"""Values that hold other values: tuples, lists, dicts, awaitables and context managers."""

from __future__ import annotations

from m2m.semantic.inference import values as v
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import ANYTHING, Ref, Values, union
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t

TERMS = (t.TupleOf, t.ListOf, t.DictOf, t.Without, t.Sliced, t.Index, t.Item, t.Awaited, t.Entered)


def evaluate(view: ViewProtocol, scope: Scope, term: t.Term) -> Values:
    """The values of a term that builds, indexes, iterates, awaits or enters a container."""
    of = view.types.of
    match term:
        case t.TupleOf(items) if not any(isinstance(item, t.Starred) for item in items):
            return (v.Tuple(tuple(Ref(scope, item) for item in items)),)
        case t.TupleOf(items) | t.ListOf(items):
            return (v.Many(Ref(scope, items[0]) if items else ()),)
        case t.DictOf(entries):
            return _dict(view, scope, entries)
        case t.Without(base):
            return of(scope, base)
        case t.Sliced(base):
            return tuple(value for value in of(scope, base) if isinstance(value, v.Many)) or ANYTHING
        case t.Index(base, key):
            return union([_index(view, value, scope, key) for value in of(scope, base)]) or ANYTHING
        case t.Item(base):
            return items_of(view, of(scope, base))
        case t.Awaited(base):
            return union(
                [view.types.force(a.result) if isinstance(a, v.Awaitable) else ANYTHING for a in of(scope, base)]
            )
        case t.Entered(base):
            return union([_entered(view, value, scope) for value in of(scope, base)])
    return ANYTHING


def items_of(view: ViewProtocol, containers: Values) -> Values:
    """What iterating over them gives."""
    found: list[v.Later] = []
    for value in containers:
        if isinstance(value, v.Tuple):
            found += value.items
        elif value != v.NOTHING:
            found.append(value.item if isinstance(value, v.Many) else getattr(value, "key", ANYTHING))
    return union(map(view.types.force, found)) or ANYTHING


def classes_in(view: ViewProtocol, scope: Scope, term: t.Term) -> Values:
    """The classes in the second argument of `isinstance`."""
    if isinstance(term, t.Operation) and term.operator == "BitOr":
        return union(classes_in(view, scope, operand) for operand in term.operands)
    values = view.types.of(scope, term)
    return union(items_of(view, (value,)) if isinstance(value, v.Tuple) else (value,) for value in values)


def call_method(view: ViewProtocol, method: v.Method) -> Values:
    """The result of a method of a list or a dict, such as `pop` or `items`."""
    container = method.container
    if method.name == "copy":
        return (container,)
    if isinstance(container, v.Many):
        return view.types.force(container.item) or ANYTHING if method.name in ("pop", "popleft") else ANYTHING
    if method.name in ("get", "pop", "setdefault"):
        return view.types.force(container.value) or ANYTHING
    items = {"keys": container.key, "values": container.value, "items": (v.Tuple((container.key, container.value)),)}
    return (v.Many(items[method.name]),) if method.name in items else ANYTHING


def _dict(view: ViewProtocol, scope: Scope, entries: tuple[tuple[t.Term | None, t.Term], ...]) -> Values:
    if not entries:
        return (v.Mapping((), ()),)
    key, value = entries[0]
    if key is None:
        # `x[k] = v` on a local is recorded as a dict, whatever `x` is, and leaves its type alone.
        return view.types.of(scope, value)
    # A dict with string keys is often a record, whose values have nothing in common.
    return (v.Mapping(ANYTHING, ANYTHING if len(entries) > 1 and t.text_of(key) else Ref(scope, value)),)


def _index(view: ViewProtocol, value: v.Value, scope: Scope, key: t.Term) -> Values:
    match value:
        case v.Tuple(items) if isinstance(key, t.Literal) and isinstance(key.value, int):
            return view.types.force(items[key.value]) if -len(items) <= key.value < len(items) else ANYTHING
        case v.Many(item) | v.Mapping(_, item):
            return view.types.force(item)
        case v.Func():
            return view.types.launched(value)
        case v.Class():
            return ANYTHING if "Enum" in "".join(view.classes.mro(value).externals) else (value,)
        case v.External("sys.modules"):
            return view.types.module_named(scope, key)
        case v.Instance(cls) if method := view.classes.method(cls, "__getitem__"):
            return view.types.returned(v.Func(method.scope, method.function, cls))
    return () if value == v.NOTHING else ANYTHING


def _entered(view: ViewProtocol, value: v.Value, scope: Scope) -> Values:
    if isinstance(value, v.Manager):
        return view.types.force(value.entered)
    if isinstance(value, v.Instance) and (enter := view.classes.method(value.cls, "__enter__")):
        return view.types.returned(v.Func(enter.scope, enter.function, value.cls))
    return ANYTHING
