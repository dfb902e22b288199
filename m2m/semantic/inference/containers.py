"""Values that hold other values: tuples, lists, dicts, awaitables and context managers."""

from __future__ import annotations

from m2m.semantic.inference import standard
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
        case t.TupleOf(items):
            return (v.Many(Ref(scope, items[0]), standard.TUPLE),)
        case t.ListOf(items, loop, class_name):
            is_fixed = class_name == standard.LIST and not loop and t.Starred not in map(type, items)
            return (v.Many(_common(view, scope, items), class_name, len(items) * is_fixed),)
        case t.DictOf(entries):
            return _dict(view, scope, entries)
        case t.Without(base):
            return of(scope, base)
        case t.Sliced(base):
            return union([_slice(view, value) for value in of(scope, base)]) or ANYTHING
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


def call_method(view: ViewProtocol, method: v.Method, scope: Scope, args: tuple[t.Term, ...]) -> Values:
    """The result of a method of a list or a dict, such as `pop` or `items`."""
    container = method.container
    if method.name == "copy":
        return (container,)
    if isinstance(container, v.Many):
        return view.types.force(container.item) or ANYTHING if method.name in ("pop", "popleft") else ANYTHING
    if method.name in ("get", "pop", "setdefault"):
        found = _looked_up(view, container, args[0] if args else t.OPAQUE) or ANYTHING
        default = view.types.of(scope, args[1]) if len(args) > 1 else ()
        return union([found, default]) if any(isinstance(each, v.Class | v.Func) for each in default) else found
    items = {"keys": container.key, "values": container.value, "items": (v.Tuple((container.key, container.value)),)}
    return (v.Many(items[method.name], f"builtins.dict_{method.name}"),) if method.name in items else ANYTHING


def _dict(view: ViewProtocol, scope: Scope, entries: tuple[tuple[t.Term | None, t.Term], ...]) -> Values:
    if not entries:
        return (v.Mapping((), (), standard.DICT),)
    key, value = entries[0]
    listed = tuple((k.value, Ref(scope, each)) for k, each in entries if isinstance(k, t.Literal))
    if key is None:
        # `x[k] = v` on a local is recorded as a dict, whatever `x` is, and leaves its type alone.
        return tuple(_extended(view, scope, base, entries[1:], listed) for base in view.types.of(scope, value))
    values = tuple(each for _, each in entries)
    # A dict with string keys is often a record, whose values have nothing in common.
    is_record = len(entries) > 1 and t.text_of(key) and not _are_definitions(view, scope, values)
    return (v.Mapping(ANYTHING, ANYTHING if is_record else _common(view, scope, values), standard.DICT, listed),)


def _extended(
    view: ViewProtocol,
    scope: Scope,
    base: v.Value,
    added: tuple[tuple[t.Term | None, t.Term], ...],
    listed: tuple[tuple[object, Ref], ...],
) -> v.Value:
    """A dict after more entries were put in. Only classes and functions add to what an unknown key may give."""
    if not isinstance(base, v.Mapping) or (isinstance(base.value, Ref) and base.value.is_annotation):
        return base
    terms, value = tuple(term for _, term in added), base.value
    if terms and _are_definitions(view, scope, terms):
        value = union([view.types.force(value), *(view.types.of(scope, term) for term in terms)])
    # An entry whose key is not known may have replaced any other.
    return v.Mapping(base.key, value, base.class_name, base.entries * (len(listed) == len(added)) + listed)


def _are_definitions(view: ViewProtocol, scope: Scope, terms: tuple[t.Term, ...]) -> bool:
    """Whether the terms name classes or functions, as the values of a registry do."""
    if not all(isinstance(term, t.Global | t.Imported | t.Defined | t.Attribute) for term in terms):
        return False
    return any(isinstance(value, v.Class | v.Func) for value in view.types.of(scope, terms[0]))


def _common(view: ViewProtocol, scope: Scope, terms: tuple[t.Term, ...]) -> v.Later:
    """What any item may be: each of a registry's, and otherwise the first."""
    if len(terms) > 1 and _are_definitions(view, scope, terms):
        return union([view.types.of(scope, term) for term in terms])
    return Ref(scope, terms[0]) if terms else ()


def _looked_up(view: ViewProtocol, mapping: v.Mapping, key: t.Term) -> Values:
    entries = reversed(mapping.entries) if isinstance(key, t.Literal) else ()
    listed = next((ref for name, ref in entries if t.is_literal(key, name)), None)
    return standard.widened(view.types.force(listed)) if listed else view.types.force(mapping.value)


def _slice(view: ViewProtocol, value: v.Value) -> Values:
    if isinstance(value, v.Many):
        return (v.Many(value.item, value.class_name),)
    if (name := standard.type_name(value)) in (standard.STR, standard.BYTES):
        return (standard.instance(name),)
    return (v.OUTSIDE,) if view.types.is_closed(value) else ()


def _index(view: ViewProtocol, value: v.Value, scope: Scope, key: t.Term) -> Values:
    match value:
        case v.Tuple(items) if isinstance(key, t.Literal) and isinstance(key.value, int):
            return view.types.force(items[key.value]) if -len(items) <= key.value < len(items) else ANYTHING
        case v.Many(item):
            return view.types.force(item)
        case v.Mapping():
            return _looked_up(view, value, key)
        case v.Subclasses():
            return ()
        case v.Func():
            return view.types.launched(value)
        case v.Class():
            return ANYTHING if "Enum" in "".join(view.classes.mro(value).externals) else (value,)
        case v.External("sys.modules"):
            return view.types.module_named(scope, key)
        case v.Instance(cls) if method := view.classes.method(cls, "__getitem__"):
            return view.types.returned(v.Func(method.scope, method.function, cls))
    return () if value == v.NOTHING else (v.OUTSIDE,) if view.types.is_closed(value) else ANYTHING


def _entered(view: ViewProtocol, value: v.Value, scope: Scope) -> Values:
    if isinstance(value, v.Manager):
        return view.types.force(value.entered)
    if isinstance(value, v.Instance) and (enter := view.classes.method(value.cls, "__enter__")):
        return view.types.returned(v.Func(enter.scope, enter.function, value.cls))
    return ANYTHING
