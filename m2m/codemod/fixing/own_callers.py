"""Updating the downstream's own calls to a function whose parameters a fix changes. The analysis does not see those."""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.document import grouped
from m2m.codemod.fixing.headers import HeaderChange, positional
from m2m.codemod.fixing.model import Change, ReviewNote
from m2m.codemod.fixing.replacement import Replacement
from m2m.codemod.fixing.task import FixSite, Task
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import callees
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.inference.values import UNKNOWN, Class, Func
from m2m.semantic.layout import is_test
from m2m.semantic.syntax.code import CallSite, ClassSite, Function, ReadSite


def follow_callers(
    task: Task, found: Replacement, header: HeaderChange, function: cst.FunctionDef, copied: bool, optional: bool
) -> tuple[list[Change], list[ReviewNote]]:
    """The edits to the function's callers, and review notes for those in tests that cannot be edited.

    Any other caller that cannot be edited raises `UnsafeEdit`. `copied` says that each lane gets its own definition,
    and `optional` that the new parameters get a default.
    """
    own = Func(found.place.old.scope, found.place.old.site.function)
    _check_subclasses(task, own)
    if found.renamed and own.owner and found.new_name in own.owner.definition.members:
        raise UnsafeEdit(f"the class has a `{found.new_name}` of its own already")
    changes: list[Change] = []
    troubles: list[ReviewNote] = []
    word = own.owner.name if own.owner and own.name == "__init__" else own.name
    callers = task.work.once(("callers", word), lambda: grouped(_calls(task, word), lambda call: call[0]))
    for _, place, signature in callers.get((own.module.path, own.function), ()):
        trouble = _trouble(place, signature, header, needs_values=bool(found.delegations) or not optional)
        troubles += [ReviewNote(place.path, place.lines[0], word, trouble)] if trouble else []
        changes += [] if trouble else _keywords(task, place, header, copied, function)
    for path in task.work.mentioning(word) if found.renamed else ():
        for read in task.work.places(path, ReadSite, word):
            values = read.old.values(read.old.site.term) if read.old.site.term.name == word else ()
            if any(isinstance(value, Func) and value.is_same(own) for value in values):
                changes += _renames(task, read, found, copied, function)
            elif values and read.old.values(read.old.site.term.base) == (UNKNOWN,):
                troubles.append(
                    ReviewNote(path, read.lines[0], word, f"may use `{word}`, which is now `{found.new_name}`")
                )
    if stopper := next((trouble for trouble in troubles if not is_test(trouble.path)), None):
        raise UnsafeEdit(f"`{stopper.path}:{stopper.line}` {stopper.effect}")
    prefix = f"`m2m fix` changed `{own.function.qualname}`, and this"
    return changes, [ReviewNote(each.path, each.line, each.marker, f"{prefix} {each.effect}") for each in troubles]


def _check_subclasses(task: Task, own: Func) -> None:
    if (owner := own.owner) is None:
        return
    word = owner.name if own.name == "__init__" else f"def {own.name}("
    subclasses = task.work.once(("subclasses", word), lambda: grouped(_subclasses(task, word), lambda pair: pair[0]))
    for _, cls in subclasses.get(owner, ()):
        if own.name == "__init__" or own.name in cls.definition.members:
            raise UnsafeEdit(f"the subclass `{cls.name}` would have to change with it")


def _subclasses(task: Task, word: str) -> Iterator[tuple[Class, Class]]:
    """Each base with its subclass, for the classes of the files that have a word."""
    for path in task.work.mentioning(word):
        for place in task.work.places(path, ClassSite):
            cls = Class(place.old.scope, place.old.site.definition)
            yield from ((base, cls) for base in task.old.classes.mro(cls).classes if base != cls)


def _calls(task: Task, word: str) -> Iterator[tuple[tuple[str, Function], FixSite[CallSite], Signature]]:
    """The calls in the functions that have a word, each with the file and the definition that it may reach."""
    for path in task.work.mentioning(word):
        for place in task.work.places(path, CallSite, word):
            signatures = callees(place.old.view, place.old.scope, place.old.site.term.callee)
            reached = {(each.module.path, each.func.function): each for each in reversed(signatures) if each.func}
            yield from ((key, place, signature) for key, signature in reached.items())


def _trouble(place: FixSite[CallSite], signature: Signature, header: HeaderChange, needs_values: bool) -> str:
    given = arguments_of(place.old.view, place.old.scope, place.old.site.term)
    receivers = len(signature.parameters) - len(header.own.parameters)
    names = positional(header.own)[: max(len(given.positional) - receivers, 0)]
    spread = given.keywords.keys() - {name for name, _ in place.old.site.term.keywords}
    if needs_values and (lacking := next((p.name for p in header.added if p.required), None)):
        return f"calls it with no value for `{lacking}`"
    if gone := next((n for n in (*names, *given.keywords) if n in (*header.removed, *header.replaced)), None):
        return f"passes it `{gone}`, which the upstream no longer has"
    if [header.renamed.get(name, name) for name in names] != header.positional[: len(names)]:
        return "passes it arguments by positions that have moved"
    return "passes it a renamed keyword in a dict" if spread & header.renamed.keys() else ""


def _keywords(
    task: Task, place: FixSite[CallSite], header: HeaderChange, copied: bool, function: cst.FunctionDef
) -> Iterator[Change]:
    if any(name in header.renamed for name, _ in place.old.site.term.keywords):
        for arg in task.call(place).args:
            if arg.keyword and (name := header.renamed.get(arg.keyword.value)):
                yield _change(task, place.path, arg.keyword, name, copied and place.release is not None, function)


def _renames(
    task: Task, place: FixSite[ReadSite], found: Replacement, copied: bool, function: cst.FunctionDef
) -> Iterator[Change]:
    document = task.work.document(place.path)
    for node in document.ending_on(cst.Attribute, place.lines[0]):
        if node.attr.value == found.name:
            yield _change(task, place.path, node.attr, found.new_name, copied and place.release is not None, function)


def _change(task: Task, path: str, node: cst.Name, name: str, gated: bool, function: cst.FunctionDef) -> Change:
    inside = gated and function in task.work.document(path).around(node)
    return task.replace(node, partial(cst.Name.with_changes, value=name), gated, function if inside else None, path)
