"""One version of a changed file: its lines, its scopes, and the code that each lane runs."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from m2m.semantic.gates.versions import same_version
from m2m.semantic.syntax.parse import UnreadableSource, decode_source, parse

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom

_WORD = re.compile(r"[^\W\d]\w*")
# Deeper code is described by its lines, since `ast.unparse` and the walks here recurse.
_DEEPEST = 150


def words(lines: Iterable[str]) -> set[str]:
    """The identifiers in some lines of code, leaving out comments."""
    return {word for line in lines for word in _WORD.findall(line.partition("#")[0])}


def leaf(node: ast.AST) -> str:
    """The last name of `a.b.c`, `a.b.c(...)` or `a.b.c[...]`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=inner) | ast.Subscript(value=inner) | ast.Await(value=inner):
            return leaf(inner)
    return ""


def extent(node: ast.stmt) -> range:
    decorators = node.decorator_list if isinstance(node, Definition) else []
    return range(min([node.lineno, *(each.lineno for each in decorators)]), (node.end_lineno or node.lineno) + 1)


class Code:
    """A file that is not Python, or cannot be parsed, has lines and nothing else."""

    def __init__(self, path: str, data: bytes, gates: Collection[str]) -> None:
        self.data, self.gates = data, gates
        self.lines: list[str] = []
        self.tree: ast.Module | None = None
        self.nodes: list[ast.AST] = []
        try:
            text = decode_source(data)
            self.lines = text.split("\n")
            if path.endswith((".py", ".pyi")):
                tree = parse(text)
                self.tree, self.nodes = tree, _all_nodes(tree)
        except (SyntaxError, UnreadableSource, RecursionError):
            pass
        self.body = self.tree.body if self.tree else []

    def text(self, numbers: Iterable[int]) -> list[str]:
        return [self.lines[number - 1] for number in numbers if number <= len(self.lines)]

    def shape(self, scope: str, bare: bool = False) -> list[str]:
        """A scope's syntax, without its comments and its layout. If `bare`, also without its signatures' types."""
        return [ast.dump(_without_types(node) if bare else node) for node in self.scopes.get(scope, ())]

    @cached_property
    def words(self) -> set[str]:
        return words(self.lines)

    @cached_property
    def owners(self) -> dict[int, str]:
        """The class, function or method around each line. A nested function belongs to the one around it."""
        return {line: name for name, node in _definitions(self.body, "") for line in extent(node)}

    @cached_property
    def scopes(self) -> dict[str, list[Definition]]:
        """The definitions of each name. Gates may give it one for each lane."""
        scopes: dict[str, list[Definition]] = {}
        for name, node in _definitions(self.body, ""):
            scopes.setdefault(name, []).append(node)
        return scopes

    @cached_property
    def statements(self) -> dict[int, range]:
        """The lines of the simple statement around each line."""
        nodes = (node for node in self.nodes if isinstance(node, ast.stmt))
        return {line: extent(node) for node in nodes if not hasattr(node, "body") for line in extent(node)}

    @cached_property
    def imports(self) -> list[Import]:
        return [node for node in self.nodes if isinstance(node, Import)]

    @cached_property
    def aliases(self) -> dict[str, ast.expr]:
        """The module's names for a gate, as in `IS_OLD = version_is("1.0")`."""
        return {
            target.id: node.value
            for node in self.body
            if isinstance(node, ast.Assign | ast.AnnAssign)
            and node.value
            and self._truth(node.value, None, {}) is not None
            for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
            if isinstance(target, ast.Name)
        }

    def gate_version(self, node: ast.AST) -> str | None:
        """The version that a call of a gate function asks about."""
        match node:
            case ast.Call(args=[ast.Constant(value=str(version))]) if leaf(node) in self.gates:
                return version
        return None

    @cached_property
    def gate_calls(self) -> list[tuple[int, str]]:
        """The line and the version of each gate."""
        calls = (node for node in self.nodes if isinstance(node, ast.Call))
        return sorted((call.lineno, version) for call in calls if (version := self.gate_version(call)))

    def live(self, nodes: Iterable[ast.AST], release: str | None, nested: bool = True) -> Iterator[ast.AST]:
        """Every node that one lane can reach: main, or else that release. Without `nested`, not inside definitions."""
        for node in nodes:
            truth = self._truth(node.test, release, self.aliases) if isinstance(node, ast.If | ast.IfExp) else None
            if isinstance(node, ast.If) and truth is not None:
                taken = node.body if truth else node.orelse
                yield from self.live(taken, release, nested)
                if taken and isinstance(taken[-1], ast.Return | ast.Raise | ast.Continue):
                    return
            elif isinstance(node, ast.IfExp) and truth is not None:
                yield from self.live([node.body if truth else node.orelse], release, nested)
            else:
                yield node
                if nested or not isinstance(node, Definition):
                    for children in _children(node):
                        yield from self.live(children, release, nested)

    def chosen(self, value: ast.expr, release: str | None) -> ast.expr:
        """The side of `a if gate else b` that a lane takes."""
        while isinstance(value, ast.IfExp) and (truth := self._truth(value.test, release, self.aliases)) is not None:
            value = value.body if truth else value.orelse
        return value

    def _truth(self, test: ast.expr, release: str | None, aliases: dict[str, ast.expr]) -> bool | None:
        if (version := self.gate_version(test)) is not None:
            return release is not None and same_version(version, release)
        match test:
            case ast.Name(id=name) if name in aliases:
                return self._truth(aliases[name], release, {})
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                truth = self._truth(operand, release, aliases)
                return None if truth is None else not truth
            case ast.BoolOp(op=operator, values=values):
                deciding = isinstance(operator, ast.Or)
                truths = [self._truth(value, release, aliases) for value in values]
                return deciding if deciding in truths else None if None in truths else not deciding
        return None


def _children(node: ast.AST) -> Iterator[list[ast.AST]]:
    """A node's children, block by block. Annotations say nothing about what runs."""
    for field, value in ast.iter_fields(node):
        if field not in ("annotation", "returns"):
            yield [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, ast.AST)]


def _without_types(definition: Definition) -> ast.Module:
    bare = ast.parse(ast.unparse(definition))
    for node in ast.walk(bare):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, Function):
            node.returns = None
    return bare


def _definitions(nodes: Iterable[ast.AST], prefix: str) -> Iterator[tuple[str, Definition]]:
    for node in nodes:
        if isinstance(node, Definition):
            yield prefix + node.name, node
            if isinstance(node, ast.ClassDef):
                yield from _definitions(node.body, f"{prefix}{node.name}.")
        elif not isinstance(node, ast.expr):
            yield from _definitions(ast.iter_child_nodes(node), prefix)


def _all_nodes(tree: ast.AST) -> list[ast.AST]:
    nodes, level = [], [tree]
    for _ in range(_DEEPEST):
        nodes += level
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return nodes
    raise RecursionError
