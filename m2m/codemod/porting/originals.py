"""The downstream function behind a finding, with the upstream function that it copies or replaces."""

import ast
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from m2m.analysis.changes.differences import find
from m2m.analysis.rules.skipped_init import SkippedInit
from m2m.codemod.editing.source_file import SourceFile, UnsafeEdit
from m2m.codemod.fixing.document import Document
from m2m.codemod.fixing.task import FixSite, Task
from m2m.model.findings import Use
from m2m.semantic.inference.values import Func, Member
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassDef, Function, FunctionSite, StoreSite
from m2m.semantic.syntax.file_names import Function as FunctionNode


@dataclass(frozen=True)
class Excerpt:
    """One upstream definition, parsed apart from its file, which may be long."""

    document: Document
    first_line: int
    """The line in the upstream's file of this text's first line."""

    @classmethod
    def of(cls, path: str, lines: list[str], definition: Function | ClassDef) -> "Excerpt":
        own = [line.rstrip("\r") for line in lines[definition.line - 1 : definition.end_line]]
        # A method keeps its indent, since taking that off would change its strings.
        opening = ["class _:"] * own[0][:1].isspace()
        text = "\n".join([*opening, *own, ""])
        return cls(Document(SourceFile(path, text.encode())), definition.line - len(opening))

    @classmethod
    def of_function(cls, func: Func) -> "Excerpt":
        return cls.of(func.module.path, func.module.lines, func.function)

    @cached_property
    def function(self) -> FunctionNode:
        return next(node for node in ast.walk(self.document.source.names.module) if isinstance(node, FunctionNode))


@dataclass(frozen=True)
class CopiedBody:
    task: Task
    """With the finding moved to the downstream's `def`, which for a patch may be in another file."""
    place: FixSite[FunctionSite]
    old: Func
    new: Func

    @property
    def own(self) -> Func:
        return Func(self.place.new.scope, self.place.new.site.function)

    @cached_property
    def node(self) -> FunctionNode:
        functions = (each for group in self.task.document.source.names.functions.values() for each in group)
        found = next((each for each in functions if each.lineno == self.place.lines[0]), None)
        if found is None:
            raise UnsafeEdit("it is a lambda")
        return found

    @cached_property
    def on_release(self) -> Func | None:
        """The upstream's function on the release lane."""
        return _same_in(self.place.release.view, self.old) if self.place.release else None


def copied_body(task: Task) -> CopiedBody | None:
    """The function that a finding is on or in, if the upstream has its original at both ends."""
    place = _patch(task) if task.finding.use is Use.PATCH else _around(task)
    if place is None or not place.new.site.function.text:
        return None
    if task.finding.use in (Use.COPY, Use.PATCH):
        old = function_named(task.old, task.finding.symbol)
        new = old and _same_in(task.new, old)
    elif task.finding.rule == SkippedInit.rule:
        # The `__init__` that sets the attribute may be further up than the one that is overridden.
        new = function_named(task.new, f"{task.finding.symbol.rpartition('.')[0]}.__init__")
        old = new and _same_in(task.old, new)
    else:
        old, new = (_overridden(side.view, Func(side.scope, side.site.function)) for side in (place.old, place.new))
    moved = Task(task.work, replace(task.finding.at_line(place.lines[0]), file=place.path))
    return CopiedBody(moved, place, old, new) if old and new else None


def function_named(view: View, symbol: str) -> Func | None:
    """An upstream function or method, by its dotted name."""
    for name in (symbol.rsplit(".", up)[0] for up in range(1, symbol.count(".") + 1)):
        if (module := view.module(name)) and module.upstream:
            functions = [each for each in module.outline.functions if f"{name}.{each.qualname}" == symbol]
            # A property's setter and an overload share the name, so there is no telling which one is meant.
            return Func(module.scope, functions[0]) if len(functions) == 1 else None
    return None


def _same_in(view: View, func: Func) -> Func | None:
    found = find(view, Member(func.scope, func.name, t.Defined(func.function), func.function.line, func.owner))
    return view.classes.function_of(found) if isinstance(found, Member) else None


def _overridden(view: View, own: Func) -> Func | None:
    base = view.classes.method(own.owner, own.name, own.owner) if own.owner else None
    return base if base and base.module.upstream else None


def _around(task: Task) -> FixSite[FunctionSite] | None:
    places = task.work.functions_around(task.finding.file, task.finding.line)
    return min(places, key=lambda place: place.lines[0], default=None)


def _patch(task: Task) -> FixSite[FunctionSite] | None:
    """The function that an assignment puts in the upstream's place."""
    values = [value for store in task.places(StoreSite) for value in store.new.values(store.new.site.value)]
    if len(values) != 1 or not isinstance(own := values[0], Func) or own.module.path not in task.work.files:
        return None
    places = () if own.module.upstream else task.work.places(own.module.path, FunctionSite, own.name)
    return next((place for place in places if place.new.site.function is own.function), None)
