"""Whether a value has an attribute, or allows an operator. None stands for "that cannot be told"."""

from m2m.analysis.operations import samples
from m2m.semantic.inference import records
from m2m.semantic.inference import values as v
from m2m.semantic.inference.standard import type_name
from m2m.semantic.inference.values import Absent, Class, Member
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import operators
from m2m.semantic.syntax import terms as t

_PLAIN_BASES = frozenset({"object", "ABC", "Generic", "Protocol"})
_PLAIN_DECORATORS = frozenset({"final", "deprecated"})
_FALLBACKS = {
    "__iter__": ("__getitem__",),
    "__reversed__": ("__getitem__",),
    "__contains__": ("__iter__", "__getitem__"),
    "__int__": ("__index__", "__trunc__"),
    "__float__": ("__index__",),
}
_PARTNERS = {"__enter__": "__exit__", "__aenter__": "__aexit__"}
_MIRRORS = {"__lt__": "__gt__", "__gt__": "__lt__", "__le__": "__ge__", "__ge__": "__le__"}
_BINARY = frozenset(f"__{name}__" for name in operators.BINARY.values())
_TEXTS = ("builtins.str", "builtins.bytes")


def methods_for(method: str) -> tuple[str, ...]:
    """The special methods that may have a say in an operation, its own first."""
    plain = f"__{method[3:]}"
    in_place = (plain,) if method.startswith("__i") and plain in _BINARY else ()
    return (method, *in_place, *_FALLBACKS.get(method, ()), *filter(None, [_PARTNERS.get(method)]))


def reflected(method: str) -> str:
    """The method that Python tries on the right operand."""
    return _MIRRORS.get(method) or f"__r{next(each for each in methods_for(method) if each in _BINARY)[2:]}"


def allows(view: View, value: v.Value, name: str) -> bool | None:
    """Whether a value has an attribute, or for a special method, whether Python finds a way to do what that does."""
    if name in ("__int__", "__float__") and type_name(value) in _TEXTS:
        return True
    if name in _PARTNERS:
        answers = {has(view, value, name), has(view, value, _PARTNERS[name])}
        return False if False in answers else None if None in answers else True
    answers = {has(view, value, each) for each in methods_for(name)}
    return True if True in answers else None if None in answers else False


def has(view: View, value: v.Value, name: str) -> bool | None:
    if isinstance(value, v.Manager):
        return True if name in (*_PARTNERS, *_PARTNERS.values()) else None
    if not isinstance(value, v.Instance):
        return samples.has_attribute(type_name(value), name)
    cls = value.cls
    is_special = name.startswith("__") and name.endswith("__")
    found = special_method(view, cls, name) if is_special else view.classes.lookup(cls, name, None)
    if isinstance(found, Member):
        return not (is_special and t.is_literal(found.term, None))
    inherited = _of_outside_bases(view, cls, name)
    if inherited is not False:
        return inherited
    if view.types.has(value, name) is True:
        return True
    if is_special:
        return None if _may_be_generated(view, cls, name) else False
    return False if found is Absent.MISSING else None


def special_method(view: View, cls: Class, name: str) -> Member | None:
    """Where a class or a base defines a special method. Python looks for those nowhere else."""
    return next((member for member in view.classes.members(cls, name) if not member.on_instance), None)


def _of_outside_bases(view: View, cls: Class, name: str) -> bool | None:
    mro = view.classes.mro(cls)
    if mro.externals & {"TypedDict", "NamedTuple"}:
        return hasattr(dict if "TypedDict" in mro.externals else tuple, name) or (None if name[0] == "_" else False)
    outside = [each for each in mro.external_names if each.rpartition(".")[2] not in _PLAIN_BASES]
    bases = [samples.runtime_class(each) for each in outside]
    if any(base and name in dir(base) for base in bases):
        return True
    return None if None in bases or "?" in mro.externals else False


def _may_be_generated(view: View, cls: Class, name: str) -> bool:
    """Whether a decorator, a metaclass or code after the class may add a special method."""
    for base in view.classes.mro(cls).classes:
        definition = base.definition
        marks = [each for each in definition.decorators if t.leaf(each) not in _PLAIN_DECORATORS]
        only_compares = len(marks) == 1 and records.record_of(view, base) and name not in _MIRRORS
        metaclass = t.leaf(definition.keywords.get("metaclass", t.Global("ABCMeta")))
        if (marks and not only_compares) or metaclass != "ABCMeta":
            return True
        if any(each in base.module.bare_code for each in (f".{name} =", f'"{name}"', f"'{name}'", "setattr(cls")):
            return True
    return False


def combines(view: View, method: str, left: v.Value, right: v.Value) -> bool | None:
    """Whether a binary operator takes these operands."""
    sides = ((left, method), (right, reflected(method)))
    answers = {allows(view, value, name) for value, name in sides if isinstance(value, v.Instance)}
    if answers - {False}:
        return True if True in answers else None
    made = [_operand(view, value) for value, _ in sides]
    return None if made[0] is None or made[1] is None else samples.combines(method, *made)


def _operand(view: View, value: v.Value) -> object | None:
    """A sample of a value's standard class. An instance behaves as its standard base does, or as a bare object."""
    if not isinstance(value, v.Instance):
        return samples.sample(type_name(value))
    bases = map(samples.sample, sorted(view.classes.mro(value.cls).external_names))
    return next((each for each in bases if each is not None), object())


def accepts(view: View, wanted: v.Value, given: v.Value) -> bool | None:
    """Whether a value fits one alternative of an annotation."""
    if wanted == v.NOTHING:
        return given == v.NOTHING
    if isinstance(wanted, v.Instance):
        mro = view.classes.mro(wanted.cls)
        if isinstance(given, v.Instance):
            return True if wanted.cls.name in (base.name for base in view.classes.mro(given.cls).classes) else None
        is_nominal = mro.externals <= {"object", "ABC", "Generic", "Enum"}
        return False if is_nominal and samples.sample(type_name(given)) is not None else None
    cls, made = samples.runtime_class(type_name(wanted)), samples.sample(type_name(given))
    if cls is None or made is None:
        return None
    return isinstance(made, (int, float) if cls is float else (bytes, bytearray) if cls is bytes else cls)
