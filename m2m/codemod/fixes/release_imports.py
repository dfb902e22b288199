"""An import of a removed name that only the release's side of a gate still uses."""

import libcst as cst

from m2m.analysis.rules.imports import MissingImport
from m2m.codemod.editing.imports import imports_length, with_aliases
from m2m.codemod.editing.layout import gate_statement
from m2m.codemod.fixing.document import Document
from m2m.codemod.fixing.gate_function import GateFunction
from m2m.codemod.fixing.model import Define, Fix
from m2m.codemod.fixing.modules import alias_at
from m2m.codemod.fixing.task import Task, fixes
from m2m.codemod.gates.references import references
from m2m.semantic.syntax.code import ImportSite


@fixes(MissingImport, priority=1)
def gate(task: Task) -> Fix | None:
    document, function, places = task.document, task.work.gate, task.places(ImportSite)
    if not isinstance(function, GateFunction) or len(places) != 1 or not places[0].release:
        return None
    if places[0].old.site.term.name in (None, "*") or function.condition not in document.source.text:
        return None
    alias = alias_at(document, places[0])
    name, line = alias.evaluated_alias or alias.evaluated_name, document.nearest(alias, cst.SimpleStatementLine)
    uses, body = document.variables(name), document.source.module.body
    if not uses or not all(_is_for_release(document, use, function.condition) for use in uses):
        return None
    if line is None or line not in body[: imports_length(body)] or name in document.quoted_words:
        return None
    alone = with_aliases(line, lambda each: each is alias)
    if alone is None or references(task.work.files, document.path, name):
        return None
    block = gate_statement(task.need_gate(line), [alone.with_changes(leading_lines=[])], [])
    return task.fix(f"imports `{name}` only for the release", [Define(document.path, alias, block, gated=True)])


def _is_for_release(document: Document, use: cst.Name, condition: str) -> bool:
    """Whether it is in a function, under `if` with the gate. Code outside one might run before the moved import."""
    around = list(document.around(use))
    gates = (node for node in around if isinstance(node, cst.If) and node.body in around)
    return any(document.code(node.test) == condition and document.nearest(node, cst.FunctionDef) for node in gates)
