"""Adding an import, and removing those that edits have left unused."""

import ast
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import libcst as cst
from libcst.helpers import get_full_name_for_node

from m2m.adapt.layout import BlockEditor, Piece, Statement, without
from m2m.adapt.sources import Source

Binding = tuple[str, str]
"""The qualified name of a function (empty for the module), and a name in it. `import a.b` binds the name `a.b`."""

_KEPT = re.compile(r"#\s*noqa(?!:)|F401")


def add_import(source: Source, module: str, name: str) -> Source:
    """Have `from module import name` among the imports that open the file, unless it is there."""
    body = list(source.module.body)
    end = next((index for index, line in enumerate(body) if not _opens_file(line, index)), len(body))
    clauses = {index: found for index, line in enumerate(body[:end]) if (found := _import_from(line, module))}
    if any(alias.evaluated_name == name and not alias.asname for _, aliases in clauses.values() for alias in aliases):
        return source
    if clauses:
        index = min(clauses)
        body[index] = body[index].with_changes(body=[_with_alias(*clauses[index], name)])
    else:
        after_docstring = end == 1 and isinstance(source.names.module.body[0], ast.Expr)
        if end == 0 and body:
            gap = 2 if isinstance(body[0], cst.FunctionDef | cst.ClassDef) else 1
            body[0] = body[0].with_changes(leading_lines=[cst.EmptyLine()] * gap)
        new = cst.parse_statement(f"from {module} import {name}")
        body.insert(end, new.with_changes(leading_lines=[cst.EmptyLine()] * after_docstring))
    return source.with_text(source.module.with_changes(body=body).code)


def remove_unused_imports(original: Source, source: Source, exported: Callable[[str], bool]) -> Source:
    """Remove the imports that `original` used and `source` does not, but for the names that are `exported`."""
    # Removing the last import under `if TYPE_CHECKING:` leaves that name unused in turn.
    while unused := {
        (scope, name)
        for scope, name in imported_names(source)
        if original.names.may_read(scope, name)
        and not source.names.may_read(scope, name.partition(".")[0])
        and (scope or not exported(name))
    }:
        source, before = remove_bindings(source, unused), source
        if source == before:
            break
    return source


def remove_bindings(source: Source, bindings: Iterable[Binding]) -> Source:
    """Remove the imports, and the assignments of `True` or `False`, that bind these names."""
    return source.transformed(_Remover(set(bindings))).checked_against(source)


def imported_names(source: Source) -> set[Binding]:
    """What a file imports for the sake of the name. One that is tried, named after itself or `noqa` has other ends."""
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
            case cst.Import(names=[*aliases]) | cst.ImportFrom(names=[*aliases]) if any(map(self._goes, aliases)):
                bracket = node.rpar if isinstance(node, cst.ImportFrom) else None
                closing = bracket.whitespace_before if bracket else cst.SimpleWhitespace("")
                names, closing = without(aliases, self._goes, closing)
                if not names:
                    return None
                return node.with_changes(names=names, **({"rpar": cst.RightParen(closing)} if bracket else {}))
        return node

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


def _import_from(line: Statement, module: str) -> tuple[cst.ImportFrom, list[cst.ImportAlias]] | None:
    match line:
        case cst.SimpleStatementLine(body=[cst.ImportFrom(names=[*aliases]) as node]):
            origin = "." * len(node.relative) + ((node.module and get_full_name_for_node(node.module)) or "")
            return (node, aliases) if origin == module else None
    return None


def _with_alias(node: cst.ImportFrom, aliases: list[cst.ImportAlias], name: str) -> cst.ImportFrom:
    """Add a name in the list's own layout, and in its place if the list is sorted."""
    opening = node.lpar.whitespace_after if node.lpar else None
    gap: cst.BaseParenthesizableWhitespace = cst.SimpleWhitespace(" ")
    if isinstance(opening, cst.ParenthesizedWhitespace):
        gap = opening.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[])
    index = next((index for index, alias in enumerate(aliases) if alias.evaluated_name > name), len(aliases))
    new = cst.ImportAlias(cst.Name(name), comma=cst.Comma(whitespace_after=gap))
    if index < len(aliases):
        return node.with_changes(names=[*aliases[:index], new, *aliases[index:]])
    last = aliases[-1]
    if isinstance(last.comma, cst.Comma) and isinstance(
        end := last.comma.whitespace_after, cst.ParenthesizedWhitespace
    ):
        # The comment after the last name stays with it.
        gap = gap.with_changes(first_line=end.first_line) if isinstance(gap, cst.ParenthesizedWhitespace) else gap
        new = new.with_changes(comma=cst.Comma(whitespace_after=end.with_changes(first_line=cst.TrailingWhitespace())))
    else:
        new = new.with_changes(comma=last.comma)
    return node.with_changes(names=[*aliases[:-1], last.with_changes(comma=cst.Comma(whitespace_after=gap)), new])
