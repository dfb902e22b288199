"""Splitting a file's diff into edits: one for each function, class, module-level statement or run of lines."""

import ast
from collections import Counter
from collections.abc import Iterable

from m2m.explain.code import Code, Definition, Import
from m2m.explain.facts import CodeFacts, gather
from m2m.explain.model import ChangedFile, Edit, Unit
from m2m.git.diff import Hunk
from m2m.report.model import FileStatus
from m2m.semantic.syntax.file_names import extent


def split(file: ChangedFile, release: str | None) -> list[Edit]:
    """The edits in the order of their lines. There is always at least one."""
    if file.status in (FileStatus.ADDED, FileStatus.DELETED) or not file.hunks:
        edits = [_of_hunks(file, Unit.FILE, file.hunks)]
        edits[0].line = 1
    elif file.is_lock:  # Its tool moves many lines for one package.
        edits = [_of_hunks(file, Unit.LINES, file.hunks)]
    elif file.old.tree and file.new.tree:
        edits = _Splitter(file).edits() or [_of_hunks(file, Unit.LINES, file.hunks)]
    else:
        edits = [_of_hunks(file, Unit.LINES, [hunk]) for hunk in file.hunks]
    for edit in edits:
        edit.before = _facts(edit, file.old, None)
        edit.after = _facts(edit, file.new, None)
        edit.release_before = _facts(edit, file.old, release) if release and file.old.has_gates else edit.before
        edit.on_release = _facts(edit, file.new, release) if release else edit.after
    return sorted(edits, key=lambda edit: edit.line)


def _of_hunks(file: ChangedFile, unit: Unit, hunks: list[Hunk]) -> Edit:
    removed = [line for hunk in hunks for line in hunk.removed]
    added = [line for hunk in hunks for line in hunk.added]
    line = _nearest(file.new, hunks[0].added.start) if hunks else 1
    return Edit(file, unit, line=line, removed=removed, added=added, covers=set(removed))


def _nearest(code: Code, line: int) -> int:
    """A deletion at the end of a file points at its last line."""
    return max(1, min(line, len(code.lines) - (code.lines[-1:] == [""])))


class _Splitter:
    def __init__(self, file: ChangedFile) -> None:
        self.file = file
        self.renames = _renames(file)
        self.found: dict[object, Edit] = {}
        self.old_imports, self.new_imports = _import_lines(file.old), _import_lines(file.new)

    def edits(self) -> list[Edit]:
        old, new = self.file.old, self.file.new
        for hunk in self.file.hunks:
            for line in _not_blank(new, hunk.added):
                self._edit_at(line, hunk, is_old=False).added.append(line)
            for line in _not_blank(old, hunk.removed):
                self._edit_at(line, hunk, is_old=True).removed.append(line)
        edits = _merge_statements(list(self.found.values()))
        for edit in edits:
            if edit.unit is Unit.IMPORTS:
                edit.covers = self.old_imports
            elif edit.unit is Unit.STATEMENTS:
                edit.covers = {line for node in _statements_of(edit)[0] for line in extent(node)}
                edit.covers -= {*old.owners, *self.old_imports}
            else:
                edit.covers = {line for node in old.scopes.get(edit.old_scope, ()) for line in extent(node)}
                if edit.unit is Unit.CLASS and edit.scope in new.scopes:
                    edit.covers = {line for line in edit.covers if old.owners[line] == edit.old_scope}
        return edits

    def _edit_at(self, line: int, hunk: Hunk, is_old: bool) -> Edit:
        code = self.file.old if is_old else self.file.new
        here = _nearest(self.file.new, hunk.added.start) if is_old else line
        if line not in code.owners:
            is_import = line in (self.old_imports if is_old else self.new_imports)
            unit, key = (Unit.IMPORTS, None) if is_import else (Unit.STATEMENTS, hunk)
            return self.found.setdefault(key, Edit(self.file, unit, line=here))
        old_name, name = self._names(code.owners[line], is_old)
        is_class = isinstance(code.scopes[old_name if is_old else name][0], ast.ClassDef)
        edit = Edit(self.file, Unit.CLASS if is_class else Unit.FUNCTION, name or old_name, old_name, here)
        return self.found.setdefault((old_name, name), edit)

    def _names(self, scope: str, is_old: bool) -> tuple[str, str]:
        """A scope's name before and after. The methods of a class that comes or goes belong to that class."""
        own_to_other = self.renames if is_old else {new: old for old, new in self.renames.items()}
        other = self.file.new if is_old else self.file.old
        parts = scope.split(".")
        for length in range(1, len(parts) + 1):
            own = ".".join(parts[:length])
            counterpart = own_to_other.get(own, own if own in other.scopes and own not in own_to_other.values() else "")
            if not counterpart:
                break
        return (own, counterpart) if is_old else (counterpart, own)


