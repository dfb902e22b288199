"""A function without what only a type checker reads."""

import ast
from collections.abc import Sequence
from copy import deepcopy

from m2m.testrun.record.effects import Function, last_name

NOT_AT_RUN_TIME = ("TYPE_CHECKING", "typing.TYPE_CHECKING", "t.TYPE_CHECKING")
READS_ANNOTATIONS = ("__annotations__", "get_type_hints", "get_annotations", "getfullargspec", "annotation")
"""Code that has none of these words does not go by a function's annotations."""
_CASTS = ("typing.cast", "t.cast")
"""A bare `cast` may be another library's."""


def untyped(functions: Sequence[Function], is_deferred: bool, with_signatures: bool) -> list[str]:
    """The text of each function, less overloads. `is_deferred` says that the module evaluates no annotation."""
    real = [each for each in functions if "overload" not in map(last_name, each.decorator_list)]
    eraser = _Eraser(is_deferred, with_signatures)
    return [ast.dump(eraser.function(deepcopy(each), is_inner=False)) for each in real]


def reads_annotations(source: str) -> bool:
    """By the text alone, for packages that are too large to parse. As a plain word, "annotation" is prose."""
    return any((f".{word}" if word == "annotation" else word) in source for word in READS_ANNOTATIONS)


class _Eraser(ast.NodeTransformer):
    def __init__(self, is_deferred: bool, with_signatures: bool) -> None:
        self._is_deferred, self._with_signatures = is_deferred, with_signatures

    def function(self, node: Function, is_inner: bool = True) -> ast.AST:
        if not is_inner and ast.get_docstring(node) is not None:
            del node.body[0]
        if not self._with_signatures:
            # Those of an inner function are evaluated at each call of the outer one, which may fail.
            is_inert = self._is_deferred or not is_inner
            for each in (each for each in ast.walk(node.args) if isinstance(each, ast.arg)):
                each.annotation = None if is_inert or _is_constant(each.annotation) else each.annotation
            node.returns = None if is_inert or _is_constant(node.returns) else node.returns
        return self.generic_visit(node)

    def visit(self, node: ast.AST) -> ast.AST | list[ast.AST]:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return self.function(node)
            case ast.ClassDef():
                return node  # its annotations may make fields
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                return self.generic_visit(ast.Assign([target], value))
            case ast.AnnAssign(target=target):
                return ast.Expr(target)  # it still makes the name local
            case ast.If(test=test) if ast.unparse(test) in NOT_AT_RUN_TIME and not _binds(node.body):
                return self.generic_visit(ast.Module(node.orelse, [])).body  # type: ignore[attr-defined,no-any-return]
            case ast.Call(func=callee, args=[ast.Constant(), value]) if ast.unparse(callee) in _CASTS:
                return self.visit(value)
        return self.generic_visit(node)


def _is_constant(annotation: ast.expr | None) -> bool:
    return isinstance(annotation, ast.Constant)


def _binds(body: list[ast.stmt]) -> bool:
    """Even a statement that never runs makes the names that it binds local."""
    return not all(isinstance(each, ast.Assert | ast.Pass) for each in body)
