"""A function's body without what does not run: comments, docstrings, annotations and formatting."""

import ast
import difflib

from m2m.semantic.syntax.code import Function
from m2m.semantic.syntax.parse import UnreadableSource
from m2m.semantic.syntax.summarize import FunctionNode, parse_function
from m2m.util.run_cache import run_cache


def tree_of(text: str) -> FunctionNode | None:
    """The syntax tree of a function's text. None if it has no text or cannot be parsed."""
    try:
        return parse_function(text) if text else None
    except UnreadableSource:
        return None


@run_cache(2048)
def statements(text: str) -> tuple[str, ...]:
    """The body in a normal form, a line for each statement or clause."""
    tree = tree_of(text)
    try:
        body = _Strip().generic_visit(ast.Module(tree.body, [])) if tree else None
        lines = ast.unparse(body).split("\n") if body else []
    except RecursionError:
        return ()
    return tuple(line for line in lines if line.strip() not in ("", "pass"))


def without_blanks(code: str) -> str:
    """Code without its empty lines and blanked docstrings, so that adding a comment leaves it equal."""
    return "\n".join([line for line in code.split("\n") if line.strip() not in ("", '""')])


def same_code(one: Function, other: Function) -> bool:
    """Whether two functions differ at most in comments, docstrings and empty lines."""
    return one.text == other.text or without_blanks(one.code) == without_blanks(other.code)


def is_placeholder(text: str) -> bool:
    """Whether a function's body is empty, or only raises NotImplementedError."""
    return all(line.startswith("raise NotImplemented") for line in statements(text))


@run_cache(2048)
def difference(old: str, new: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The statements removed, and those added."""
    if old == new:
        return (), ()
    before, after = statements(old), statements(new)
    edits = [edit for edit in difflib.SequenceMatcher(None, before, after, False).get_opcodes() if edit[0] != "equal"]
    removed = tuple(line.strip() for _, start, end, _, _ in edits for line in before[start:end])
    return removed, tuple(line.strip() for _, _, _, start, end in edits for line in after[start:end])


class _Strip(ast.NodeTransformer):
    """Removes docstrings, annotations and casts."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return ast.Assign([node.target], self.visit(node.value), lineno=node.lineno) if node.value else None

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        node.body.append(ast.Pass())
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        is_cast = name == "cast" and len(node.args) == 2 and not node.keywords
        return self.generic_visit(node.args[1] if is_cast else node)
