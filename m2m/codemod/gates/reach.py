"""Which lines a gate decides, so that a finding can be traced to it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.source_file import SourceFile
from m2m.codemod.gates.references import references
from m2m.semantic.layout import module_name
from m2m.semantic.syntax.file_names import Function, Span, assignment, bound_name, extent

_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)


@dataclass(frozen=True)
class LineRange:
    path: str
    first: int
    last: int

    @property
    def size(self) -> int:
        return self.last - self.first

    def holds(self, path: str, line: int) -> bool:
        return path == self.path and self.first <= line <= self.last


@dataclass(frozen=True)
class GatedCode:
    """The code that one gate decides."""

    regions: tuple[LineRange, ...]
    """Its statements, and the functions and files around them, where values that it chose may end up."""
    binds: frozenset[tuple[str, str]]
    """The path and name of what its statements define outside any function."""
    reads: frozenset[tuple[str, str]]
    """The same for what they read, in their own file and in the file that it is imported from."""
    functions: frozenset[LineRange]

    def distance(self, path: str, line: int) -> int | None:
        """The size of the smallest region that holds a line."""
        return min((region.size for region in self.regions if region.holds(path, line)), default=None)

    def is_linked_to(self, other: "GatedCode") -> bool:
        """Whether two gates share a function or a name, so that they may only work together."""
        return bool(self.functions & other.functions or self.binds & other.reads or self.reads & other.binds)


def reach(edits: Edits, path: str, span: Span) -> GatedCode:
    regions: list[LineRange] = []
    functions, binds, reads = set(), set(), set()
    for source, chain in _statements(edits, path, span, set()):
        statement, file = chain[0], source.path
        around = [LineRange(file, n.lineno, n.end_lineno or 0) for n in chain[1:] if isinstance(n, Function)][:1]
        regions += [_decided(source, chain), *around, _whole(source), *map(_whole, _imported(edits, source, statement))]
        functions |= set(around)
        reads |= set(_names_read(edits, source, statement))
        binds |= set() if around else {(file, name) for name in _bound(statement)}
    return GatedCode(tuple(regions), frozenset(binds), frozenset(reads), frozenset(functions))


def _statements(
    edits: Edits, path: str, span: Span, seen: set[tuple[str, Span]]
) -> Iterator[tuple[SourceFile, list[ast.stmt]]]:
    """The statement that holds a gate with those around it, and the same for each read of its aliases."""
    if (path, span) in seen:
        return
    seen.add((path, span))
    source = edits[path]
    chain = _enclosing(source, span)
    yield source, chain
    pair = assignment(chain[0])
    if pair is None or isinstance(pair[1], ast.IfExp):
        return
    function = next((node for node in chain if isinstance(node, Function)), None)
    reads = [(path, read) for read in _reads(function or source.names.module, pair[0])]
    for reference in [] if function else references(edits, path, pair[0]):
        module = edits[reference.path].names.module if reference.binding else None
        spans = _reads(module, reference.binding[1]) if module and reference.binding else [reference.span]
        reads += [(reference.path, read) for read in spans if read]
    for file, read in reads:
        yield from _statements(edits, file, read, seen)


def _enclosing(source: SourceFile, span: Span) -> list[ast.stmt]:
    """The statements around a place, the innermost first."""
    statements = (node for node in reversed(source.names.nodes) if isinstance(node, ast.stmt))
    return [node for node in statements if span.line in extent(node)]


def _reads(scope: ast.AST, name: str) -> list[Span]:
    nodes = (node for node in ast.walk(scope) if isinstance(node, ast.Name))
    return [Span.of(node) for node in nodes if node.id == name and isinstance(node.ctx, ast.Load)]


def _decided(source: SourceFile, chain: list[ast.stmt]) -> LineRange:
    """The lines of a gate's statement, and the rest of its block if a branch leaves early."""
    statement, last = chain[0], chain[0].end_lineno
    if isinstance(statement, ast.If) and any(isinstance(n, _EXITS) for n in (*statement.body, *statement.orelse)):
        last = chain[1].end_lineno if len(chain) > 1 else _whole(source).last
    return LineRange(source.path, statement.lineno, last or 0)


def _whole(source: SourceFile) -> LineRange:
    return LineRange(source.path, 0, source.data.count(b"\n") + 1)


def _imported(edits: Edits, source: SourceFile, statement: ast.stmt) -> list[SourceFile]:
    """The downstream modules that a statement imports."""
    return _modules(
        edits, {module for name in _imports(source, statement) for module in (name, name.rpartition(".")[0])}
    )


def _names_read(edits: Edits, source: SourceFile, statement: ast.stmt) -> Iterator[tuple[str, str]]:
    nodes = list(ast.walk(statement))
    yield from ((source.path, node.id) for node in nodes if isinstance(node, ast.Name))
    origins = {*_imports(source, statement), *(origin for node in nodes for origin in source.names.resolve(node))}
    for other in _modules(edits, {origin.rpartition(".")[0] for origin in origins}):
        for module, _, name in (origin.rpartition(".") for origin in origins):
            if f".{module_name(other.path)}".endswith(f".{module}"):
                yield other.path, name


def _imports(source: SourceFile, statement: ast.stmt) -> list[str]:
    imports = (node for node in ast.walk(statement) if isinstance(node, ast.Import | ast.ImportFrom))
    return [source.names.imported(node, alias) for node in imports for alias in node.names]


def _modules(edits: Edits, names: set[str]) -> list[SourceFile]:
    endings = tuple(f".{name}" for name in names if name)
    return [source for source in edits if f".{module_name(source.path)}".endswith(endings)]


def _bound(statement: ast.stmt) -> Iterator[str]:
    """What the branches of a statement define. The locals of the functions among them do not count."""
    pending: list[ast.AST] = [statement]
    while pending:
        match pending.pop():
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
                yield name
            case ast.alias() as alias:
                yield bound_name(alias)
            case node:
                pending += ast.iter_child_nodes(node)
