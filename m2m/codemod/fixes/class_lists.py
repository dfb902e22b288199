"""A removed class that `isinstance` or `except` lists beside one of its bases, which matches the same objects."""

from functools import partial, reduce
from typing import cast

import libcst as cst

from m2m.analysis.rules.attributes import MissingAttribute
from m2m.analysis.rules.imports import MissingImport
from m2m.codemod.editing.imports import ImportSpec
from m2m.codemod.editing.layout import without
from m2m.codemod.fixing.document import dotted, has_attribute, leaf
from m2m.codemod.fixing.homes import public_names
from m2m.codemod.fixing.model import Change, Fix, Reimport
from m2m.codemod.fixing.modules import alias_at
from m2m.codemod.fixing.task import Task, fixes
from m2m.semantic.inference.values import Class
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ImportSite


@fixes(MissingAttribute, MissingImport, priority=4)
def leave_out(task: Task) -> Fix | None:
    finding, document, loss = task.finding, task.document, task.loss
    if not loss or loss.what != "definition" or (loss.successor and loss.proof):
        return None
    name = finding.symbol.rpartition(".")[2]
    imports = (place for place in task.places(ImportSite) if place.old.site.term.name == name)
    alias = next((alias_at(document, place) for place in imports), None)
    uses: list[cst.BaseExpression] = [*document.variables(alias.evaluated_alias or name)] if alias else []
    uses += () if alias else (node for node in document.ending_on(cst.Attribute, finding.line) if leaf(node) == name)
    bases = [base for use in uses if (base := _listed_base(task, use))]
    if not uses or len(bases) < len(uses):
        return None
    changes: list[Change]
    # An earlier version may have had the class with other bases.
    if not task.work.supports_unseen:
        changes = [task.replace(_list_of(task, use), partial(_without, code=dotted(use)), False) for use in uses]
    elif alias and len({cls for _, cls in bases}) == 1:
        stand_in = ImportSpec.of(public_names(task.new, bases[0][1].symbol)[0], alias.evaluated_alias or name)
        changes = [Reimport(document.path, alias, stand_in, True, old_first=True)]
    else:
        changes = [
            task.replace(use, partial(_instead, code=code), True, use, probe=has_attribute(use))
            for use, (code, _) in zip(uses, bases, strict=True)
            if isinstance(use, cst.Attribute)
        ]
    return (
        task.fix(f"does without `{name}`, since `{bases[0][0]}` matches the same objects", changes) if changes else None
    )


def _listed_base(task: Task, use: cst.BaseExpression) -> tuple[str, Class] | None:
    """The code and the class of a base that the same list names."""
    listed, gone = _list_of(task, use), _class(task, task.old, dotted(use))
    if not isinstance(listed, cst.Tuple) or not gone or gone.symbol != task.finding.symbol:
        return None
    for code in (dotted(element.value) for element in listed.elements if element.value is not use):
        before, after = _class(task, task.old, code), _class(task, task.new, code)
        if before and after and before != gone and task.old.classes.derives(gone, before.symbol):
            return code, after
    return None


def _list_of(task: Task, use: cst.BaseExpression) -> cst.CSTNode:
    """The tuple of classes that holds a name, or else the name itself."""
    match list(task.document.around(use))[1:5]:
        case [cst.Element(), cst.Tuple() as classes, cst.ExceptHandler(), *_]:
            return classes
        case [cst.Element(), cst.Tuple() as classes, cst.Arg() as arg, cst.Call(args=[_, second]) as call]:
            return classes if arg is second and dotted(call.func) in ("isinstance", "issubclass") else use
    return use


def _class(task: Task, view: View, code: str) -> Class | None:
    head, *rest = code.split(".")
    if len(set(task.document.source.names.imports.get(head, ()))) != 1:
        return None
    term = reduce(t.Attribute, rest, cast(t.Term, t.Global(head)))
    values = view.types.of(view.downstream_module(task.document.path).scope, term)
    return values[0] if len(values) == 1 and isinstance(values[0], Class) else None


def _without(classes: cst.Tuple, code: str) -> cst.BaseExpression:
    closing = classes.rpar[0].whitespace_before if classes.rpar else cst.SimpleWhitespace("")
    elements, closing = without(classes.elements, lambda element: dotted(element.value) == code, closing)
    if len(elements) == 1:
        return elements[0].value
    return classes.with_changes(elements=elements, rpar=[cst.RightParen(closing)] if classes.rpar else [])


def _instead(_: cst.CSTNode, code: str) -> cst.BaseExpression:
    return cst.parse_expression(code)
