"""pydantic's models, settings and dataclasses. The rules are those of version 2, unless `pydantic.v1` is imported."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain

import msgspec

from m2m.semantic.frameworks import dataclasses, reading
from m2m.semantic.frameworks.base import (
    CallRules,
    ClassDecorator,
    Constructor,
    Excuse,
    Extra,
    Framework,
    Options,
    Record,
    RecordField,
)
from m2m.semantic.inference.annotations import unquoted
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Class, Func, Ref
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Parameter, Passing, ReturnSite


def _names(module: str, *names: str) -> frozenset[str]:
    """The full names of what a module of pydantic defines, and the package exports."""
    homes = ("pydantic", f"pydantic.{module}", "pydantic.v1", f"pydantic.v1.{module}")
    return frozenset(f"{home}.{name}" for home in homes for name in names)


_SETTINGS = _names("env_settings", "BaseSettings") | {"pydantic_settings.BaseSettings"}
_FIELDS = _names("fields", "Field")
_VALIDATORS = _names("functional_validators", "model_validator") | _names("class_validators", "root_validator")
_NO_DEFAULT = dataclasses.NO_DEFAULT | {"pydantic_core.PydanticUndefined", "builtins.Ellipsis"}
_BY_NAME = ("populate_by_name", "validate_by_name", "allow_population_by_field_name")


def _to_pascal(name: str) -> str:
    return re.sub(r"(?<=[0-9A-Za-z])_(?=[0-9A-Z])", "", name.title())


def _to_camel(name: str) -> str:
    if re.fullmatch(r"[a-z]+[A-Za-z0-9]*", name) and not re.search(r"\d[a-z]", name):
        return name
    return re.sub(r"^_*[A-Z]", lambda start: start[0].lower(), _to_pascal(name))


_GENERATORS: dict[str, Callable[[str], str]] = {
    "pydantic.alias_generators.to_pascal": _to_pascal,
    "pydantic.alias_generators.to_camel": _to_camel,
    "builtins.str.upper": str.upper,
    "builtins.str.lower": str.lower,
}


class Pydantic(Framework):
    base_classes = abstract_bases = _names("main", "BaseModel") | _SETTINGS
    class_decorators = _names("dataclasses", "dataclass")

    def derived_record(self, view: ViewProtocol, cls: Class, bases: Mapping[Class, Record]) -> Record | None:
        mro = view.classes.mro(cls)
        config = dict(chain.from_iterable(_model_config(view, base).items() for base in reversed(mro.classes)))
        fields = {field.name: field for field in _model_fields(view, cls, bases)}
        record = Record(family="pydantic", fields=tuple(fields.values()), constructor=Constructor.LIBRARY)
        if _SETTINGS.isdisjoint(mro.external_names):
            return _configured(view, cls, record, config, CallRules(extra=Extra.IGNORE))
        any_case = not reading.flag(view, config, "case_sensitive", False)
        rules = CallRules(option_prefix="_", any_case=any_case, unless_missing="environment")
        return _configured(view, cls, record, config, rules)

    def decorated_record(
        self, view: ViewProtocol, cls: Class, decorator: ClassDecorator, bases: Mapping[Class, Record]
    ) -> Record | None:
        def read(declared: reading.Declaration) -> Options:
            return _field_options(view, cls, declared)

        fields = dataclasses.collect_fields(view, cls, decorator.options, bases, read)
        record = Record(family=dataclasses.FAMILY, fields=fields, constructor=Constructor.ALWAYS)
        config = _settings_in(view, decorator.overridden.get("config")) | _dataclass_config(view, cls, decorator)
        config |= decorator.options
        strict = decorator.name.startswith("pydantic.v1.")
        return _configured(view, cls, record, config, CallRules(extra=Extra.FORBID if strict else Extra.IGNORE))


def _configured(view: ViewProtocol, cls: Class, record: Record, config: Options, rules: CallRules) -> Record:
    """The record with its aliases and its configuration applied. `rules` are those that hold without any."""
    fields = []
    unless: Excuse | None = "validator" if _validates_first(view, cls) else None
    for field in record.fields:
        if field.parameter:
            name, *aliases = _keywords(view, field, config)
            if name.startswith("<"):
                unless = unless or "alias"
            parameter = msgspec.structs.replace(field.parameter, name=name, aliases=tuple(aliases))
            field = RecordField(field.name, parameter, field.owner)
        fields.append(field)
    extra = config.get("extra")
    written = extra and (reading.constant(view, extra) or t.leaf(extra.term))  # A string, or `Extra.forbid`.
    policy = next((each for each in Extra if each.value == written), Extra.IGNORE if extra else rules.extra)
    rules = msgspec.structs.replace(rules, error="ValidationError", extra=policy, unless=unless)
    frozen = reading.flag(view, config, "frozen", False)
    return msgspec.structs.replace(record, fields=tuple(fields), rules=rules, frozen=frozen)


def _model_config(view: ViewProtocol, cls: Class) -> Options:
    """What one class sets: in `class Config`, in `model_config`, and as keywords of its `class` statement."""
    written = (reading.class_attribute(cls, name) for name in ("Config", "model_config"))
    return dict(chain.from_iterable(_settings_in(view, ref).items() for ref in written)) | reading.class_keywords(cls)


def _dataclass_config(view: ViewProtocol, cls: Class, decorator: ClassDecorator) -> dict[str, Ref]:
    """From `config=`, or else from the nearest class that has any."""
    written = [decorator.options.get("config")]
    for base in view.classes.mro(cls).classes:
        written.append(reading.class_attribute(base, "__pydantic_config__"))
        for each in (Ref(base.scope, term) for term in base.definition.decorators):
            with_config = reading.call_options(view, each, _names("config", "with_config"), "config")
            written.append(
                reading.entries(view, each).get("config") if with_config is None else with_config.get("config", each)
            )
    return next(filter(None, (_settings_in(view, ref) for ref in written)), {})


def _settings_in(view: ViewProtocol, ref: Ref | None) -> dict[str, Ref]:
    """The entries of a dict or a `ConfigDict`, or the attributes of a class."""
    match view.types.of(ref.scope, ref.term) if ref else ():
        case (Class() as holder,):
            declared = chain.from_iterable(map(reading.declarations, reversed(view.classes.mro(holder).classes)))
            return {each.name: each.value for each in declared if each.value}
    return reading.entries(view, ref)


def _model_fields(view: ViewProtocol, cls: Class, bases: Mapping[Class, Record]) -> Iterator[RecordField]:
    """Each annotation of the class and its bases, plain mixins too. A later one replaces an earlier one."""
    mro = view.classes.mro(cls)
    is_v1 = any(name.startswith("pydantic.v1.") for name in mro.external_names)
    for base in reversed(mro.classes):
        # A model takes its defaults out of its class attributes, so only a plain class can lend one.
        mixins = [other for other in mro.classes if other != cls and other not in bases]
        for each in reading.declarations(base):
            if each.name.startswith("_") or each.name in ("model_config", "Config"):
                continue
            if not each.annotation and not (is_v1 and each.value and isinstance(each.value.term, t.Literal | t.Call)):
                continue
            lent = (reading.class_attribute(mixin, each.name) for mixin in mixins)
            declared = reading.Declaration(each.name, each.annotation, each.value or next(filter(None, lent), None))
            default = reading.default_of(view, _field_options(view, base, declared), _NO_DEFAULT)
            if is_v1 and not each.value and _allows_none(each):
                default = t.Literal(None)
            is_constant = each.qualifier == "ClassVar" or (each.qualifier == "Final" and each.value is not None)
            parameter = Parameter(each.name, Passing.KEYWORD, each.annotation, default)
            yield RecordField(each.name, None if is_constant else parameter, base)


def _allows_none(declared: reading.Declaration) -> bool:
    annotation = unquoted(declared.annotation or t.OPAQUE)
    is_union = declared.qualifier == "Union" or isinstance(annotation, t.Operation)
    has_none = is_union and any(t.is_literal(part, None) for part in t.parts(annotation))
    return has_none or declared.qualifier in ("Optional", "Any")


def _field_options(view: ViewProtocol, cls: Class, declared: reading.Declaration) -> Options:
    """The arguments of each `Field(...)` in `Annotated[...]` and in the value. A plain value is a default."""
    options: dict[str, Ref] = {}
    annotation = reading.assigned(view, Ref(cls.scope, unquoted(declared.annotation or t.OPAQUE)))
    match annotation.term:
        case t.Index(base, t.TupleOf(items)) if t.leaf(base) == "Annotated":
            for item in items[1:]:
                options |= reading.call_options(view, Ref(annotation.scope, item), _FIELDS, "default") or {}
    field = reading.call_options(view, declared.value, _FIELDS, "default")
    options |= dataclasses.field_options(view, declared) if field is None else field
    if "default" in options and t.is_literal(options["default"].term, ...):
        del options["default"]
    return options


def _keywords(view: ViewProtocol, field: RecordField, config: Options) -> list[str]:
    """The keywords that set a field. An alias that cannot be read is given as `<alias of NAME>`."""
    declared = (each for each in reading.declarations(field.owner) if each.name == field.name)
    options = next((_field_options(view, field.owner, each) for each in declared), {})
    alias = _first_given(options.get("validation_alias"), options.get("alias"))
    generator = _first_given(config.get("alias_generator"))
    if not (alias or generator) or not reading.flag(view, config, "validate_by_alias", True):
        return [field.name]
    found = list(_aliases(view, alias)) if alias else [generator and _generated(view, generator, field.name)]
    keywords = [keyword or f"<alias of {field.name}>" for keyword in found]
    by_name = any(reading.flag(view, config, option, False) for option in _BY_NAME)
    return list(dict.fromkeys([*keywords, *[field.name] * by_name])) or [field.name]


def _first_given(*refs: Ref | None) -> Ref | None:
    return next((ref for ref in refs if ref and not t.is_literal(ref.term, None)), None)


def _aliases(view: ViewProtocol, alias: Ref) -> Iterable[str | None]:
    """A string, each of `AliasChoices`, or the first key of an `AliasPath`."""
    alias = reading.assigned(view, alias)
    for kind, count in (("AliasChoices", None), ("AliasPath", 1)):
        if isinstance(alias.term, t.Call) and reading.call_options(view, alias, _names("aliases", kind)) is not None:
            return [name for arg in alias.term.args[:count] for name in _aliases(view, Ref(alias.scope, arg))]
    text = reading.constant(view, alias)
    return [text if isinstance(text, str) else None]


def _generated(view: ViewProtocol, generator: Ref, name: str) -> str | None:
    """The alias that a generator gives to a field. None if that takes running it."""
    options = reading.call_options(view, generator, _names("aliases", "AliasGenerator"), "alias")
    if options is not None:
        inner = _first_given(options.get("validation_alias"), options.get("alias"))
        return _generated(view, inner, name) if inner else name
    known = reading.full_names(view, generator.scope, generator.term)
    match view.types.of(generator.scope, generator.term):
        case (Func() as func,):
            match [site.term for site in func.sites if isinstance(site, ReturnSite)]:
                case [t.Call(t.Attribute(t.Argument(), method), ())]:
                    known = [f"builtins.str.{method}"]
    return next((_GENERATORS[each](name) for each in known if each in _GENERATORS), None)


def _validates_first(view: ViewProtocol, cls: Class) -> bool:
    """Whether a validator sees the arguments before the fields do, and so can map old keywords to new ones."""
    for base in view.classes.mro(cls).classes:
        for decorator in (each for method in base.definition.methods for each in method.decorators):
            options = reading.call_options(view, Ref(base.scope, decorator), _VALIDATORS) or {}
            if reading.constant(view, options.get("mode")) in ("before", "wrap") or reading.flag(
                view, options, "pre", False
            ):
                return True
    return False
