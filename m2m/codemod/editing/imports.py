"""Adding an import, and removing those that edits have left unused."""

import ast
import re
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

import libcst as cst
from libcst.helpers import get_full_name_for_node

from m2m.codemod.editing.layout import BlockEditor, Piece, Statement, blank_lines, inserted, spaced, statements, without
from m2m.codemod.editing.source_file import SourceFile

Binding = tuple[str, str]
"""The qualified name of a function (empty for the module), and a name in it. `import a.b` binds the name `a.b`."""

_KEPT = re.compile(r"#\s*noqa(?!:)|F401")


class ImportSpec(NamedTuple):
    """`from module import name as alias`, or without a name, `import module as alias`."""

    module: str
    name: str = ""
    alias: str = ""

    @classmethod
    def of(cls, symbol: str, local: str) -> "ImportSpec":
        """The import that binds a module, or a name in one, to a local name."""
        module, _, name = symbol.rpartition(".")
        alias = "" if local == name else local
        return cls(module, name, alias) if module else cls(name, "", alias)

    def __str__(self) -> str:
        head = f"from {self.module} import {self.name}" if self.name else f"import {self.module}"
        return f"{head} as {self.alias}" if self.alias else head

    @property
    def line(self) -> cst.SimpleStatementLine:
        return cst.ensure_type(cst.parse_statement(str(self)), cst.SimpleStatementLine)


def opening_length(body: Sequence[Statement]) -> int:
    """How many statements make up the docstring and the imports that open a file."""
    return next((index for index, line in enumerate(body) if not _opens_file(line, index)), len(body))


def imports_length(body: Sequence[Statement]) -> int:
    """Like `opening_length`, but with the `if` blocks among those imports that hold nothing but imports."""
    others = (index for index, line in enumerate(body) if not (_opens_file(line, index) or _only_imports(line)))
    return next(others, len(body))


def _only_imports(node: cst.CSTNode | None) -> bool:
    match node:
        case cst.If(body=block, orelse=orelse):
            return _only_imports(block) and (orelse is None or _only_imports(orelse))
        case cst.Else(body=block):
            return _only_imports(block)
        case cst.IndentedBlock():
            return all(_opens_file(line, 1) for line in statements(node))
    return False


def origin_of(line: Statement) -> str:
    """The module that a statement imports, or imports from. Empty for any other statement."""
    match line:
        case cst.SimpleStatementLine(body=[cst.ImportFrom() as node]):
            return "." * len(node.relative) + ((node.module and get_full_name_for_node(node.module)) or "")
        case cst.SimpleStatementLine(body=[cst.Import(names=[first, *_])]):
            return first.evaluated_name
    return ""


def has_neighbour(body: Sequence[Statement], new: ImportSpec) -> bool:
    """Whether the opening imports include one from the same package, next to which this one can be sorted."""
    return bool(_neighbours(body, new))


def with_import(body: Sequence[Statement], new: ImportSpec) -> list[Statement]:
    """A module's statements with an import added to those at its top, unless it is there already."""
    body, end = list(body), opening_length(body)
    clauses = {index: found for index, line in enumerate(body[:end]) if (found := _import_from(line, new.module))}
    present = ((each.evaluated_name, each.evaluated_alias or "") for _, names in clauses.values() for each in names)
    if (new.name, new.alias) in present or any(_is_line(line, new) for line in body[:end]):
        return body
    plain = [index for index, (_, names) in clauses.items() if not any(each.asname for each in names)]
    if plain and new.name and not new.alias:
        body[plain[0]] = body[plain[0]].with_changes(body=[_with_name(*clauses[plain[0]], new.name)])
    elif neighbours := _neighbours(body, new):
        index = next((index for index in neighbours if _rank(body[index]) > _rank(new.line)), neighbours[-1] + 1)
        # Before its neighbours, it takes over the gap that opens their paragraph.
        gap = blank_lines(body[index]) if index == neighbours[0] else 0
        if gap:
            body[index] = body[index].with_changes(leading_lines=body[index].leading_lines[gap:])
        body.insert(index, spaced(new.line, gap))
    elif _is_standard(new.module) and (
        others := [n for n in range(end) if origin_of(body[n]) not in ("", "__future__")]
    ):
        # The standard library's paragraph comes first.
        own = [n for n in others if _is_standard(origin_of(body[n]))]
        index = next((n for n in own if _rank(body[n]) > _rank(new.line)), own[-1] + 1 if own else others[0])
        line = new.line
        if index == others[0]:
            line = line.with_changes(leading_lines=body[index].leading_lines)
            body[index] = body[index].with_changes(leading_lines=[cst.EmptyLine(indent=False)] * (not own))
        body.insert(index, line)
    else:
        body[end : end + 1] = [spaced(new.line, 1 if end else 0), *(spaced(line, 1) for line in body[end : end + 1])]
    return body


