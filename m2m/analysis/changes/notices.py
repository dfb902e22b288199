"""The parts of a definition that only announce a deprecation, and the names that they mention."""

import ast
import re
from collections.abc import Iterable, Iterator

from m2m.semantic.syntax.file_names import last_name

_ANNOUNCES = re.compile(r"(?i)^_*warn|deprecat")
# Quoted, called, or spelled as no word of prose is. The last is for a string that is a name and nothing else.
_CODE_WORD = re.compile(r"""(?<=[`'"~])[\w.]+(?=[`'"(=])|[\w.]+(?=\()|\b[\w.]*(?:_|\w\.\w|[a-z][A-Z])[\w.]*|^\w+$""")


def is_notice(node: ast.AST) -> bool:
    """Whether a statement only gives a warning, or imports a module for one."""
    match node:
        case ast.If(test, body, []) if not any(isinstance(part, ast.Call) for part in ast.walk(test)):
            return all(is_notice(line) or _is_message(line, body) for line in body)
        case ast.Expr(ast.Call() as call):
            return announces(call)
    return isinstance(node, ast.Import)


def _is_message(line: ast.stmt, block: list[ast.stmt]) -> bool:
    """Whether a statement puts a text in a variable for a warning in the same block."""
    match line:
        case ast.Assign([ast.Name(name)], ast.Constant(str()) | ast.JoinedStr()):
            parts = (part for other in block if other is not line and is_notice(other) for part in ast.walk(other))
            return any(isinstance(part, ast.Name) and part.id == name for part in parts)
    return False


def announces(node: ast.expr) -> bool:
    """Whether a call or a decorator is one such as `warn(...)` or `deprecated`."""
    return _ANNOUNCES.search(last_name(node.func if isinstance(node, ast.Call) else node)) is not None


def working_body(body: Iterable[ast.stmt]) -> list[ast.stmt]:
    """Some statements without docstrings, `pass`, imports and warnings."""
    kept = (line for line in body if not (is_notice(line) or isinstance(line, ast.Pass | ast.ImportFrom)))
    return [line for line in kept if not (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))]


def names_in(notice: ast.AST) -> Iterator[str]:
    """The identifiers and dotted names in the strings of a warning."""
    for part in ast.walk(notice):
        if isinstance(part, ast.Constant) and isinstance(part.value, str):
            yield from (word.strip(".") for word in _CODE_WORD.findall(part.value))
