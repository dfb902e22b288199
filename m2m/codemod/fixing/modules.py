"""The imports of a downstream file, and reaching a module or a name from it."""

import re
import sys

import libcst as cst

from m2m.codemod.editing.imports import ImportSpec, opening_length, origin_of
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.document import Document
from m2m.codemod.fixing.model import AddImport
from m2m.codemod.fixing.task import FixSite, Task
from m2m.semantic.layout import is_test
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ImportSite


def reach_module(task: Task, module: str, gated: bool) -> tuple[str, list[AddImport]]:
    """A name for the module in the finding's file, and the import that binds it unless the file has one."""
    document = task.document
    for name, term in task.new.downstream_module(document.path).outline.names.items():
        bound = isinstance(term, t.Imported) and ".".join(filter(None, (term.module, term.name))) == module
        if bound and name in document.source.names.once and _is_at_top(task, name):
            return name, []
    if not can_import_at_top(task, module):
        raise UnsafeEdit(f"`{module}` would have to be imported as the file loads, and the upstream is imported later")
    name = free_name(task, module)
    if gated:
        task.need_gated_import(document.source.module.body[0])
    return name, [AddImport(document.path, ImportSpec.of(module, name), gated)]


def free_name(task: Task, symbol: str) -> str:
    """A name for a symbol that hides nothing in the finding's file: its own, or that with its modules before it."""
    parts = symbol.split(".")
    for name in ("_".join(parts[-length:]) for length in range(1, len(parts) + 1)):
        if task.work.claim(task.document.path, name, symbol):
            return name
    raise UnsafeEdit(f"the file has no free name for `{symbol}`")


def can_import_at_top(task: Task, module: str) -> bool:
    """Whether a new import among the opening ones can neither fail nor load the upstream sooner than before."""
    body = task.document.source.module.body
    loaded = (origin_of(line) for line in body[: opening_length(body)])
    standard = module.partition(".")[0] in sys.stdlib_module_names
    return standard or is_test(task.document.path) or any(map(task.new.context.upstream.owns, loaded))


def is_outside(task: Task, symbol: str) -> bool:
    """Whether a symbol is another library's. It raises `UnsafeEdit` if that library may no longer be installed."""
    if task.new.context.upstream.owns(symbol):
        return False
    top = symbol.partition(".")[0]
    pattern = rf"(?m)^\s*(from|import) {top}\b"
    own = (task.work.files[path].data for path in task.work.mentioning(top))
    if top in sys.stdlib_module_names or any(re.search(pattern.encode(), data) for data in own):
        return True
    if not task.new.search_upstream(top, pattern):
        raise UnsafeEdit(f"it came from `{top}`, which the upstream no longer needs, so add that to your requirements")
    return True


def alias_at(document: Document, place: FixSite[ImportSite]) -> cst.ImportAlias:
    """The libcst node of an imported name."""
    term = place.old.site.term
    for alias in (
        each for n in range(place.lines[0], place.lines[1] + 1) for each in document.ending_on(cst.ImportAlias, n)
    ):
        line = document.nearest(alias, cst.SimpleStatementLine)
        if alias.evaluated_name == (term.name or term.module) and line and len(line.body) == 1:
            return alias
    raise UnsafeEdit("the import shares its line with another statement")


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
