"""Reading full names, options and field declarations, in the ways that several frameworks need."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import msgspec

from m2m.semantic.frameworks.base import Options
from m2m.semantic.inference.annotations import unquoted
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Class, Constant, External, Func, Member, Ref
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassDef

_MAX_STEPS = 8


class Declaration(msgspec.Struct, frozen=True):
    """`name: annotation = value` in a class body."""

    name: str
    annotation: t.Term | None
    value: Ref | None

    @property
    def qualifier(self) -> str:
        """The outermost name of the annotation, such as `ClassVar`."""
        annotation = unquoted(self.annotation or t.OPAQUE)
        return t.leaf(annotation.base if isinstance(annotation, t.Index) else annotation)


def declarations(cls: Class) -> Iterator[Declaration]:
    """What a class body annotates or assigns, in order."""
    for name, term in cls.definition.members.items():
        annotation, value = (term.annotation, term.value) if isinstance(term, t.Typed) else (None, term)
        yield Declaration(name, annotation, None if value is t.UNBOUND else Ref(cls.scope, value))


def class_attribute(cls: Class, name: str) -> Ref | None:
    """The value that a class body assigns to a name."""
    term = cls.definition.members.get(name, t.UNBOUND)
    term = term.value if isinstance(term, t.Typed) else term
    return None if term is t.UNBOUND else Ref(cls.scope, term)


def mangled(cls: Class, name: str) -> str:
    """A name as Python stores it: `__size` in the class `Box` is `_Box__size`."""
    return f"_{cls.name.lstrip('_')}{name}" if name.startswith("__") and not name.endswith("__") else name


def full_names(view: ViewProtocol, scope: Scope, term: t.Term) -> list[str]:
    """The names outside both projects that a name or a dotted path may stand for, through aliases and re-exports."""
    root = term
    while isinstance(root, t.Attribute):
        root = root.base
    if not isinstance(root, t.Global | t.Imported | t.When):
        return []
    names = [value.name for value in view.types.of(scope, term) if isinstance(value, External)]
    if isinstance(term, t.Global) and not names and term.name not in scope.module.outline.names:
        return [f"{star.module}.{term.name}" for star in scope.module.outline.stars]
    return names


def is_named(view: ViewProtocol, ref: Ref | None, names: Collection[str]) -> bool:
    """Whether an expression stands for one of these full names."""
    return ref is not None and any(name in names for name in full_names(view, ref.scope, ref.term))


def is_decorated(view: ViewProtocol, func: Func, names: Collection[str]) -> bool:
    """Whether a function has one of these decorators, with or without arguments."""
    callees = (each.callee if isinstance(each, t.Call) else each for each in func.function.decorators)
    return any(is_named(view, Ref(func.scope, callee), names) for callee in callees)


def assigned(view: ViewProtocol, ref: Ref) -> Ref:
    """The expression that was assigned to a global name. Any other expression is returned as it is."""
    for _ in range(_MAX_STEPS):
        if isinstance(ref.term, t.Typed):
            ref = Ref(ref.scope, ref.term.value)
        elif isinstance(found := view.types.binding(ref.scope, ref.term), Member):
            ref = Ref(found.scope, found.term)
        else:
            break
    return ref


def call_options(view: ViewProtocol, ref: Ref | None, callees: Collection[str], first: str = "") -> Options | None:
    """The keywords of a call to one of `callees`, with its first positional argument as `first`. None for all else."""
    ref = ref and assigned(view, ref)
    if not ref or not isinstance(ref.term, t.Call) or not is_named(view, Ref(ref.scope, ref.term.callee), callees):
        return None
    positional = {first: Ref(ref.scope, ref.term.args[0])} if first and ref.term.args else {}
    return positional | entries(view, ref)


def entries(view: ViewProtocol, ref: Ref | None, depth: int = 0) -> dict[str, Ref]:
    """The entries of a dict, or the keywords of a call, as far as the source shows them."""
    if ref is None or depth > _MAX_STEPS:
        return {}
    ref = assigned(view, ref)
    pairs: Iterable[tuple[str | None, t.Term]] = ()
    match ref.term:
        case t.Call(_, _, keywords):
            pairs = keywords
        case t.DictOf(items):
            pairs = ((None if key is None else t.text_of(key) or "", value) for key, value in items)
        case t.When(_, then, otherwise) | t.Operation("BitOr", (otherwise, then)):
            pairs = ((None, otherwise), (None, then))
    found: dict[str, Ref] = {}
    for key, value in pairs:
        found |= entries(view, Ref(ref.scope, value), depth + 1) if key is None else {key: Ref(ref.scope, value)}
    return found


def class_keywords(cls: Class) -> dict[str, Ref]:
    return {name: Ref(cls.scope, term) for name, term in cls.definition.keywords.items()}


def constant(view: ViewProtocol, ref: Ref | None) -> object:
    """The value of a literal, or of a name for one. None if there is no single such value."""
    match view.types.of(ref.scope, ref.term) if ref else ():
        case (Constant(value),):
            return value
    return None


def flag(view: ViewProtocol, options: Options, name: str, default: bool) -> bool:
    """A boolean option. One that the source does not settle counts as not given."""
    value = constant(view, options.get(name))
    return value if isinstance(value, bool) else default


def default_of(view: ViewProtocol, options: Options, no_default: Collection[str]) -> t.Term | None:
    """The default among a field's options. `no_default` names the library's markers for a required field."""
    default = options.get("default")
    if default and not _is_marker(view, default, no_default):
        return default.term
    factory = options.get("default_factory") or options.get("factory")
    given = factory and not _is_marker(view, factory, no_default) and not t.is_literal(factory.term, None)
    return factory.term if factory and given else None


def _is_marker(view: ViewProtocol, ref: Ref, names: Collection[str]) -> bool:
    """`is_named` for a default. The last name is compared first, to spare reading the modules behind other defaults."""
    last = f".{t.leaf(ref.term)}"
    return any(name.endswith(last) for name in names) and is_named(view, ref, names)


def listed_fields(view: ViewProtocol, scope: Scope, term: t.Term | None) -> dict[str, t.Term] | None:
    """The members for a list whose items are `name`, `(name, type)` or `(name, type, default)`. None if not literal."""
    listed = assigned(view, Ref(scope, term or t.OPAQUE))
    if listed.scope.module is not scope.module or not isinstance(listed.term, t.TupleOf | t.ListOf):
        return None
    members: dict[str, t.Term] = {}
    for item in listed.term.items:
        name, *rest = item.items if isinstance(item, t.TupleOf | t.ListOf) and item.items else (item,)
        if (text := t.text_of(name)) is None:
            return None
        members[text] = t.Typed(rest[0] if rest else t.OPAQUE, rest[1] if len(rest) > 1 else t.UNBOUND)
    return members


def argument(call: t.Call, position: int, name: str) -> t.Term | None:
    """An argument that may be passed by position or by keyword."""
    return call.args[position] if position < len(call.args) else t.keyword_of(call, name)


def listed_bases(call: t.Call) -> tuple[t.Term, ...]:
    """The classes in a call's `bases=`. They are unknown if it is not a literal."""
    bases = t.keyword_of(call, "bases") or t.TupleOf(())
    return bases.items if isinstance(bases, t.TupleOf | t.ListOf) else (t.OPAQUE,)


def class_definition(
    members: Mapping[str, t.Term],
    bases: tuple[t.Term, ...],
    keywords: Iterable[tuple[str | None, t.Term]] = (),
    decorators: tuple[t.Term, ...] = (),
) -> ClassDef:
    """The answer of `made_class`. Its name and lines are filled in from the place of the call."""
    return ClassDef("", 1, 1, bases, {key: value for key, value in keywords if key}, decorators, None, dict(members))
