"""`typing.NamedTuple` and `collections.namedtuple`."""

from collections.abc import Mapping

from m2m.semantic.frameworks import reading
from m2m.semantic.frameworks.base import Constructor, Framework, Record, RecordField
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Class, Ref
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassDef, Parameter, Passing, StoreSite

_BASES = frozenset({"typing.NamedTuple", "typing_extensions.NamedTuple"})


class NamedTuples(Framework):
    base_classes = plain_bases = _BASES
    class_factories = _BASES | {"collections.namedtuple"}

    def derived_record(self, view: ViewProtocol, cls: Class, bases: Mapping[Class, Record]) -> Record | None:
        if not any(reading.is_named(view, Ref(cls.scope, base), _BASES) for base in cls.definition.bases):
            return None  # A subclass of a named tuple adds no fields.
        declared = [each for each in reading.declarations(cls) if each.annotation]
        defaults = [each.value.term if each.value else None for each in declared]
        if later := _defaults_set_later(view, cls):
            defaults = _aligned(later, len(declared))
        fields = tuple(
            RecordField(each.name, Parameter(each.name, Passing.EITHER, each.annotation, default), cls)
            for each, default in zip(declared, defaults, strict=True)
        )
        return Record(family="tuple", fields=fields, constructor=Constructor.NEW, by_position=True, is_tuple=True)

    def made_class(self, view: ViewProtocol, scope: Scope, factory: str, call: t.Call) -> ClassDef | None:
        listed = reading.argument(call, 1, "field_names")
        if isinstance(text := reading.constant(view, Ref(scope, listed or t.OPAQUE)), str):
            listed = t.ListOf(tuple(map(t.Literal, text.replace(",", " ").split())))
        members = reading.listed_fields(view, scope, listed)
        if members is None or t.keyword_of(call, "rename"):
            return None
        defaults = _aligned(t.keyword_of(call, "defaults") or t.TupleOf(()), len(members))
        for (name, term), default in zip(members.items(), defaults, strict=True):
            if default and isinstance(term, t.Typed):
                members[name] = t.Typed(term.annotation, default)
        return reading.class_definition(members, (t.Imported("typing", "NamedTuple"),))


def _defaults_set_later(view: ViewProtocol, cls: Class) -> t.Term | None:
    """The value in `Class.__new__.__defaults__ = ...`, at the top of the class's module."""
    for site in reversed(cls.module.outline.sites):
        match site:
            case StoreSite(base=t.Attribute(owner, "__new__"), name="__defaults__"):
                if cls in view.types.of(cls.module.scope, owner):
                    return site.value
    return None


def _aligned(defaults: t.Term, count: int) -> list[t.Term | None]:
    """The default of each field, from those of the last ones. If they are not listed, any field may have one."""
    if t.is_literal(defaults, None):
        return [None] * count
    if not isinstance(defaults, t.TupleOf | t.ListOf) or any(isinstance(item, t.Starred) for item in defaults.items):
        return [t.OPAQUE] * count
    padded: list[t.Term | None] = [*[None] * count, *defaults.items]
    return padded[len(padded) - count :]
