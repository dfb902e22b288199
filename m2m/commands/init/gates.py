"""Finding the functions with which the downstream asks "is the upstream exactly this version?"."""

import ast
import re
import warnings

from m2m.commands.init.checkout import ProjectTexts
from m2m.commands.init.dependencies import has_word

_CALL_WITH_VERSION = re.compile(r"""\b(\w+)\(\s*["']v?\d+\.\d+[\w.+]*["']\s*\)""")
_DEFINITION = re.compile(r"^[ \t]*def[ \t]+(\w+)\(", re.MULTILINE)


def find_gates(checkout: ProjectTexts, names: list[str]) -> list[str]:
    """Functions of one argument that compare it for equality with the version of an upstream known by `names`."""
    called = {name for _, text in checkout.python_files() for name in _CALL_WITH_VERSION.findall(text)}
    gates: set[str] = set()
    for _, text in checkout.python_files():
        wanted = {name for name in _DEFINITION.findall(text) if name in called or "version" in name.lower()}
        if wanted and (module := _parse(text)):
            functions = (node for node in module.body if isinstance(node, ast.FunctionDef) and node.name in wanted)
            gates |= {function.name for function in functions if _is_gate(function, module, names)}
    return sorted(gates)


def _parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _is_gate(function: ast.FunctionDef, module: ast.Module, names: list[str]) -> bool:
    parameters = function.args.posonlyargs + function.args.args
    if not parameters or len(parameters) - len(function.args.defaults) > 1:
        return False
    # A gate that is taken for `equals` and is not would hide breaks, so every `return` must be an equality.
    returned = [node.value for node in ast.walk(function) if isinstance(node, ast.Return)]
    answers = [value for value in returned if not (isinstance(value, ast.Constant) and value.value is False)]
    if not answers or not all(_is_equality(value) for value in answers):
        return False
    return any(has_word(text, name) for text in _sources(function, module) for name in names)


def _is_equality(node: ast.expr | None) -> bool:
    if not isinstance(node, ast.Compare) or [type(operator) for operator in node.ops] != [ast.Eq]:
        return False
    return not any(isinstance(side, ast.Constant) for side in (node.left, *node.comparators))


def _sources(function: ast.FunctionDef, module: ast.Module) -> list[str]:
    """The function's code, and where the module gets the names that it reads."""
    read = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
    sources = [ast.unparse(function)]
    for statement in module.body:
        if isinstance(statement, ast.Import):
            sources += [alias.name for alias in statement.names if _bound(alias) & read]
        elif _bound(statement) & read:
            sources.append(ast.unparse(statement))
    return sources


def _bound(statement: ast.AST) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    nodes = list(ast.walk(statement))
    imported = {node.asname or node.name.partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
    return imported | {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
