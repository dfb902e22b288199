"""What ported code needs from outside its function: names to import, and attributes of `self`."""

import ast
import builtins
import re
import sys
from collections.abc import Iterable, Iterator, Sequence

from m2m.codemod.editing.imports import ImportSpec
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.homes import has
from m2m.codemod.fixing.model import AddImport
from m2m.codemod.fixing.modules import can_import_at_top
from m2m.codemod.fixing.task import Task
from m2m.codemod.porting.originals import CopiedBody
from m2m.codemod.porting.steps import MergeStep
from m2m.semantic.inference.values import UNKNOWN, Class, Func, Instance, Member
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Module
from m2m.semantic.syntax import terms as t


def imports_for(
    task: Task, home: Module, names: Iterable[str], release: View | None, gated: bool
) -> Iterator[AddImport]:
    """The imports that give the finding's file these globals of an upstream module.

    With `gated`, only main runs the code that reads them. It raises `UnsafeEdit` for one that cannot be had.
    """
    path, own = task.finding.file, task.new.downstream_module(task.finding.file)
    for name in sorted(names):
        theirs, mine = task.new.names.own(home, name), task.new.names.own(own, name)
        if not isinstance(theirs, Member):
            if not hasattr(builtins, name) or name.startswith("__") or isinstance(mine, Member):
                raise UnsafeEdit(f"the upstream's code needs `{name}`, which would not be the same here")
        elif isinstance(mine, Member):
            if not _is_same(task.new, theirs, mine):
                raise UnsafeEdit(f"the upstream's code needs `{name}`, and this file has another `{name}`")
        else:
            spec = _import_of(task.new, theirs)
            if not task.work.claim(path, name, str(spec)) or not can_import_at_top(task, spec.module):
                raise UnsafeEdit(f"the upstream's code needs `{name}`, which this file cannot import as it loads")
            differs = release is not None and not _is_on_release(task, release, spec)
            if differs and not gated:
                raise UnsafeEdit(f"the upstream's code needs `{name}`, which the release may lack")
            if differs:
                task.need_gated_import(task.document.source.module.body[0])
            yield AddImport(path, spec, differs)


def check_receiver(
    body: CopiedBody, ported: Sequence[MergeStep], old: Sequence[MergeStep], result: Sequence[MergeStep]
) -> None:
    """Raise `UnsafeEdit` if ported code uses `self` or `super()` in a way that the downstream's class may not serve."""
    cls, view = body.own.owner, body.task.new
    calls = [node for step in ported for node in step.parts if isinstance(node, ast.Call)]
    known = {ast.dump(node) for step in old for node in step.parts if isinstance(node, ast.Call)}
    fresh = [call for call in calls if ast.dump(call) not in known]
    if any(ast.unparse(call.func).startswith("super(") for call in fresh):
        raise UnsafeEdit("the upstream's new code calls `super()`, which is another class here")
    for node in (node for step in ported for node in step.parts if isinstance(node, ast.Attribute)):
        if node.attr.startswith("__") and not node.attr.endswith("__"):
            raise UnsafeEdit(f"the upstream's new code uses `{node.attr}`, which is private to its class")
    if cls is None:
        return
    used = _of_self(ported, ast.Load) - _of_self(result, ast.Store)
    for name in sorted(used - _of_self([step for step in result if step not in ported], ast.Load)):
        member = view.types.lookup(Instance(cls), name)
        if not isinstance(member, Member) or not _is_set(view, cls, member):
            raise UnsafeEdit(f"the upstream's new code reads `self.{name}`, which `{cls.name}` may not have")
    for name in (
        call.func.attr for call in fresh if isinstance(call.func, ast.Attribute) and _is_self(call.func.value)
    ):
        mine = view.classes.method(cls, name)
        theirs = view.classes.method(body.new.owner, name) if body.new.owner else None
        if mine and theirs and not mine.module.upstream and _parameters(mine) != _parameters(theirs):
            raise UnsafeEdit(f"the upstream's new code calls `self.{name}`, which has other parameters here")


def _parameters(func: Func) -> list[str]:
    return [parameter.name for parameter in func.header.parameters]


def _is_self(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id in ("self", "cls")


def _of_self(steps: Iterable[MergeStep], context: type[ast.expr_context]) -> set[str]:
    nodes = (node for step in steps for node in step.parts if isinstance(node, ast.Attribute))
    return {node.attr for node in nodes if _is_self(node.value) and isinstance(node.ctx, context)}


def _is_set(view: View, cls: Class, member: Member) -> bool:
    """False for an attribute that the upstream sets on an instance, where the class skips the upstream's `__init__`."""
    init = view.classes.method(cls, "__init__")
    skips = init is not None and not init.module.upstream and ".__init__(" not in init.function.bare_code
    return not (skips and member.on_instance and member.module.upstream)


def _is_same(view: View, theirs: Member, mine: Member) -> bool:
    if any(isinstance(term, t.Imported) and term.typing_only for term in t.alternatives(mine.term)):
        return False
    if view.names.origin(theirs) == view.names.origin(mine):
        return True
    values = [view.types.of(each.scope, each.term) for each in (theirs, mine)]
    if isinstance(theirs.term, t.Imported) and isinstance(mine.term, t.Imported):
        return values[0] == values[1] and UNKNOWN not in values[0]
    # Each module has a logger of its own, and any of them serves.
    return theirs.name.strip("_").lower() in ("log", "logger")


def _import_of(view: View, member: Member) -> ImportSpec:
    """How another file gets a global of an upstream module: as that module does, or else from it."""
    module, name, term = member.module, member.name, member.term
    if re.search(rf"(?m)^\s*global .*\b{name}\b", module.bare_code):
        raise UnsafeEdit(f"the upstream's code needs `{name}`, which its module assigns again as it runs")
    if any(isinstance(each, t.Imported) and each.typing_only for each in t.alternatives(term)):
        raise UnsafeEdit(f"the upstream's code needs `{name}`, which it imports only for type checkers")
    if not isinstance(term, t.Imported):
        return ImportSpec(module.name, name)
    origin = module.absolute(term.module)
    if term.name:
        return ImportSpec(origin, term.name, "" if term.name == name else name)
    if origin == name and re.search(rf"(?m)^\s*import {name}\.", module.bare_code):
        raise UnsafeEdit(f"the upstream's code needs `{name}`, with submodules that m2m does not tell apart")
    return ImportSpec(origin, "", "" if origin == name else name)


def _is_on_release(task: Task, release: View, spec: ImportSpec) -> bool:
    top = spec.module.partition(".")[0]
    if task.new.context.upstream.owns(spec.module):
        return has(release, ".".join(filter(None, (spec.module, spec.name)))) and not task.work.supports_unseen
    return top in sys.stdlib_module_names or bool(release.search_upstream(str(spec), re.escape(str(spec))))
