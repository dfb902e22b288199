"""Names that held a gate, as `IS_OLD = version_is("1.0")` does, and are constant now that it is settled."""

import ast
from dataclasses import dataclass

from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.imports import remove_bindings
from m2m.codemod.editing.source_file import SourceFile
from m2m.codemod.gates.branches import settle
from m2m.codemod.gates.references import How, references
from m2m.semantic.syntax.file_names import Span, assignment, bound_once


@dataclass(frozen=True)
class Alias:
    path: str
    scope: str
    name: str
    value: bool


def new_aliases(before: SourceFile, after: SourceFile) -> list[Alias]:
    """The names whose one assignment has become `True` or `False`."""
    return [
        alias
        for alias in new_constants(before, after)
        if _bodies(after, alias.scope, alias.name) and _bodies(before, alias.scope, alias.name)
    ]


def inline(edits: Edits, aliases: list[Alias]) -> list[Alias]:
    """Settle every read of these aliases, in any file. Returns the aliases that were followed, those found too."""
    pending, followed = list(aliases), []
    while pending:
        alias = pending.pop(0)
        outside = [] if alias.scope else references(edits, alias.path, alias.name)
        if alias in followed or any(reference.how is How.REPLACES for reference in outside):
            continue
        followed.append(alias)
        reads = {alias.path: _reads(edits[alias.path], alias.scope, alias.name)}
        for reference in outside:
            if reference.span:
                reads.setdefault(reference.path, []).append(reference.span)
            elif reference.binding:
                pending.append(Alias(reference.path, *reference.binding, alias.value))
        for path, spans in reads.items():
            before = edits[path]
            edits.put(settle(before, dict.fromkeys(spans, alias.value))[0])
            pending += new_aliases(before, edits[path])
    return followed


def remove_if_unused(edits: Edits, alias: Alias) -> None:
    """A public name that nothing here ever read may be meant for others, so it stays."""
    source = edits[alias.path]
    if source.names.may_read(alias.scope, alias.name):
        return
    if not alias.scope:
        if references(edits, alias.path, alias.name):
            return
        was_read = edits.originals[alias.path].names.may_read("", alias.name)
        if not (alias.name.startswith("_") or was_read or references(edits.originals.values(), alias.path, alias.name)):
            return
    edits.put(remove_bindings(source, [(alias.scope, alias.name)]))


def new_constants(before: SourceFile, after: SourceFile) -> dict[Alias, int]:
    """The assignments of `True` or `False` that an edit brought about, each with its line."""
    old = _constants(before)
    return {alias: line for alias, line in _constants(after).items() if alias not in old}


def _constants(source: SourceFile) -> dict[Alias, int]:
    return {
        Alias(source.path, scope, pair[0], pair[1].value): pair[1].lineno
        for scope, _, node in source.names.places
        if (pair := assignment(node)) and isinstance(pair[1], ast.Constant) and isinstance(pair[1].value, bool)
    }


def _bodies(source: SourceFile, scope: str, name: str) -> list[ast.stmt]:
    """The statements that see a name, if it is bound only once in them. A class's name can be overridden."""
    if not scope:
        return source.names.module.body if name in source.names.once else []
    match source.names.functions.get(scope):
        case [function] if name in bound_once(ast.walk(function)):
            return function.body
    return []


def _reads(source: SourceFile, scope: str, name: str) -> list[Span]:
    nodes = (node for statement in _bodies(source, scope, name) for node in ast.walk(statement))
    return [Span.of(n) for n in nodes if isinstance(n, ast.Name) and n.id == name and isinstance(n.ctx, ast.Load)]
