"""`TypedDict`. Calling one makes a plain dict and checks nothing, so its fields matter only where they are read."""

from collections.abc import Mapping

from m2m.semantic.frameworks import reading
from m2m.semantic.frameworks.base import Constructor, Framework, Record, RecordField
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Class
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassDef


class TypedDicts(Framework):
    base_classes = class_factories = frozenset({"typing.TypedDict", "typing_extensions.TypedDict"})

    def derived_record(self, view: ViewProtocol, cls: Class, bases: Mapping[Class, Record]) -> Record | None:
        fields = {field.name: field for record in reversed(list(bases.values())) for field in record.fields}
        fields |= {
            each.name: RecordField(each.name, None, cls) for each in reading.declarations(cls) if each.annotation
        }
        return Record(family="dict", fields=tuple(fields.values()), constructor=Constructor.LIBRARY, is_dict=True)

    def made_class(self, view: ViewProtocol, scope: Scope, factory: str, call: t.Call) -> ClassDef | None:
        listed = reading.argument(call, 1, "fields")
        if not isinstance(listed, t.DictOf) or not all(t.text_of(key) for key, _ in listed.entries):
            return None
        members = {t.text_of(key) or "": t.Typed(value, t.UNBOUND) for key, value in listed.entries}
        return reading.class_definition(members, (t.Imported("typing", "TypedDict"),))
