"""Reaching an upstream module from a downstream file."""

import libcst as cst

from m2m.codemod.editing.imports import ImportSpec
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.model import AddImport
from m2m.codemod.fixing.task import Task
from m2m.semantic.syntax import terms as t


def reach_module(task: Task, module: str, gated: bool) -> tuple[str, list[AddImport]]:
    """A name for the module in the finding's file, and the import that binds it unless the file has one."""
    document = task.document
    for name, term in task.new.downstream_module(document.path).outline.names.items():
        bound = isinstance(term, t.Imported) and ".".join(filter(None, (term.module, term.name))) == module
        if bound and name in document.source.names.once and _is_at_top(task, name):
            return name, []
    parts = module.split(".")
    for name in ("_".join(parts[-length:]) for length in range(1, len(parts) + 1)):
        if not document.variables(name) and name not in document.source.names.imports:
            if gated:
                task.need_gate(document.source.module.body[0])
            return name, [AddImport(document.path, ImportSpec.of(module, name), gated)]
    raise UnsafeEdit(f"the file has no free name for `{module}`")


def _is_at_top(task: Task, name: str) -> bool:
    """Whether its import runs, and before the finding's line."""
    document = task.document
    aliases = (
        each for each in document.nodes(cst.ImportAlias) if (each.evaluated_alias or each.evaluated_name) == name
    )
    return any(
        document.nearest(alias, cst.IndentedBlock) is None and document.lines(alias)[0] < task.finding.line
        for alias in aliases
    )
