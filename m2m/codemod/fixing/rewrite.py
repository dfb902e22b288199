"""Carrying out the changes to one file, with a gate wherever the lanes differ."""

import re
from collections.abc import Sequence
from typing import Any, cast

import libcst as cst

from m2m.codemod.editing.imports import remove_unused_imports
from m2m.codemod.editing.layout import Statement, comments, gate_statement, spaced
from m2m.codemod.editing.source_file import SourceFile
from m2m.codemod.fixing.document import Document, grouped
from m2m.codemod.fixing.fallbacks import Fallbacks
from m2m.codemod.fixing.gate_function import GateFunction
from m2m.codemod.fixing.model import AddGate, AddImport, Change, ReplaceNode, is_gated
from m2m.codemod.fixing.reimport import ImportPlan
from m2m.codemod.fixing.task import FixContext
from m2m.codemod.gates.references import references

_BARE_PARENTS = (cst.Assign, cst.AnnAssign, cst.Return, cst.Element, cst.Arg)


def rewrite(work: FixContext, path: str, changes: Sequence[Change]) -> SourceFile:
    document, gate = work.document(path), work.gate
    original, gated = document.source, [change for change in changes if is_gated(change)]
    function = gate if gated and isinstance(gate, GateFunction) else None
    imports = ImportPlan(document, function.condition if function else "", changes, work.import_acts(path))
    needed = [function.needed_import(original, imports.gate_line(change)) for change in gated] if function else []
    module = original.module.visit(_Gating(document, changes, imports))
    module = imports.finished(module, next(filter(None, needed), None))
    if isinstance(gate, Fallbacks):
        module = gate.with_version(document, module, {getattr(change, "condition", "") for change in gated})
    return remove_unused_imports(
        original,
        original.with_text(module.code).checked_against(original),
        lambda name: bool(references(work.files, path, name)),
    )


class _Replacing(cst.CSTTransformer):
    """Makes some changes with no gate. It enters only the nodes that lead to one."""

    def __init__(self, document: Document, changes: Sequence[Change]) -> None:
        self.changes = [change for change in changes if isinstance(change, ReplaceNode)]
        self._by_node = grouped(self.changes, lambda change: change.node)
        nodes = (change.node for change in changes if not isinstance(change, AddImport))
        self._wanted = {outer for node in nodes for outer in document.around(node)}

    def on_visit(self, node: cst.CSTNode) -> bool:
        return node in self._wanted

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        for change in self._by_node.get(original_node, ()):
            updated_node = change.make(updated_node)
        return updated_node


class _Gating(_Replacing):
    """Writes each gated expression, statement or function once for each lane. Nested gates join the outermost."""

    def __init__(self, document: Document, changes: Sequence[Change], imports: ImportPlan) -> None:
        super().__init__(document, changes)
        self._document, self._imports = document, imports
        self._hosts = {change.host: change.condition for change in self.changes if change.host}
        self._for_main = _Replacing(document, changes)
        self._for_release = _Replacing(document, [change for change in self.changes if not change.host])
        self._after = {change.node: change for change in changes if isinstance(change, AddGate)}

    def on_visit(self, node: cst.CSTNode) -> bool:
        return node not in self._hosts and super().on_visit(node)

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if original_node in self._hosts:
            return self._both(original_node)
        node = super().on_leave(original_node, updated_node)
        if added := self._after.get(original_node):
            sides = ([cst.parse_statement(code)] if code else [] for code in (added.on_release, added.on_main))
            gate = gate_statement(added.condition, *sides)
            return cst.FlattenSentinel([node, spaced(gate, isinstance(node, cst.FunctionDef))])
        if isinstance(original_node, cst.If) and self._is_only_a_gate(original_node.orelse):
            return node.with_changes(orelse=node.orelse.body.body[0])
        return self._imports.rewritten(original_node, node)

    def _is_only_a_gate(self, orelse: cst.If | cst.Else | None) -> bool:
        """Whether an `else` holds nothing but a gate, and so can become `elif`."""
        match orelse:
            case cst.Else(body=cst.IndentedBlock(body=[cst.SimpleStatementLine() as only])) if only in self._hosts:
                return len(comments(orelse)) == len(comments(only.with_changes(leading_lines=[])))
        return False

    def _both(self, host: cst.CSTNode) -> cst.CSTNode:
        release, main = host.visit(self._for_release), host.visit(self._for_main)
        if isinstance(release, cst.BaseExpression) and isinstance(main, cst.BaseExpression):
            return self._conditional(host, release, main)
        sides = cast(list[Statement], [release, main])
        branches = [[self._indented(side)] for side in sides]
        return gate_statement(self._hosts[host], *branches).with_changes(leading_lines=sides[0].leading_lines)

    def _conditional(self, host: cst.CSTNode, release: cst.BaseExpression, main: cst.BaseExpression) -> cst.IfExp:
        parent = self._document.parent(host)
        free = isinstance(parent, _BARE_PARENTS) and not getattr(parent, "star", "")
        lpar, rpar = (release.lpar, release.rpar) if release.lpar or free else ([cst.LeftParen()], [cst.RightParen()])
        release, main = (side.with_changes(lpar=(), rpar=()) for side in (release, main))
        return cst.IfExp(cst.parse_expression(self._hosts[host]), release, main, lpar=lpar, rpar=rpar)

    def _indented(self, statement: Statement) -> Statement:
        """The statement one level deeper. libcst indents code, but not the lines of a docstring."""
        if not isinstance(statement, cst.FunctionDef):
            return statement.with_changes(leading_lines=[])
        match statement.body.body:
            case [cst.SimpleStatementLine(body=[cst.Expr(value=cst.SimpleString() as docstring)]), *_]:
                indent = self._document.source.module.default_indent
                text = re.sub(r"(?<=[\r\n])(?=[ \t]*\S)", indent, docstring.value)
                statement = cast(Statement, statement.with_deep_changes(docstring, value=text))
        return statement.with_changes(leading_lines=[cst.EmptyLine(indent=False)])
