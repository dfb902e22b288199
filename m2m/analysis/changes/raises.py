"""The errors that a function raises itself, and whether given arguments lead to one."""

import ast
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from m2m.analysis.changes.bodies import tree_of
from m2m.util.run_cache import run_cache

_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_TYPES = {cls.__name__: cls for cls in (str, bytes, int, float, bool, list, tuple, dict, set)}
_NOT_CONSTANT = (ValueError, TypeError, KeyError)


@dataclass(frozen=True, eq=False)
class Raise:
    """A `raise` statement, with the tests that must hold for it to be reached."""

    error: str
    tests: tuple[ast.expr, ...]
    plain: bool
    """Whether only `if` statements stand around it, and they test parameters as they came in."""

    @property
    def condition(self) -> str:
        return ast.unparse(self.tests[0] if len(self.tests) == 1 else ast.BoolOp(ast.And(), list(self.tests)))

    @property
    def names(self) -> set[str]:
        return {node.id for test in self.tests for node in ast.walk(test) if isinstance(node, ast.Name)}

    def is_reached(self, constants: Mapping[str, object]) -> bool | None:
        """Whether its tests hold where parameters have these values. None if that depends on anything else."""
        return _truth(ast.BoolOp(ast.And(), list(self.tests)), constants)


@run_cache(1024)
def raises_in(text: str) -> tuple[Raise, ...]:
    """The errors that a function's text raises by name, outside its nested functions."""
    tree = tree_of(text) if "raise " in text else None
    return tuple(_in_block(tree.body, (), frozenset(), True)) if tree else ()


def _in_block(body: list[ast.stmt], tests: tuple[ast.expr, ...], bound: frozenset[str], plain: bool) -> Iterator[Raise]:
    for node in body:
        if isinstance(node, ast.Raise) and node.exc:
            error = ast.unparse(node.exc.func if isinstance(node.exc, ast.Call) else node.exc).rpartition(".")[2]
            yield Raise(error, tests, plain and bound.isdisjoint(Raise(error, tests, plain).names))
        elif isinstance(node, ast.If):
            bound |= {each.target.id for each in ast.walk(node.test) if isinstance(each, ast.NamedExpr)}
            yield from _in_block(node.body, (*tests, node.test), bound, plain)
            yield from _in_block(node.orelse, (*tests, ast.UnaryOp(ast.Not(), node.test)), bound, plain)
            if isinstance(node.body[-1], ast.Return):
                tests = (*tests, ast.UnaryOp(ast.Not(), node.test))
        elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            blocks = [getattr(node, name, []) for name in ("body", "orelse", "finalbody")]
            for block in (*blocks, *(each.body for each in getattr(node, "handlers", ()))):
                yield from _in_block(block, tests, bound, False)
        bound |= {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}


def _truth(node: ast.expr, constants: Mapping[str, object]) -> bool | None:
    if isinstance(node, ast.BoolOp):
        answers, deciding = [_truth(value, constants) for value in node.values], isinstance(node.op, ast.Or)
        return deciding if deciding in answers else None if None in answers else not deciding
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return None if (inner := _truth(node.operand, constants)) is None else not inner
    try:
        return bool(_value(node, constants))
    except _NOT_CONSTANT:
        return None


def _value(node: ast.expr, constants: Mapping[str, object]) -> Any:
    """The value of an expression over constants. It raises one of `_NOT_CONSTANT` for any other."""
    match node:
        case ast.Name(name):
            return constants[name]
        case ast.Compare(left, comparisons, rest):
            sides = [_value(side, constants) for side in (left, *rest)]
            return all(_COMPARISONS[type(each)](sides[n], sides[n + 1]) for n, each in enumerate(comparisons))
        case ast.Call(ast.Name("isinstance"), [subject, classes]):
            listed = classes.elts if isinstance(classes, ast.Tuple) else [classes]
            return isinstance(_value(subject, constants), tuple(_TYPES[ast.unparse(each)] for each in listed))
    return ast.literal_eval(node)
