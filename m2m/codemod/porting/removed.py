"""The fix that keeps a copy of a small definition which the upstream removed, in place of its import."""

import ast

import libcst as cst

from m2m.analysis.changes.bodies import same_code
from m2m.codemod.editing.imports import imports_length
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.document import Document
from m2m.codemod.fixing.model import Define, Fix
from m2m.codemod.fixing.modules import alias_at
from m2m.codemod.fixing.task import Task
from m2m.codemod.gates.references import references
from m2m.codemod.porting.needs import imports_for
from m2m.codemod.porting.originals import Excerpt
from m2m.codemod.porting.steps import every, steps_of
from m2m.codemod.porting.variables import binds, reads
from m2m.semantic.inference.values import Member
from m2m.semantic.inference.view import View
from m2m.semantic.syntax.code import ClassDef, Function, ImportSite
from m2m.semantic.syntax.terms import Imported

_MOST_STATEMENTS = 10


def keep_copy(task: Task) -> Fix | None:
    """A function that is gone with no successor, or a class that only annotations name."""
    if task.finding.successor:
        return None
    for place in task.places(ImportSite):
        term = place.old.site.term
        found = task.old.names.lookup(term.module, term.name) if term.name and term.name != "*" else None
        gone = task.old.names.origin(found) if isinstance(found, Member) else None
        if gone and gone.definition and gone.symbol == task.finding.symbol and not term.typing_only:
            alias = alias_at(task.document, place)
            excerpt = Excerpt.of(gone.module.path, gone.module.lines, gone.definition)
            local = alias.evaluated_alias or alias.evaluated_name
            _check(task, gone, excerpt, local)
            names = _globals(excerpt) - {gone.name}
            home = task.new.module(gone.module.name)
            if home is None or any(_is_lost(task, gone, name) for name in names):
                raise UnsafeEdit("the code that it needs is gone too, so a copy of it would not run")
            if local != gone.name and gone.name in _globals(excerpt):
                raise UnsafeEdit("it names itself, and has another name here")
            _check_place(task, alias, names)
            release = place.release.view if place.release else None
            if release and isinstance(gone.definition, Function) and not _has_same(release, gone.definition, term):
                raise UnsafeEdit("the release has other code for it, so one copy would not serve both lanes")
            imports = list(imports_for(task, home, names, release, gated=False))
            node = excerpt.document.source.module.body[0]
            define = Define(task.document.path, alias, node.with_changes(name=cst.Name(local), leading_lines=[]))
            effect = "`m2m fix --port` put a copy of it in this file: find out why the upstream dropped it"
            note = task.review_note(f"{'class' if isinstance(node, cst.ClassDef) else 'def'} {local}", effect)
            return Fix(f"keeps a copy of `{gone.name}`", (task.finding,), (define, *imports), (note,), ported=True)
    return None


def _check(task: Task, gone: Member, excerpt: Excerpt, local: str) -> None:
    document, definition = task.document, gone.definition
    steps = list(every(steps_of(excerpt.document.source.names.module.body)))
    if definition is None or definition.decorators or gone.module.lines[definition.line - 1][:1].isspace():
        raise UnsafeEdit("it was decorated or defined under a condition, so a copy might not do the same")
    if len(steps) > _MOST_STATEMENTS:
        raise UnsafeEdit("it was too long to keep a copy of")
    if any(isinstance(step.node, ast.Global | ast.ImportFrom | ast.Import) for step in steps):
        raise UnsafeEdit("it assigned its module's variables or imported others, so a copy might not do the same")
    if local not in document.source.names.once:
        raise UnsafeEdit(f"this file binds `{local}` in several places")
    # The upstream makes no instance of a copied class, so nothing that runs may depend on it.
    if isinstance(definition, ClassDef):
        if references(task.work.files, document.path, local) or not _only_annotates(document, local):
            raise UnsafeEdit("a copy of a class would be another class, and more than annotations use it")


def _check_place(task: Task, alias: cst.ImportAlias, names: set[str]) -> None:
    """Raise `UnsafeEdit` unless the copy can follow the file's opening imports, and has all that it needs by then."""
    document, body = task.document, task.document.source.module.body
    opening = body[: imports_length(body)]
    if document.nearest(alias, cst.SimpleStatementLine) not in opening:
        raise UnsafeEdit("its import is not among those that open the file, where a copy could take its place")
    lines = task.new.downstream_module(document.path).outline.lines
    if late := sorted(name for name in names if lines.get(name, 0) > document.lines(opening[-1])[1]):
        raise UnsafeEdit(f"a copy of it needs `{late[0]}`, which this file binds only later")


def _has_same(release: View, function: Function, term: Imported) -> bool:
    found = release.names.lookup(term.module, term.name or "")
    other = release.names.origin(found).definition if isinstance(found, Member) else None
    return isinstance(other, Function) and same_code(function, other)


def _only_annotates(document: Document, name: str) -> bool:
    annotations = (document.nearest(use, cst.Annotation) for use in document.variables(name))
    return all(each and isinstance(document.parent(each), cst.Param | cst.FunctionDef) for each in annotations)


def _globals(excerpt: Excerpt) -> set[str]:
    """The names that a definition takes from its module, those in its annotations too."""
    top = excerpt.document.source.names.module.body[0]
    steps = list(every(steps_of([top])))
    fields = (node.annotation for node in ast.walk(top) if isinstance(node, ast.AnnAssign))
    annotated = {node.id for field in fields for node in ast.walk(field) if isinstance(node, ast.Name)}
    return (reads(steps) | annotated) - (binds(steps) - {getattr(top, "name", "")})


def _is_lost(task: Task, gone: Member, name: str) -> bool:
    """Whether a global of the old module is missing in the new one, or stands for something else there."""
    home = task.new.module(gone.module.name)
    before, after = task.old.names.own(gone.module, name), task.new.names.own(home, name) if home else None
    if not isinstance(before, Member) or not isinstance(after, Member):
        return isinstance(before, Member) or isinstance(after, Member)
    return task.old.names.origin(before).name != task.new.names.origin(after).name
