"""The upstream definition from which a downstream value gets a type that changed."""

from collections.abc import Iterator

import msgspec

from m2m.analysis.case import Case
from m2m.semantic.inference import values as v
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.passed import passed_arguments
from m2m.semantic.inference.standard import type_name
from m2m.semantic.inference.values import Func, Member, Ref
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Function, ReturnSite

_MAX_STEPS = 200
_NESTING = 3
_UNKNOWN = "?"


def described(view: View, values: v.Values, depth: int = _NESTING) -> str:
    """The type of the values as an annotation would give it, with `?` for what is not known."""
    names = {_described(view, value, depth): None for value in values if value != v.NOTHING}
    return " | ".join(names) or _UNKNOWN


def is_described(description: str) -> bool:
    return description != _UNKNOWN


def _described(view: View, value: v.Value, depth: int) -> str:
    if isinstance(value, v.Instance):
        return value.cls.name
    inner: tuple[v.Later, ...] = ()
    match value:
        case v.Tuple(items):
            inner = items
        case v.Mapping(key, item):
            inner = (key, item)
        case v.Many(item) | v.Manager(item) | v.Awaitable(item):
            inner = (item,)
    name = type_name(value).rpartition(".")[2] or _OTHERS.get(type(value), _UNKNOWN)
    parts = [described(view, view.types.force(each), depth - 1) for each in inner] if depth else []
    return f"{name}[{', '.join(parts)}]" if any(map(is_described, parts)) else name


_OTHERS: dict[type, str] = {v.Manager: "ContextManager", v.Awaitable: "Awaitable", v.Many: "Iterable"}


class RetypedSymbol(msgspec.Struct, frozen=True):
    """An upstream attribute or function whose type differs between the ends."""

    symbol: str
    title: str
    old: str
    new: str
    functions: tuple[Func, Func] | None = None
    """The function or property at each end, where the type is that of a result."""
    is_parameter: bool = False
    """Whether it is a parameter of the method that the downstream overrides."""


def origin_of(case: Case, term: t.Term) -> RetypedSymbol | None:
    """Follow a term back, along the parts whose types differ, to the upstream."""
    stack = [Ref(case.scope, term)]
    seen: set[Ref] = set()
    while stack and len(seen) < _MAX_STEPS:
        ref = stack.pop()
        if ref not in seen and _differs(case, ref):
            seen.add(ref)
            sources = [each for each in _sources(case, ref) if each != ref]
            owner = _owner(ref.term)
            # What is read on a value changes with the value's own class, which is then the cause.
            if not (owner and _differs(case, Ref(ref.scope, owner))) and (found := _in_upstream(case, ref)):
                return found
            stack += reversed(sources)
    return None


def _types(case: Case, ref: Ref) -> tuple[str, str]:
    return described(case.old, case.old.types.force(ref)), described(case.new, case.new.types.force(ref))


def _differs(case: Case, ref: Ref) -> bool:
    old, new = _types(case, ref)
    return old != new


def _owner(term: t.Term) -> t.Term | None:
    read = term.callee if isinstance(term, t.Call) else term
    return read.base if isinstance(read, t.Attribute) else None


def _in_upstream(case: Case, ref: Ref) -> RetypedSymbol | None:
    before, after = (_definition(view, ref) for view in (case.old, case.new))
    if not (before and after and before.module.upstream and after.module.upstream):
        return None
    if isinstance(before, Member) and isinstance(after, Member) and _is_made_outside_alike(case, before, after):
        return None
    title, is_parameter = before.symbol.removeprefix(f"{before.module.name}."), isinstance(ref.term, t.Argument)
    functions = (before, after) if isinstance(before, Func) and isinstance(after, Func) and not is_parameter else None
    return RetypedSymbol(before.symbol, title, *_types(case, ref), functions, is_parameter)


def _is_made_outside_alike(case: Case, before: Member, after: Member) -> bool:
    """Whether both ends get the value from the same outside callable, as for a proxy that only gained an annotation."""
    match t.alternatives(before.term), t.alternatives(after.term):
        case [t.Call(old)], [t.Call(new)] if not isinstance(before.term, t.Typed):
            makers = case.old.types.of(before.scope, old)
            return v.External in map(type, makers) and makers == case.new.types.of(after.scope, new)
    return False


def _definition(view: View, ref: Ref) -> Func | Member | None:
    """The function whose result a term is, or the name that it reads."""
    scope, term = ref.scope, ref.term
    if isinstance(term, t.Call):
        callees = view.types.of(scope, term.callee)
        called = (view.classes.call_of(x.cls) if isinstance(x, v.Instance) else x for x in callees)
        return next((each for each in called if isinstance(each, Func)), None)
    if isinstance(term, t.Argument) and not term.annotation and scope.function and scope.function.owner:
        cls = v.Class(scope.module.scope, scope.function.owner)
        return view.classes.method(cls, scope.function.name, cls)
    found = [view.types.binding(scope, term)]
    if isinstance(term, t.Attribute):
        found += (view.types.lookup(owner, term.name) for owner in view.types.of(scope, term.base))
    elif isinstance(term, t.Index):
        classes = filter(None, map(class_of, view.types.of(scope, term.base)))
        found += (view.classes.lookup(cls, "__getitem__", None) for cls in classes)
    member = next((view.names.origin(each) for each in found if isinstance(each, Member)), None)
    return Func(member.scope, member.definition) if member and isinstance(member.definition, Function) else member


def _sources(case: Case, ref: Ref) -> Iterator[Ref]:
    """The terms that a term's value is made from."""
    scope, term = ref.scope, ref.term
    if owner := _owner(term):
        yield Ref(scope, owner)
    yield from (Ref(scope, part) for part in t.children(term))
    definition = _definition(case.old, ref)
    if isinstance(definition, Member) and not definition.module.upstream:
        members = case.old.classes.members(definition.owner, definition.name) if definition.owner else [definition]
        yield from (Ref(member.scope, member.term) for member in members)
    elif isinstance(definition, Func) and not definition.module.upstream:
        yield from (Ref(definition.inner, site.term) for site in definition.sites if isinstance(site, ReturnSite))
    if isinstance(term, t.Argument) and (function := term.first_of or scope.function) and not scope.module.upstream:
        func = Func(scope if term.first_of else scope.module.scope, function)
        yield from (argument for argument, _ in passed_arguments(case.old, func, term.name))
