"""The shape of a result: what a caller must know to take it apart."""

import ast
from enum import Enum, StrEnum, auto

import msgspec

from m2m.analysis.changes.bodies import is_placeholder, tree_of
from m2m.semantic.inference import records, results
from m2m.semantic.inference import values as v
from m2m.semantic.inference.containers import items_of
from m2m.semantic.inference.values import ANYTHING, Func, Values
from m2m.semantic.inference.view import View
from m2m.semantic.syntax.code import ReturnSite


class ShapeKind(StrEnum):
    NONE = auto()
    TUPLE = auto()
    MANY = auto()
    SINGLE = auto()
    UNKNOWN = auto()


class Shape(msgspec.Struct, frozen=True):
    """A result's form, and for a tuple its length."""

    form: ShapeKind
    length: int = 0

    def __str__(self) -> str:
        if self.form is ShapeKind.TUPLE:
            return f"{self.length} values" if self.length != 1 else "a tuple of 1"
        return {ShapeKind.NONE: "nothing", ShapeKind.MANY: "a sequence"}.get(self.form, "a single value")


UNKNOWN = Shape(ShapeKind.UNKNOWN)


class Delivery(Enum):
    """How the result reaches the caller."""

    RETURNS = "returns"
    YIELDS = "yields"


class ReturnShape(msgspec.Struct, frozen=True):
    """The shape of what a function gives its caller."""

    shape: Shape
    item: Shape
    """The shape of what iterating over it, or entering it, gives."""
    is_async: bool
    listed: int = 0
    """The length of a list that is written out."""

    def as_tuple(self) -> "ReturnShape":
        """With a list of several values taken for a tuple, since callers unpack both alike."""
        return ReturnShape(Shape(ShapeKind.TUPLE, self.listed), self.item, self.is_async) if self.listed > 1 else self


class Reshaping(msgspec.Struct, frozen=True):
    """A change in the shape of what a function returns or yields."""

    delivery: Delivery
    old: Shape
    new: Shape

    def clause(self, title: str) -> str:
        before = self.old.length if self.old.form is self.new.form else self.old
        return f"`{title}` {self.delivery.value} {self.new} instead of {before}"


def shape_of(view: View, values: Values) -> Shape:
    """The one shape that the values have, or else `UNKNOWN`. A `None` among other values is ignored."""
    shapes = {_shape(view, value) for value in values if value != v.NOTHING}
    if len(shapes) > 1:
        # Where one path returns a literal tuple, the paths of unknown type must agree with it.
        shapes.discard(UNKNOWN)
    if not shapes:
        return Shape(ShapeKind.NONE) if values else UNKNOWN
    return shapes.pop() if len(shapes) == 1 else UNKNOWN


def result_of(view: View, func: Func, prefer_body: bool = False) -> ReturnShape:
    """The shape of a function's result: by its annotation, or by its body where that says more.

    `prefer_body` is for code whose annotation may be out of date.
    """
    declared = results.declared(view, func)
    values = declared
    if prefer_body or declared == ANYTHING or _is_bare_container(declared):
        actual = results.from_body(view, func)
        values = actual if declared == ANYTHING or shape_of(view, actual).form is ShapeKind.TUPLE else declared
        if values == ANYTHING and _returns_nothing(func):
            values = (v.NOTHING,)
    inner = [
        view.types.force(x.entered) if isinstance(x, v.Manager) else items_of(view, (x,))
        for x in values
        if isinstance(x, v.Many | v.Manager)
    ]
    item = shape_of(view, v.union(inner))
    lengths = {x.length if isinstance(x, v.Many) else 0 for x in values if x != v.NOTHING}
    return ReturnShape(shape_of(view, values), item, func.function.is_async, min(lengths) if len(lengths) == 1 else 0)


def _is_bare_container(values: Values) -> bool:
    return len(values) == 1 and isinstance(values[0], v.Many) and values[0].item == ANYTHING


def reshaping(old: ReturnShape, new: ReturnShape) -> Reshaping | None:
    """The change, if it affects callers: to or from a tuple, in a tuple's length, or to no result."""
    if _differs(old.shape, new.shape):
        return Reshaping(Delivery.RETURNS, old.shape, new.shape)
    if old.shape == new.shape and _differs(old.item, new.item):
        return Reshaping(Delivery.YIELDS, old.item, new.item)
    return None


def reshaping_between(old: View, before: Func, new: View, after: Func, lists_alike: bool = False) -> Reshaping | None:
    """The change in a function's result. With `lists_alike`, a list that is written out counts as a tuple."""
    if before.function.text == after.function.text and before.function.text and not _may_change_indirectly(before):
        return None
    first, second = result_of(old, before), result_of(new, after)
    if lists_alike and ShapeKind.TUPLE in (first.shape.form, second.shape.form):
        first, second = first.as_tuple(), second.as_tuple()
    return reshaping(first, second) or _wrapped(before, first, after, second)


def _wrapped(before: Func, old: ReturnShape, after: Func, new: ReturnShape) -> Reshaping | None:
    """`return x` that became `return x, y`, or the reverse, whatever `x` is."""
    if {old.shape.form, new.shape.form} != {ShapeKind.UNKNOWN, ShapeKind.TUPLE}:
        return None
    single, several = (before, after) if old.shape == UNKNOWN else (after, before)
    returned = {ast.dump(value) for value in _returned(single)}
    items = {ast.dump(item) for value in _returned(several) if isinstance(value, ast.Tuple) for item in value.elts}
    if returned.isdisjoint(items) or any(isinstance(value, ast.Tuple) for value in _returned(single)):
        return None
    shapes = [Shape(ShapeKind.SINGLE) if result.shape == UNKNOWN else result.shape for result in (old, new)]
    return Reshaping(Delivery.RETURNS, *shapes)


def _returned(func: Func) -> list[ast.expr]:
    tree = tree_of(func.function.text)
    return [node.value for node in ast.walk(tree) if isinstance(node, ast.Return) and node.value] if tree else []


def _returns_nothing(func: Func) -> bool:
    """Whether it has a real body and no `return`. An empty body is a hook, whose result is unknown."""
    text = func.function.text
    return not any(isinstance(site, ReturnSite) for site in func.sites) and not is_placeholder(text)


def _may_change_indirectly(func: Func) -> bool:
    """Whether the same text can have another shape: through an alias, or a call to something that changed."""
    return not func.function.bare_code.partition("->")[2].lstrip().startswith(("None", "int", "str", "bool", "float"))


def _differs(old: Shape, new: Shape) -> bool:
    forms = {old.form, new.form}
    if old == new or ShapeKind.UNKNOWN in forms or old.form is ShapeKind.NONE:
        return False
    return ShapeKind.TUPLE in forms or new.form is ShapeKind.NONE


def _shape(view: View, value: v.Value) -> Shape:
    if isinstance(value, v.Tuple):
        return Shape(ShapeKind.TUPLE, len(value.items))
    if isinstance(value, v.Many):
        return Shape(ShapeKind.MANY)
    if isinstance(value, v.Instance):
        mro = view.classes.mro(value.cls)
        if (record := records.nearest_record(view, value.cls)) and record.is_tuple:
            return Shape(ShapeKind.TUPLE, len(record.fields))
        if mro.externals & {"tuple", "list", "?"} or view.classes.method(value.cls, "__iter__"):
            return Shape(ShapeKind.MANY)
    return UNKNOWN if value is v.UNKNOWN or isinstance(value, v.External | v.Subclasses) else Shape(ShapeKind.SINGLE)
