"""Rewriting syntax that is newer than Python 3.11 into older syntax with the same names on the same lines."""

import ast
import re
from typing import TypeVar

import libcst as cst

Definition = TypeVar("Definition", cst.FunctionDef, cst.ClassDef)

# libcst's parser recurses natively, and would take the process down instead of raising.
_MAX_BRACKET_DEPTH = 200
_MAX_LINE_LENGTH = 5_000


def downgrade(text: str) -> str | None:
    """The text in the syntax of Python 3.11. None if libcst cannot read it either."""
    if _too_deep(text):
        return None
    try:
        return cst.parse_module(text).visit(_Downgrade()).code
    except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, SyntaxError, ValueError, RecursionError):
        return None


def _too_deep(text: str) -> bool:
    depth = 0
    for bracket in re.findall(r"[][(){}]", text):
        depth = depth + 1 if bracket in "([{" else max(depth - 1, 0)
        if depth > _MAX_BRACKET_DEPTH:
            return True
    return max(map(len, text.split("\n"))) > _MAX_LINE_LENGTH


def _code(node: cst.CSTNode) -> str:
    return cst.Module([]).code_for_node(node)


def _without_type_parameters(node: Definition) -> Definition:
    if node.type_parameters is None:
        return node
    padding = cst.SimpleWhitespace("\\\n" * _code(node.type_parameters).count("\n"))
    return node.with_changes(type_parameters=None, whitespace_after_name=padding)


def _is_readable(node: cst.CSTNode) -> bool:
    try:
        ast.parse(f"({_code(node)})")
    except SyntaxError:
        return False
    return True


def _blank(code: str) -> str:
    return "\n".join(" " * len(line.encode(errors="replace")) for line in code.split("\n"))


def _fields(node: cst.CSTNode) -> str:
    """A string, or a part of one, blanked but for the expressions of its fields, with a comma after each."""
    code = _code(node)
    if isinstance(node, cst.ConcatenatedString):
        left, right = _fields(node.left), _fields(node.right)
        between = _blank(_code(node.whitespace_between))
        return _blank("".join(map(_code, node.lpar))) + left + between + right + _blank("".join(map(_code, node.rpar)))
    if isinstance(node, cst.FormattedString | cst.TemplatedString):
        start = "".join(map(_code, node.lpar)) + node.start
        return _blank(start) + "".join(map(_fields, node.parts)) + _blank(node.end + "".join(map(_code, node.rpar)))
    if isinstance(node, cst.FormattedStringExpression | cst.TemplatedStringExpression):
        start = "{" + _code(node.whitespace_before_expression)
        inner = cst.Module([cst.SimpleStatementLine([cst.Expr(node.expression)])]).visit(_Downgrade()).code[:-1]
        rest = code[len(start) + len(_code(node.expression)) : -1]
        specs = "".join(map(_fields, node.format_spec or ()))
        before_specs = _blank(rest[: len(rest) - sum(len(_code(part)) for part in node.format_spec or ())])
        return _blank(start) + inner.removesuffix(",") + f"{before_specs}{specs} ".replace(" ", ",", 1)
    return _blank(code)


def _as_call(node: cst.CSTNode) -> cst.BaseExpression:
    """`f"{a} {b}"` as `0( a,  b,)`: a value of unknown type, whose fields keep their lines and columns."""
    fields = _fields(node)
    return cst.parse_expression(f"0({fields.replace(' ', '', 2).removesuffix(' ')})")


class _Downgrade(cst.CSTTransformer):
    def on_visit(self, node: cst.CSTNode) -> bool:
        return not isinstance(node, cst.BaseString)  # A string is rewritten whole.

    def leave_FunctionDef(self, original_node: cst.FunctionDef, updated_node: cst.FunctionDef) -> cst.FunctionDef:
        return _without_type_parameters(updated_node)

    def leave_ClassDef(self, original_node: cst.ClassDef, updated_node: cst.ClassDef) -> cst.ClassDef:
        return _without_type_parameters(updated_node)

    def leave_TypeAlias(self, original_node: cst.TypeAlias, updated_node: cst.TypeAlias) -> cst.Assign:
        return cst.Assign([cst.AssignTarget(updated_node.name)], updated_node.value)

    def leave_FormattedString(
        self, original_node: cst.FormattedString, updated_node: cst.FormattedString
    ) -> cst.BaseExpression:
        return original_node if _is_readable(original_node) else _as_call(original_node)

    def leave_ConcatenatedString(
        self, original_node: cst.ConcatenatedString, updated_node: cst.ConcatenatedString
    ) -> cst.BaseExpression:
        return original_node if _is_readable(original_node) else _as_call(original_node)

    def leave_TemplatedString(
        self, original_node: cst.TemplatedString, updated_node: cst.TemplatedString
    ) -> cst.BaseExpression:
        return _as_call(original_node)

    def leave_ExceptHandler(
        self, original_node: cst.ExceptHandler, updated_node: cst.ExceptHandler
    ) -> cst.ExceptHandler:
        caught = updated_node.type
        if isinstance(caught, cst.Tuple) and not caught.lpar:
            return updated_node.with_changes(type=caught.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()]))
        return updated_node
