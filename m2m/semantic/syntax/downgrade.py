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


def _plain_string(node: cst.CSTNode) -> cst.BaseExpression:
    return cst.SimpleString('"""' + "\n" * _code(node).count("\n") + '"""')


class _Downgrade(cst.CSTTransformer):
    def leave_FunctionDef(self, original_node: cst.FunctionDef, updated_node: cst.FunctionDef) -> cst.FunctionDef:
        return _without_type_parameters(updated_node)

    def leave_ClassDef(self, original_node: cst.ClassDef, updated_node: cst.ClassDef) -> cst.ClassDef:
        return _without_type_parameters(updated_node)

    def leave_TypeAlias(self, original_node: cst.TypeAlias, updated_node: cst.TypeAlias) -> cst.Assign:
        return cst.Assign([cst.AssignTarget(updated_node.name)], updated_node.value)

    def leave_FormattedString(
        self, original_node: cst.FormattedString, updated_node: cst.FormattedString
    ) -> cst.BaseExpression:
        try:
            ast.parse(f"({_code(updated_node)})")
        except SyntaxError:
            return _plain_string(original_node)
        return updated_node

    def leave_TemplatedString(
        self, original_node: cst.TemplatedString, updated_node: cst.TemplatedString
    ) -> cst.BaseExpression:
        return _plain_string(original_node)

    def leave_ExceptHandler(
        self, original_node: cst.ExceptHandler, updated_node: cst.ExceptHandler
    ) -> cst.ExceptHandler:
        caught = updated_node.type
        if isinstance(caught, cst.Tuple) and not caught.lpar:
            return updated_node.with_changes(type=caught.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()]))
        return updated_node
