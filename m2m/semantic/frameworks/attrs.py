"""attrs, in its classic form (`attr.s`) and its modern one (`attrs.define`), whose defaults differ."""

from collections.abc import Iterator, Mapping

import msgspec

from m2m.semantic.frameworks import reading
from m2m.semantic.frameworks.base import ClassDecorator, Constructor, Framework, Options, Record, RecordField
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Class
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Parameter, Passing

_FAMILY = "attrs"
_CLASSIC = frozenset({"attr.s", "attr.attrs", "attr.attributes", "attr.dataclass"})
_MODERN = frozenset(f"{package}.{name}" for package in ("attr", "attrs") for name in ("define", "mutable", "frozen"))
_FIELDS = frozenset({"attr.ib", "attr.attrib", "attr.attr", "attr.field", "attrs.field"})
_NO_DEFAULT = frozenset({"attr.NOTHING", "attrs.NOTHING"})


class Attrs(Framework):
    class_decorators = _CLASSIC | _MODERN

    def decorated_record(
        self, view: ViewProtocol, cls: Class, decorator: ClassDecorator, bases: Mapping[Class, Record]
    ) -> Record | None:
        options, modern = decorator.options, decorator.name in _MODERN
        if "these" in options or "field_transformer" in options:
            return None
        parents = {base: record for base, record in bases.items() if record.family == _FAMILY}
        own = {field.name: field for field in _own_fields(view, cls, decorator)}
        inherited = _inherited(parents, by_mro=reading.flag(view, options, "collect_by_mro", modern))
        fields = [*(field for field in inherited if field.name not in own), *own.values()]
        if reading.flag(view, options, "kw_only", False) and reading.flag(view, options, "force_kw_only", not modern):
            fields = [_keyword_only(field) for field in fields]
        frozen = reading.flag(view, options, "frozen", decorator.name.endswith(".frozen"))
        return Record(
            family=_FAMILY,
            fields=tuple(fields),
            constructor=_constructor(view, options, modern),
            frozen=frozen or any(record.frozen for record in parents.values()),
        )


def _constructor(view: ViewProtocol, options: Options, modern: bool) -> Constructor:
    init = reading.constant(view, options.get("init"))
    if init is None and reading.flag(view, options, "auto_detect", modern):
        return Constructor.UNLESS_WRITTEN
    return Constructor.NONE if init is False else Constructor.ALWAYS


def _own_fields(view: ViewProtocol, cls: Class, decorator: ClassDecorator) -> Iterator[RecordField]:
    declared = [
        (each, reading.call_options(view, each.value, _FIELDS, "default")) for each in reading.declarations(cls)
    ]
    # `define` goes by annotations unless a `field()` lacks one.
    guess = decorator.name in _MODERN and all(each.annotation for each, field in declared if field is not None)
    by_annotation = reading.flag(view, decorator.options, "auto_attribs", guess or decorator.name == "attr.dataclass")
    keyword_only = reading.flag(view, decorator.options, "kw_only", False)
    for each, field in declared:
        if (each.annotation and each.qualifier != "ClassVar") if by_annotation else field is not None:
            options = field if field is not None else {"default": each.value} if each.value else {}
            name, alias = reading.mangled(cls, each.name), reading.constant(view, options.get("alias"))
            parameter = Parameter(
                alias if isinstance(alias, str) else name.lstrip("_"),
                Passing.KEYWORD if reading.flag(view, options, "kw_only", keyword_only) else Passing.EITHER,
                each.annotation,
                reading.default_of(view, options, _NO_DEFAULT) or _default_method(cls, each.name),
            )
            yield RecordField(name, parameter if reading.flag(view, options, "init", True) else None, cls)


def _default_method(cls: Class, name: str) -> t.Term | None:
    """The decorator of a method under `@name.default`."""
    decorators = (each for method in cls.definition.methods for each in method.decorators)
    defaults = (each for each in decorators if isinstance(each, t.Attribute) and each.name == "default")
    return next((each for each in defaults if each.base is cls.definition.members[name]), None)


def _inherited(parents: Mapping[Class, Record], by_mro: bool) -> list[RecordField]:
    """The fields of the bases. One that is declared again moves to the end."""
    fields: dict[str, RecordField] = {}
    if not by_mro:
        for field in (field for record in parents.values() for field in record.fields):
            fields.setdefault(field.name, field)
        return list(fields.values())
    for base, record in reversed(list(parents.items())):
        for field in (field for field in record.fields if field.owner == base):
            fields.pop(field.name, None)
            fields[field.name] = field
    return list(fields.values())


def _keyword_only(field: RecordField) -> RecordField:
    parameter = field.parameter and msgspec.structs.replace(field.parameter, passing=Passing.KEYWORD)
    return RecordField(field.name, parameter, field.owner)
