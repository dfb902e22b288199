"""What a function's text shows that it may alter, beyond its own variables."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

Function = ast.FunctionDef | ast.AsyncFunctionDef

_PLAIN_DECORATORS = frozenset(
    ["property", "setter", "deleter", "staticmethod", "classmethod", "abstractmethod", "overload", "override", "final"]
) | {"contextmanager", "asynccontextmanager"}
_ONLY_TELL = frozenset(["warn", "debug", "info", "warning", "error", "exception", "exit", "sleep", "write", "flush"])


@dataclass(frozen=True)
class Effects:
    shared: set[str] = field(default_factory=set)
    """The names of what it alters by way of a module's variable or a class."""
    given: set[str] = field(default_factory=set)
    """The attributes that it alters on objects that it was given."""
    statements: dict[str, str] = field(default_factory=dict)
    """For the text of each statement that alters something by way of a module's variable: that variable."""


def effects_of(functions: Iterable[Function]) -> Effects:
    effects = Effects()
    for function in functions:
        nodes = list(ast.walk(function))
        declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        local = {node.arg for node in nodes if isinstance(node, ast.arg)} - {"cls"}
        local |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        effects.shared.update(declared)
        for statement in (node for node in nodes if isinstance(node, ast.stmt)):
            for target in _altered(statement):
                root, name = root_of(target), last_name(target)
                if root and root not in local - declared:
                    effects.shared.add(name)
                    effects.statements[ast.dump(statement)] = root
                elif name != root and not (root == "self" and function.name == "__init__"):
                    effects.given.add(name)
    return effects


def root_of(node: ast.AST) -> str:
    """The variable with which `a.b[c].d` starts. Empty for any other kind of expression."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def is_plain_decorator(node: ast.expr) -> bool:
    return last_name(node) in _PLAIN_DECORATORS


def last_name(node: ast.AST) -> str:
    while isinstance(node, ast.Subscript):
        node = node.value
    return node.attr if isinstance(node, ast.Attribute) else root_of(node)


def _altered(statement: ast.stmt) -> Iterator[ast.AST]:
    """What a statement stores into. A method whose result is dropped is taken to alter its object."""
    match statement:
        case ast.Assign(targets=targets) | ast.Delete(targets=targets):
            flat = (each for target in targets for each in getattr(target, "elts", [target]))
            yield from (each for each in flat if not isinstance(each, ast.Name))
        case ast.AugAssign(target=target) | ast.AnnAssign(target=target) if not isinstance(target, ast.Name):
            yield target
        case ast.Expr(value=ast.Call(func=ast.Name(id="setattr" | "delattr"), args=[target, *_])):
            yield target
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=target, attr=method))) if method not in _ONLY_TELL:
            yield target
