"""What the names of one file stand for, as far as that file alone can tell."""

import ast
import warnings
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from m2m.semantic.syntax.parse import UnreadableSource, parse_native

Function = ast.FunctionDef | ast.AsyncFunctionDef
Place = tuple[str, ast.AST, ast.AST]
"""The qualified name of the definition around a node, the node's parent, and the node."""

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_LEAVES = (ast.Name, ast.Constant, ast.expr_context)
_LONGEST_QUOTED_CODE = 500


class Span(NamedTuple):
    """Where an expression stands. Columns count UTF-8 bytes, as the parser does."""

    line: int
    column: int
    end_line: int
    end_column: int

    @classmethod
    def of(cls, node: ast.expr) -> "Span":
        return cls(node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0)


@dataclass(frozen=True, eq=False)
class FileNames:
    module: ast.Module
    path: str = ""

    @cached_property
    def places(self) -> list[Place]:
        """Every node, each before those inside it."""
        places: list[Place] = [("", self.module, node) for node in self.module.body]
        for scope, _, parent in places:
            if isinstance(parent, _DEFINITIONS):
                scope = f"{scope}.{parent.name}".lstrip(".")
            if not isinstance(parent, _LEAVES):
                places += [(scope, parent, node) for node in ast.iter_child_nodes(parent)]
        return places

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for _, _, node in self.places]

    @cached_property
    def functions(self) -> dict[str, list[Function]]:
        """The functions by qualified name. Branches may define one several times."""
        table: dict[str, list[Function]] = {}
        for scope, _, node in self.places:
            if isinstance(node, Function):
                table.setdefault(f"{scope}.{node.name}".lstrip("."), []).append(node)
        return table

    @cached_property
    def _reads(self) -> set[tuple[str, str]]:
        """Each name that may be read, with every scope around the read. A test's parameter reads a module's fixture."""
        reads = set()
        for scope, parent, node in self.places:
            if isinstance(node, ast.arg):
                reads.add(("", node.arg))
            elif isinstance(node, ast.Name | ast.Attribute) and (
                not isinstance(node.ctx, ast.Store) or isinstance(parent, ast.AugAssign)
            ):
                reads.add((scope, dotted(node)))
            elif text := string(node):
                reads.update((scope, name) for name in _names_in(text))
        return {(outer, name) for scope, name in reads for outer in _scopes_around(scope)}

    def may_read(self, scope: str, name: str) -> bool:
        """Whether a name such as `a` or `a.b` may be read in a function or, with an empty scope, in the file."""
        return (scope, name) in self._reads

    @cached_property
    def imports(self) -> dict[str, list[str]]:
        """The dotted names that each local name is imported from, in any scope or branch."""
        table: dict[str, list[str]] = {}
        for node in self.nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    name = bound_name(alias)
                    whole = isinstance(node, ast.ImportFrom) or alias.asname
                    table.setdefault(name, []).append(self.imported(node, alias) if whole else name)
        return table

    @cached_property
    def once(self) -> set[str]:
        return bound_once(self.nodes)

    @cached_property
    def values(self) -> dict[str, ast.expr]:
        """What each name holds that is assigned once in the whole file, and bound in no other way."""
        return {name: value for name, value in filter(None, map(assignment, self.nodes)) if name in self.once}

    def imported(self, statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> str:
        """The dotted name that one clause of an import asks for. A relative one starts at the repository's root."""
        if isinstance(statement, ast.Import):
            return alias.name
        package = self.path.split("/")[: -statement.level] if statement.level else []
        return ".".join(filter(None, [*package, statement.module, alias.name]))

    def resolve(self, node: ast.AST) -> list[str]:
        """The imported names that `a` or `a.b.c` may stand for."""
        head, dot, rest = dotted(node).partition(".")
        return [origin + dot + rest for origin in self.imports.get(head, ())]


def dotted(node: ast.AST) -> str:
    """`a.b.c` as text. Any other expression gives an empty string."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


def extent(node: ast.stmt) -> range:
    """The lines of a statement, with its decorators."""
    decorators = node.decorator_list if isinstance(node, _DEFINITIONS) else []
    return range(min([node.lineno, *(each.lineno for each in decorators)]), (node.end_lineno or node.lineno) + 1)


def last_name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else dotted(node)


def string(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def assignment(node: ast.AST) -> tuple[str, ast.expr] | None:
    """The name and value of `name = value`, with or without an annotation."""
    match node:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
            return name, value
    return None


def bound_once(nodes: Iterable[ast.AST]) -> set[str]:
    counts = Counter(name for node in nodes for name in binds(node))
    return {name for name, count in counts.items() if count == 1}


def binds(node: ast.AST) -> list[str]:
    """The names that one node binds or declares."""
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
            return [name]
        case ast.alias():
            return [bound_name(node)]
        case ast.Global(names) | ast.Nonlocal(names):
            return names
    # Definitions, `except ... as name` and the captures of a `match`.
    return [name for name in (getattr(node, "name", None), getattr(node, "rest", None)) if isinstance(name, str)]


def _scopes_around(scope: str) -> list[str]:
    """`a.b` gives itself, `a` and the module."""
    return ["", *(scope.rsplit(".", cut)[0] for cut in range(scope.count(".") + 1))]


def _names_in(text: str) -> set[str]:
    """The names in a string that is code, such as a quoted annotation or an entry of `__all__`."""
    if text.isidentifier():
        return {text}
    if len(text) < _LONGEST_QUOTED_CODE:
        with suppress(SyntaxError, UnreadableSource), warnings.catch_warnings(action="ignore"):
            return {dotted(node) for node in ast.walk(parse_native(text.strip()))}
    return set()