def after_opening(body: Sequence[Statement], added: Sequence[Statement]) -> list[Statement]:
    """A module's statements with some more just after its opening imports, each in a paragraph of its own."""
    end = opening_length(body)
    middle = [spaced(line, 1 if end + n else 0) for n, line in enumerate([*added, *body[end : end + 1]])]
    return [*body[:end], *middle, *body[end + 1 :]]


def with_aliases(
    line: cst.SimpleStatementLine, wanted: Callable[[cst.ImportAlias], bool]
) -> cst.SimpleStatementLine | None:
    """An import statement with only some of its names. None if it has none of them."""
    node = _without_aliases(line.body[0], lambda alias: not wanted(alias))
    return line.with_changes(body=[node]) if node else None


def remove_unused_imports(
    original: SourceFile, source: SourceFile, exported: Callable[[str], bool], kept: Collection[Binding] = ()
) -> SourceFile:
    """Remove the imports that `original` used and `source` does not, except `kept` and `exported` names."""
    # Removing the last import under `if TYPE_CHECKING:` leaves that name unused in turn.
    while unused := {
        (scope, name)
        for scope, name in imported_names(source).difference(kept)
        if original.names.may_read(scope, name)
        and not source.names.may_read(scope, name.partition(".")[0])
        and (scope or not exported(name))
    }:
        source, before = remove_bindings(source, unused), source
        if source == before:
            break
    return source


def remove_bindings(source: SourceFile, bindings: Iterable[Binding]) -> SourceFile:
    """Remove the imports, and the assignments of `True` or `False`, that bind these names."""
    return source.transformed(_Remover(set(bindings))).checked_against(source)


def imported_names(source: SourceFile) -> set[Binding]:
    """The imports that are there only to bind a name.

    That leaves out one in a `try` block, a re-export such as `import a as a`, and one marked `noqa`.
    """
    return {
        (scope, alias.asname or alias.name)
        for scope, parent, node in source.names.places
        if isinstance(node, ast.Import | ast.ImportFrom) and not (isinstance(parent, ast.ClassDef) or _is_tried(parent))
        for alias in node.names
        if alias.name not in (alias.asname, "*")
        and not any(_KEPT.search(source.lines[line - 1]) for line in (node.lineno, alias.lineno))
    }


def _is_tried(parent: ast.AST) -> bool:
    """Whether a block is there to see if its imports succeed, or to stand in for those that did not."""
    if isinstance(parent, ast.Try):
        return all(isinstance(line, ast.Import | ast.ImportFrom | ast.Assign) for line in parent.body)
    return isinstance(parent, ast.ExceptHandler)


