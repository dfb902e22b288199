"""Aliases of a gate, such as `IS_OLD = version_is("1.0")`. Once the gate is retired, they are constants."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.imports import remove_bindings
from m2m.codemod.editing.source_file import SourceFile
from m2m.codemod.gates.branches import settle
from m2m.codemod.gates.obstacles import NeededNames
from m2m.codemod.gates.references import How, references
from m2m.semantic.syntax.file_names import Span, assignment, bound_once

# Code that calls one of these may read a variable without naming it.
_REFLECTION = ("locals", "globals", "vars", "eval", "exec")


@dataclass(frozen=True)
class Alias:
    path: str
    scope: str
    name: str
    value: bool


def new_aliases(before: SourceFile, after: SourceFile) -> list[Alias]:
    """The names whose one assignment has become `True` or `False`."""
    once = _bound_once(before) & _bound_once(after)
    return [alias for alias in new_constants(before, after) if (alias.scope, alias.name) in once]


def inline(edits: Edits, aliases: list[Alias], needed: NeededNames) -> list[Alias]:
    """Replace every read of these aliases by its value, in any file. Returns the aliases followed, new ones too.

    Each round edits a file once, for all the aliases that the round before has made constant.
    """
    followed: dict[Alias, None] = {}
    while aliases:
        reads = _find_reads(edits, aliases, followed)
        aliases = []
        for path, values in reads.items():
            before = edits[path]
            kept = needed.reasons(before, list(values))
            edits.put(settle(before, {span: value for span, value in values.items() if span not in kept})[0])
            aliases += new_aliases(before, edits[path])
    return list(followed)


def remove_unused(edits: Edits, path: str, aliases: Iterable[Alias]) -> None:
    """Remove the assignments and imports of those aliases in one file that nothing reads any more."""
    if unused := [(alias.scope, alias.name) for alias in aliases if _is_unused(edits, alias)]:
        edits.put(remove_bindings(edits[path], unused))


def new_constants(before: SourceFile, after: SourceFile) -> dict[Alias, int]:
    """The assignments of `True` or `False` that an edit brought about, each with its line."""
    old = _constants(before)
    return {alias: line for alias, line in _constants(after).items() if alias not in old}


def _find_reads(edits: Edits, aliases: list[Alias], followed: dict[Alias, None]) -> dict[str, dict[Span, bool]]:
    """The value of each read, by file. Adds the aliases to `followed`, with the names that import them."""
    reads: dict[str, dict[Span, bool]] = defaultdict(dict)
    by_file: dict[str, list[Alias]] = defaultdict(list)
    pending = list(aliases)
    for alias in pending:
        outside = [] if alias.scope or alias in followed else references(edits, alias.path, alias.name)
        if alias in followed or any(reference.how is How.REPLACES for reference in outside):
            continue
        followed[alias] = None
        by_file[alias.path].append(alias)
        for reference in outside:
            if reference.span:
                reads[reference.path][reference.span] = alias.value
            elif reference.binding:
                pending.append(Alias(reference.path, *reference.binding, alias.value))
    for path, own in by_file.items():
        reads[path] |= _reads_in_file(edits[path], own)
    return reads


def _reads_in_file(source: SourceFile, aliases: list[Alias]) -> dict[Span, bool]:
    once = _bound_once(source)
    values: dict[str, dict[str, bool]] = defaultdict(dict)
    for alias in aliases:
        # In a comprehension or a lambda, `locals()` has only the outer variables that are still read there.
        reflected = alias.scope and any(source.names.may_read(alias.scope, name) for name in _REFLECTION)
        if (alias.scope, alias.name) in once and not reflected:
            values[alias.scope][alias.name] = alias.value
    return {
        Span.of(node): own[node.id]
        for scope, own in values.items()
        for statement in (source.names.functions[scope][0] if scope else source.names.module).body
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and node.id in own and isinstance(node.ctx, ast.Load)
    }


def _is_unused(edits: Edits, alias: Alias) -> bool:
    """A public name that nothing here ever read may be meant for other projects, so it does not count as unused."""
    if any(edits[alias.path].names.may_read(alias.scope, name) for name in (alias.name, *_REFLECTION)):
        return False
    if alias.scope:
        return True
    if references(edits, alias.path, alias.name):
        return False
    was_read = edits.originals[alias.path].names.may_read("", alias.name)
    return alias.name.startswith("_") or was_read or bool(references(edits.originals.values(), alias.path, alias.name))


def _constants(source: SourceFile) -> dict[Alias, int]:
    return {
        Alias(source.path, scope, pair[0], pair[1].value): pair[1].lineno
        for scope, _, node in source.names.places
        if (pair := assignment(node)) and isinstance(pair[1], ast.Constant) and isinstance(pair[1].value, bool)
    }


def _bound_once(source: SourceFile) -> set[tuple[str, str]]:
    """The scope and name of what the module or a function binds only once. A class's names can be overridden."""
    functions = ((scope, nodes[0]) for scope, nodes in source.names.functions.items() if len(nodes) == 1)
    local = {(scope, name) for scope, function in functions for name in bound_once(ast.walk(function))}
    return local | {("", name) for name in source.names.once}
