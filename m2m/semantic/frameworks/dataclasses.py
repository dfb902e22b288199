"""The standard library's dataclasses, and decorators that declare with `dataclass_transform` that they act alike."""

from collections.abc import Callable, Mapping

from m2m.semantic.frameworks import reading
from m2m.semantic.frameworks.base import ClassDecorator, Constructor, Framework, Options, Record, RecordField
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Class, Ref
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassDef, Parameter, Passing

FAMILY = "dataclass"
TRANSFORMS = frozenset({"typing.dataclass_transform", "typing_extensions.dataclass_transform"})
NO_DEFAULT = frozenset({"dataclasses.MISSING"})

FieldReader = Callable[[reading.Declaration], Options]
"""Gives the options of a field, such as `default`, `init` and `kw_only`."""


class Dataclasses(Framework):
    class_decorators = TRANSFORMS | {"dataclasses.dataclass"}
    class_factories = frozenset({"dataclasses.make_dataclass"})

    def decorated_record(
        self, view: ViewProtocol, cls: Class, decorator: ClassDecorator, bases: Mapping[Class, Record]
    ) -> Record | None:
        # A transform's options are those of `dataclass`, with `kw_only_default` where `kw_only` is not given.
        options = {name.removesuffix("_default"): ref for name, ref in decorator.options.items()} | {
            **decorator.options
        }
        specifiers = decorator.options.get("field_specifiers")
        fields = collect_fields(view, cls, options, bases, lambda each: field_options(view, each, specifiers))
        return Record(
            family=FAMILY,
            fields=fields,
            constructor=Constructor.UNLESS_WRITTEN if reading.flag(view, options, "init", True) else Constructor.NONE,
            frozen=reading.flag(view, options, "frozen", False),
        )

    def made_class(self, view: ViewProtocol, scope: Scope, factory: str, call: t.Call) -> ClassDef | None:
        members = reading.listed_fields(view, scope, reading.argument(call, 1, "fields"))
        if members is None or t.keyword_of(call, "namespace"):
            return None
        decorator = t.Call(t.Imported("dataclasses", "dataclass"), (), call.keywords)
        return reading.class_definition(members, reading.listed_bases(call), decorators=(decorator,))


def collect_fields(
    view: ViewProtocol, cls: Class, options: Options, bases: Mapping[Class, Record], read: FieldReader
) -> tuple[RecordField, ...]:
    """The fields of a dataclass. One that is declared again keeps its place."""
    parents = [record for record in bases.values() if record.family == FAMILY]
    fields = {field.name: field for record in reversed(parents) for field in record.fields}
    keyword_only = reading.flag(view, options, "kw_only", False)
    for each in (each for each in reading.declarations(cls) if each.annotation):
        if each.qualifier == "KW_ONLY":
            keyword_only = True
            continue
        value = each.value or _inherited_value(view, cls, each.name, bases, read)
        field, name = read(reading.Declaration(each.name, each.annotation, value)), reading.mangled(cls, each.name)
        passing = Passing.KEYWORD if reading.flag(view, field, "kw_only", keyword_only) else Passing.EITHER
        parameter = Parameter(name, passing, each.annotation, reading.default_of(view, field, NO_DEFAULT))
        taken = each.qualifier != "ClassVar" and reading.flag(view, field, "init", True)
        fields[name] = RecordField(name, parameter if taken else None, cls)
    return tuple(fields.values())


def field_options(view: ViewProtocol, declared: reading.Declaration, specifiers: Ref | None = None) -> Options:
    """The arguments of `field(...)`. A plain value is a default."""
    value = declared.value
    if value is None:
        return {}
    if specifiers and isinstance(value.term, t.Call) and isinstance(specifiers.term, t.TupleOf):
        listed = {each for item in specifiers.term.items for each in view.types.of(specifiers.scope, item)}
        if not listed.isdisjoint(view.types.of(value.scope, value.term.callee)):
            first = {"default": Ref(value.scope, value.term.args[0])} if value.term.args else {}
            return first | reading.entries(view, value)
    options = reading.call_options(view, value, ("dataclasses.field",))
    return {"default": value} if options is None else options


def _inherited_value(
    view: ViewProtocol, cls: Class, name: str, bases: Mapping[Class, Record], read: FieldReader
) -> Ref | None:
    """The class attribute that a bare annotation takes as its default. A base's factory leaves none."""
    for base in view.classes.mro(cls).after(cls):
        value = reading.class_attribute(base, name)
        if value and base in bases:
            value = read(reading.Declaration(name, None, value)).get("default")
        if value:
            return None if _has_slots(view, base) else value
    return None


def _has_slots(view: ViewProtocol, cls: Class) -> bool:
    """Slots take the place of the class attributes that would hold the defaults."""
    decorators = (reading.entries(view, Ref(cls.scope, each)) for each in cls.definition.decorators)
    return any(reading.flag(view, options, "slots", False) for options in decorators)