def _renames(file: ChangedFile) -> dict[str, str]:
    """The new name of each scope whose unchanged lines now lie in one that did not exist."""
    kept = Counter(
        (scope, file.new.owners.get(file.line_now(line) or 0, ""))
        for line, scope in file.old.owners.items()
        if file.old.with_code([line])
    )
    sizes = Counter(file.old.owners[line] for line in file.old.with_code(file.old.owners))
    renames: dict[str, str] = {}
    for (old, new), lines in kept.most_common():
        is_fresh = new and new not in file.old.scopes and new not in renames.values()
        if is_fresh and old not in renames and 2 * lines >= sizes[old] and old.count(".") == new.count("."):
            renames[old] = new
    for old, new in list(renames.items()):
        old_class, new_class = old.rpartition(".")[0], new.rpartition(".")[0]
        if old_class not in file.new.scopes and new_class not in file.old.scopes and old_class:
            renames.setdefault(old_class, new_class)
    for old in file.old.scopes:
        owner, _, method = old.rpartition(".")
        if (new := f"{renames.get(owner)}.{method}") in file.new.scopes and new not in renames.values():
            renames.setdefault(old, new)
    return renames


def _merge_statements(edits: list[Edit]) -> list[Edit]:
    """Join the module-level edits that lie in one statement, or that are the two ends of a move."""
    merged: list[Edit] = []
    holders: dict[object, Edit] = {}
    for edit in edits:
        marks: list[object] = []
        if edit.unit is Unit.STATEMENTS:
            marks += _statements_at(edit.file.old, edit.removed) + _statements_at(edit.file.new, edit.added)
            marks += [text.strip() for text in edit.removed_text + edit.added_text if "=" in text]
        holder = next((holders[mark] for mark in marks if mark in holders), edit)
        holders.update(dict.fromkeys(marks, holder))
        if holder is edit:
            merged.append(edit)
        else:
            holder.removed += edit.removed
            holder.added += edit.added
    return merged


def _not_blank(code: Code, lines: range) -> list[int]:
    return [line for line, text in zip(lines, code.as_written(lines), strict=False) if text.strip()]


def _import_lines(code: Code) -> set[int]:
    return {line for node in code.imports if node.lineno not in code.owners for line in extent(node)}


def _statements_at(code: Code, lines: Iterable[int]) -> list[ast.stmt]:
    wanted = set(lines)
    return [node for node in code.body if not wanted.isdisjoint(extent(node))]


def _statements_of(edit: Edit) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """The old and the new top-level statements of an edit. A line added to an `if` has an old statement too."""
    file = edit.file
    new_lines = {line for node in _statements_at(file.new, edit.added) for line in extent(node)}
    old = _statements_at(
        file.old, [*edit.removed, *(n.lineno for n in file.old.body if file.line_now(n.lineno) in new_lines)]
    )
    return old, _statements_at(file.new, [*edit.added, *(file.line_now(node.lineno) or 0 for node in old)])


def _facts(edit: Edit, code: Code, release: str | None) -> CodeFacts:
    is_old = code is edit.file.old
    if edit.unit is Unit.FILE:
        facts = gather(code, code.live(code.body, release), release)
        facts.names.update(scope.rpartition(".")[2] for scope in code.scopes)
        return facts
    if edit.unit is Unit.IMPORTS:
        imports = [node for node in code.live(code.body, release, nested=False) if isinstance(node, Import)]
        return gather(code, code.live(imports, release), release)
    if edit.unit is Unit.STATEMENTS:
        nodes = code.live(_statements_of(edit)[0 if is_old else 1], release, nested=False)
        return gather(code, (node for node in nodes if not isinstance(node, Import | ast.alias)), release)
    definition = _live_definition(code, edit.old_scope if is_old else edit.scope, release)
    if definition is None:
        return CodeFacts()
    whole = edit.unit is Unit.FUNCTION or not (edit.old_scope and edit.scope in edit.file.new.scopes)
    parts = [definition] if whole else definition.body
    return gather(code, code.live(parts, release, nested=whole), release, definition)


def _live_definition(code: Code, scope: str, release: str | None) -> Definition | None:
    found: Definition | None = None
    body = code.body
    for name in scope.split("."):
        named = [n for n in code.live(body, release, nested=False) if isinstance(n, Definition) and n.name == name]
        if not named:
            return None
        # A property has a getter and a setter, and an overloaded function has stubs. The longest stands for them.
        found = max(named, key=lambda node: len(code.with_code(extent(node))))
        body = found.body
    return found