class _Remover(BlockEditor):
    def __init__(self, bindings: set[Binding]) -> None:
        super().__init__()
        self._bindings = bindings
        self._scope: list[str] = []

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, cst.FunctionDef | cst.ClassDef):
            self._scope.append(node.name.value)
        return not isinstance(node, cst.SimpleStatementLine | cst.BaseExpression | cst.Parameters)

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if isinstance(original_node, cst.FunctionDef | cst.ClassDef):
            self._scope.pop()
        return super().on_leave(original_node, updated_node)

    def rewrite(self, body: Sequence[Statement], top: bool) -> Sequence[Piece]:
        return [piece for statement in body for piece in self._rewrite(statement)]

    def _rewrite(self, line: Statement) -> Sequence[Piece]:
        if not isinstance(line, cst.SimpleStatementLine):
            return [line]
        kept = [part for part in map(self._trimmed, line.body) if part]
        if kept == list(line.body):
            return [line]
        if not kept:
            return line.leading_lines
        return [line.with_changes(body=[*kept[:-1], kept[-1].with_changes(semicolon=cst.MaybeSentinel.DEFAULT)])]

    def _trimmed(self, node: cst.BaseSmallStatement) -> cst.BaseSmallStatement | None:
        match node:
            case (
                cst.Assign(targets=[cst.AssignTarget(target=cst.Name() as name)])
                | cst.AnnAssign(target=cst.Name() as name)
            ):
                literal = isinstance(node.value, cst.Name) and node.value.value in ("True", "False")
                return None if literal and self._unwanted(name.value) else node
        return _without_aliases(node, self._goes)

    def _goes(self, alias: cst.ImportAlias) -> bool:
        return self._unwanted(alias.evaluated_alias or alias.evaluated_name)

    def _unwanted(self, name: str) -> bool:
        return (".".join(self._scope), name) in self._bindings


def _opens_file(line: Statement, index: int) -> bool:
    match line:
        case cst.SimpleStatementLine(body=[cst.Expr(value=cst.SimpleString() | cst.ConcatenatedString())]):
            return index == 0
        case cst.SimpleStatementLine(body=parts):
            return all(isinstance(part, cst.Import | cst.ImportFrom) for part in parts)
    return False


def _without_aliases(
    node: cst.BaseSmallStatement, unwanted: Callable[[cst.ImportAlias], bool]
) -> cst.BaseSmallStatement | None:
    match node:
        case cst.Import(names=[*aliases]) | cst.ImportFrom(names=[*aliases]) if any(map(unwanted, aliases)):
            bracket = node.rpar if isinstance(node, cst.ImportFrom) else None
            closing = bracket.whitespace_before if bracket else cst.SimpleWhitespace("")
            names, closing = without(aliases, unwanted, closing)
            if not names:
                return None
            return node.with_changes(names=names, **({"rpar": cst.RightParen(closing)} if bracket else {}))
    return node


def _import_from(line: Statement, module: str) -> tuple[cst.ImportFrom, list[cst.ImportAlias]] | None:
    match line:
        case cst.SimpleStatementLine(body=[cst.ImportFrom(names=[*aliases]) as node]) if origin_of(line) == module:
            return node, aliases
    return None


def _neighbours(body: Sequence[Statement], new: ImportSpec) -> list[int]:
    package = new.module.partition(".")[0]
    return [index for index in range(opening_length(body)) if origin_of(body[index]).partition(".")[0] == package]


def _is_line(line: Statement, new: ImportSpec) -> bool:
    return isinstance(line, cst.SimpleStatementLine) and line.body[0].deep_equals(new.line.body[0])


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def _rank(line: Statement) -> tuple[bool, str]:
    """isort's order within a package."""
    return isinstance(line, cst.SimpleStatementLine) and isinstance(line.body[0], cst.ImportFrom), origin_of(line)


def _name_rank(name: str) -> tuple[int, str]:
    """isort's order within a statement: constants, classes, then the rest."""
    return 0 if name.isupper() and len(name) > 1 else 1 if name[:1].isupper() else 2, name.lower()


def _with_name(node: cst.ImportFrom, aliases: list[cst.ImportAlias], name: str) -> cst.ImportFrom:
    """Add a name in the list's own layout, and in its place if the list is sorted."""
    later = (index for index, alias in enumerate(aliases) if _name_rank(alias.evaluated_name) > _name_rank(name))
    opening = node.lpar.whitespace_after if node.lpar else cst.SimpleWhitespace("")
    new = cst.ImportAlias(cst.Name(name))
    return node.with_changes(names=inserted(aliases, next(later, len(aliases)), new, opening))
