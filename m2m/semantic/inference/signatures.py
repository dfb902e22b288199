"""The parameters that a callable value takes."""

from __future__ import annotations

import msgspec

from m2m.semantic.frameworks import FRAMEWORKS
from m2m.semantic.frameworks.base import CallRules, Constructor, Record
from m2m.semantic.inference import records
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Class, Func, Instance, Value
from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Parameter, Passing

_PLAIN_DECORATORS = frozenset({"deprecated", "final", "total_ordering"})
_PLAIN_CALL = CallRules()
_ANY_ARGUMENTS = (Parameter("args", Passing.REST), Parameter("kwargs", Passing.REST_KEYWORDS))


class Signature(msgspec.Struct, eq=False):
    """The parameters of a function, or of a generated constructor."""

    source: Func | Class
    """The function, or the class whose constructor is generated."""
    bound: bool = False
    """Whether a receiver takes the function's first parameter."""
    fields: tuple[Parameter, ...] | None = None
    rules: CallRules = _PLAIN_CALL

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """Its parameters, without a bound `self`. They are parsed on first use, since most callees never need that."""
        if self.fields is None:
            listed = self.source.header.parameters if isinstance(self.source, Func) else ()
            self.fields = listed[1:] if self.bound and listed and not listed[0].is_rest else listed
        return self.fields

    def takes_the_same(self, other: Signature) -> bool:
        """True only if every call binds to both in the same way."""
        if self.rules != other.rules:
            return False
        if self.func and other.func and self.func.function.decoration != other.func.function.decoration:
            return False
        texts = [side.func.function.text for side in (self, other) if side.func]
        if len(texts) == 2 and texts[0] and texts[0] == texts[1]:
            return self.bound == other.bound
        return self.parameters == other.parameters

    @property
    def func(self) -> Func | None:
        return self.source if isinstance(self.source, Func) else None

    @property
    def module(self) -> Module:
        return self.source.module

    @property
    def scope(self) -> Scope:
        return self.source.scope

    @property
    def symbol(self) -> str:
        return self.source.symbol

    @property
    def title(self) -> str:
        """Its short name in a message."""
        return self.func.function.qualname.removesuffix(".__init__") if self.func else self.source.name

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters if not parameter.is_rest]

    @property
    def forwards(self) -> bool:
        """Whether it takes arguments that it does not name, and so may hand on."""
        return self.func is not None and self.func.function.may_forward and any(p.is_rest for p in self.parameters)

    def rest(self, passing: Passing) -> Parameter | None:
        return next((parameter for parameter in self.parameters if parameter.passing is passing), None)


def of_function(func: Func, bound: bool) -> Signature:
    return Signature(func, bound)


def of_method(func: Func) -> Signature:
    """The signature of a method as it is called on an instance."""
    return of_function(func, bound="staticmethod" not in func.function.decorator_names)


@remembered(None)
def signature_of(view: ViewProtocol, value: Value) -> Signature | None:
    """What calling a function, a class or an instance takes."""
    if isinstance(value, Func):
        rules = _launch_rules(view, value) if value.launched else _PLAIN_CALL
        return Signature(value, value.receiver is not None, rules=rules)
    if isinstance(value, Class):
        return constructor(view, value, None)
    if isinstance(value, Instance) and (call := view.classes.call_of(value.cls)):
        return of_method(call)
    return None


def _launch_rules(view: ViewProtocol, kernel: Func) -> CallRules:
    return CallRules(supplied=frozenset(name for each in FRAMEWORKS for name in each.supplied_arguments(view, kernel)))


def constructor(view: ViewProtocol, cls: Class, after: Class | None) -> Signature | None:
    """What calling a class runs, or `super().__init__` in the class `after`. None if the source does not show it."""
    mro = view.classes.mro(cls)
    for base in mro.after(after):
        record = records.record_of(view, base)
        kind = record.constructor if record else Constructor.NONE
        if "__init__" in base.definition.members and kind is not Constructor.ALWAYS:
            init = view.classes.method(base, "__init__")
            return of_method(Func(init.scope, init.function, cls)) if init else None
        if kind is Constructor.NEW and (new := view.classes.method(cls, "__new__")):
            return of_function(new, bound=True) if after is None else None
        if record and kind not in (Constructor.NONE, Constructor.LIBRARY):
            return _generated(base, record)
        if kind is Constructor.LIBRARY and _is_followed_by_library(view, cls, base):
            break
    if (record := records.record_of(view, cls)) and record.constructor is Constructor.LIBRARY:
        return _generated(cls, record)
    return _without_init(view, cls) if after is None else None


def _generated(cls: Class, record: Record) -> Signature:
    parameters = _ANY_ARGUMENTS if record.is_dict else tuple(records.parameters_of(record))
    return Signature(cls, fields=parameters, rules=record.rules)


def _is_followed_by_library(view: ViewProtocol, cls: Class, base: Class) -> bool:
    """Whether the library's own class comes next in the MRO, as it does after `A` in `class A(Model, Mixin)`."""
    first = view.types.of(base.scope, base.definition.bases[0])
    later = view.classes.mro(cls).after(base)
    return Class not in map(type, first) and not any(records.record_of(view, other) for other in later)


def _without_init(view: ViewProtocol, cls: Class) -> Signature | None:
    """The constructor of a class that has no `__init__` in either project."""
    mro = view.classes.mro(cls)
    if new := view.classes.method(cls, "__new__"):
        return of_function(new, bound=True)
    if mro.externals and all(map(_is_builtin_error, mro.externals)):
        return Signature(cls, fields=(Parameter("args", Passing.REST),))
    plain = mro.externals <= {"object", "ABC", "Generic"} and not any(_may_add_init(view, c) for c in mro.classes)
    return Signature(cls) if plain else None


def _may_add_init(view: ViewProtocol, cls: Class) -> bool:
    """Whether a class has a decorator whose effect is not known."""
    others = [each for each in cls.definition.decorators if t.leaf(each) not in _PLAIN_DECORATORS]
    return len(others) > (1 if records.record_of(view, cls) else 0)


def _is_builtin_error(name: str) -> bool:
    """Whether it is a builtin exception that takes any positional arguments, and no keywords."""
    return name in ("Exception", "RuntimeError", "ValueError", "TypeError", "KeyError", "LookupError")
