"""msgspec's `Struct`."""

from collections.abc import Mapping

from m2m.semantic.frameworks import reading
from m2m.semantic.frameworks.base import Constructor, Framework, Record, RecordField
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Class
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassDef, Parameter, Passing

_FAMILY = "msgspec"


class Msgspec(Framework):
    base_classes = frozenset({"msgspec.Struct"})
    class_factories = frozenset({"msgspec.defstruct"})

    def derived_record(self, view: ViewProtocol, cls: Class, bases: Mapping[Class, Record]) -> Record | None:
        parents = [record for record in bases.values() if record.family == _FAMILY]
        fields = {field.name: field for record in reversed(parents) for field in record.fields}
        options = reading.class_keywords(cls)
        passing = Passing.KEYWORD if reading.flag(view, options, "kw_only", False) else Passing.EITHER
        for each in reading.declarations(cls):
            if each.annotation and each.qualifier != "ClassVar":
                field = reading.call_options(view, each.value, ("msgspec.field",))
                given = field if field is not None else {"default": each.value} if each.value else {}
                default, name = reading.default_of(view, given, ("msgspec.NODEFAULT",)), reading.mangled(cls, each.name)
                fields[name] = RecordField(name, Parameter(name, passing, each.annotation, default), cls)
        return Record(
            family=_FAMILY,
            fields=tuple(fields.values()),
            constructor=Constructor.LIBRARY,
            frozen=reading.flag(view, options, "frozen", any(record.frozen for record in parents[:1])),
            by_position=reading.flag(view, options, "array_like", any(record.by_position for record in parents[:1])),
        )

    def made_class(self, view: ViewProtocol, scope: Scope, factory: str, call: t.Call) -> ClassDef | None:
        members = reading.listed_fields(view, scope, reading.argument(call, 1, "fields"))
        bases = (*reading.listed_bases(call), t.Imported("msgspec", "Struct"))
        return None if members is None else reading.class_definition(members, bases, call.keywords)
