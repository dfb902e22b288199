"""The parameters that a callable value takes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

from m2m.semantic.inference import records
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Class, Func, Instance, Value
from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Parameter, Passing

if TYPE_CHECKING:
    from m2m.semantic.inference.view import View

_PLAIN_DECORATORS = frozenset({"deprecated", "final", "total_ordering"})


class Signature(msgspec.Struct, eq=False):
    source: Func | Class
    """The function, or the class whose constructor is generated."""
    bound: bool = False
    """Whether a receiver takes the function's first parameter."""
    fields: tuple[Parameter, ...] | None = None

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """Without a bound receiver. Most callees are the same at both ends, and their headers are never parsed."""
        if self.fields is None:
            listed = self.source.header.parameters if isinstance(self.source, Func) else ()
            self.fields = listed[1:] if self.bound and listed and not listed[0].is_rest else listed
        return self.fields

    def takes_the_same(self, other: Signature) -> bool:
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
    """As it is called on an instance."""
    return of_function(func, bound="staticmethod" not in func.function.marks)


@remembered(None)
def signature_of(view: View, value: Value) -> Signature | None:
    if isinstance(value, Func):
        return of_function(value, bound=value.receiver is not None)
    if isinstance(value, Class):
        return constructor(view, value, None)
    if isinstance(value, Instance) and (call := view.classes.call_of(value.cls)):
        return of_method(call)
    return None


def constructor(view: View, cls: Class, after: Class | None) -> Signature | None:
    mro = view.classes.mro(cls)
    for base in mro.after(after):
        if "__init__" in base.definition.members:
            init = view.classes.method(base, "__init__")
            return of_method(Func(init.scope, init.function, cls)) if init else None
        if records.style_of(view, base):
            return Signature(base, fields=tuple(records.fields_of(view, base)))
    if after is None and (new := view.classes.method(cls, "__new__")):
        return of_function(new, bound=True)
    if after is None and mro.externals and all(map(_is_builtin_error, mro.externals)):
        return Signature(cls, fields=(Parameter("args", Passing.REST),))
    decorated = any(
        t.leaf(each) not in _PLAIN_DECORATORS for base in mro.classes for each in base.definition.decorators
    )
    plain = mro.externals <= {"object", "ABC", "Generic"} and not decorated
    return Signature(cls) if plain and after is None else None


def _is_builtin_error(name: str) -> bool:
    """One that takes any positional arguments, and no keywords."""
    return name in ("Exception", "RuntimeError", "ValueError", "TypeError", "KeyError", "LookupError")
