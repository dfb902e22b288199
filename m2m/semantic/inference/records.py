"""Classes whose constructor is generated from their fields: dataclasses, NamedTuple, attrs, pydantic and msgspec."""

from __future__ import annotations

from enum import Enum, auto
from typing import TYPE_CHECKING

from m2m.semantic.inference.annotations import unquoted
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Class, Func
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Parameter, Passing

if TYPE_CHECKING:
    from m2m.semantic.inference.view import View

_DECORATORS = frozenset({"dataclass", "define", "frozen", "mutable", "s", "attrs"})
_FIELD_MAKERS = frozenset({"field", "Field", "ib", "attrib"})


class Style(Enum):
    DATACLASS = auto()
    NAMED_TUPLE = auto()
    STRUCT = auto()
    MODEL = auto()


@remembered(None)
def style_of(view: View, cls: Class) -> Style | None:
    """How this very class gets a constructor, if it is generated."""
    externals = view.classes.mro(cls).externals
    if any(_makes_dataclass(view, cls, decorator) for decorator in cls.definition.decorators):
        return Style.DATACLASS
    if "NamedTuple" in map(t.leaf, cls.definition.bases):
        return Style.NAMED_TUPLE
    if "Struct" in externals:
        return Style.STRUCT
    return Style.MODEL if externals & {"BaseModel", "BaseSettings"} else None


def fields_of(view: View, cls: Class) -> list[Parameter]:
    """The constructor's parameters, inherited ones first, and keyword-only ones last."""
    fields: dict[str, Parameter] = {}
    for base in reversed(view.classes.mro(cls).classes):
        if style := style_of(view, base):
            _add_fields(fields, base, style)
    return sorted(fields.values(), key=lambda field: field.passing is Passing.KEYWORD)


def positional_layout(view: View, cls: Class) -> list[str] | None:
    """The fields in order, for a class that is stored or sent without their names."""
    classes = view.classes.mro(cls).classes
    array_like = next(
        (c.definition.keywords["array_like"] for c in classes if "array_like" in c.definition.keywords), None
    )
    if t.is_literal(array_like, True) or any(style_of(view, base) is Style.NAMED_TUPLE for base in classes):
        return [field.name for field in fields_of(view, cls)]
    return None


def extra_policy(view: View, cls: Class) -> str:
    """What a pydantic model does with an unknown keyword: `ignore`, `allow` or `forbid`."""
    for base in view.classes.mro(cls).classes:
        config = base.definition.members.get("model_config", t.OPAQUE)
        entries = {t.text_of(key): value for key, value in config.entries} if isinstance(config, t.DictOf) else {}
        policy = t.keyword_of(config, "extra") or entries.get("extra") or base.definition.keywords.get("extra")
        if text := t.text_of(policy):
            return text
    return "ignore"


def _makes_dataclass(view: View, cls: Class, decorator: t.Term) -> bool:
    if t.is_literal(t.keyword_of(decorator, "init"), False):
        return False
    values = view.types.of(cls.scope, decorator.callee if isinstance(decorator, t.Call) else decorator)
    if own := next((value for value in values if isinstance(value, Func)), None):
        return "dataclass_transform" in own.function.marks or "dataclass(" in own.function.text
    return t.leaf(decorator) in _DECORATORS


def _add_fields(fields: dict[str, Parameter], cls: Class, style: Style) -> None:
    options = [cls.definition.keywords.get("kw_only"), *(t.keyword_of(d, "kw_only") for d in cls.definition.decorators)]
    keyword_only = style is Style.MODEL or any(t.is_literal(option, True) for option in options)
    for name, term in cls.definition.members.items():
        annotation, value = (term.annotation, term.value) if isinstance(term, t.Typed) else (None, term)
        marker = _outer_name(annotation) if annotation else ""
        made = isinstance(value, t.Call) and t.leaf(value) in _FIELD_MAKERS
        if marker == "KW_ONLY":
            keyword_only = True
        elif t.is_literal(t.keyword_of(value, "init"), False) or (style is Style.MODEL and name.startswith("_")):
            fields.pop(name, None)
        elif (annotation or made) and marker != "ClassVar" and (style, name) != (Style.MODEL, "model_config"):
            by_keyword = keyword_only or t.is_literal(t.keyword_of(value, "kw_only"), True)
            default = _default(value) if made else None if value is t.UNBOUND else value
            # A dataclass that only repeats an annotation keeps the default that it inherits.
            default = default or (fields[name].default if name in fields and value is t.UNBOUND else None)
            default = default or _default_elsewhere(cls, name, annotation)
            label = _label(cls, name, value)
            fields[name] = Parameter(label, Passing.KEYWORD if by_keyword else Passing.EITHER, annotation, default)


def _label(cls: Class, name: str, value: t.Term) -> str:
    """attrs drops a leading underscore, and pydantic can take a field's own name beside its alias."""
    config = cls.definition.members.get("model_config", t.OPAQUE)
    by_name = any(t.is_literal(t.keyword_of(config, key), True) for key in ("populate_by_name", "validate_by_name"))
    is_attrs = any(t.leaf(decorator) in _DECORATORS - {"dataclass"} for decorator in cls.definition.decorators)
    alias = None if by_name else t.text_of(t.keyword_of(value, "alias"))
    return alias or (name.lstrip("_") if is_attrs else name)


def _default_elsewhere(cls: Class, name: str, annotation: t.Term | None) -> t.Term | None:
    """From `Annotated[int, Field(default=1)]`, or from a method under `@name.default`."""
    key = annotation.key if isinstance(annotation, t.Index) else None
    made = (item for item in key.items if t.leaf(item) in _FIELD_MAKERS) if isinstance(key, t.TupleOf) else ()
    marks = (mark for method in cls.definition.methods for mark in method.decorators if t.leaf(mark) == "default")
    own = (mark for mark in marks if isinstance(mark, t.Attribute) and mark.base is cls.definition.members[name])
    return next(filter(None, map(_default, made)), None) or next(own, None)


def is_frozen(view: View, cls: Class) -> bool:
    options = (
        (*(t.keyword_of(mark, "frozen") for mark in base.definition.decorators), base.definition.keywords.get("frozen"))
        for base in view.classes.mro(cls).classes
    )
    return any(t.is_literal(option, True) for each in options for option in each)


def _outer_name(annotation: t.Term) -> str:
    annotation = unquoted(annotation)
    return t.leaf(annotation.base if isinstance(annotation, t.Index) else annotation)


def _default(call: t.Term) -> t.Term | None:
    named = (t.keyword_of(call, name) for name in ("default", "default_factory", "factory"))
    first = call.args[0] if isinstance(call, t.Call) and call.args else None
    default = next((term for term in named if term is not None), first)
    return None if t.is_literal(default, ...) else default
