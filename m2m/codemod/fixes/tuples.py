"""A result that has more values than the caller unpacks. The new values are discarded, so it stays for review."""

import ast
from functools import partial
from itertools import combinations

import libcst as cst

from m2m.analysis.changes.bodies import tree_of
from m2m.analysis.changes.shapes import Delivery, Reshaping, ShapeKind, reshaping_between, result_of
from m2m.analysis.rules.results import ResultShape
from m2m.codemod.editing.layout import inserted
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.document import Document
from m2m.codemod.fixing.model import AddGate, Change, Fix
from m2m.codemod.fixing.task import FixSite, Task, fixes
from m2m.report.words import series
from m2m.semantic.inference.values import Func
from m2m.semantic.syntax.code import CallSite

_LONGEST = 12
_LONG_CALL = 3


@fixes(ResultShape)
def unpack(task: Task) -> Fix | None:
    for place in task.places(CallSite):
        old, new = (_callee(side.values(side.site.term.callee)) for side in (place.old, place.new))
        if old and new and old.symbol == task.finding.symbol:
            change = reshaping_between(task.old, old, task.new, new)
            if (
                change
                and change.new.form is ShapeKind.TUPLE
                and max(change.old.length, 1) < change.new.length <= _LONGEST
            ):
                return _fix(task, place, old, new, change)
    return None


def _callee(values: tuple[object, ...]) -> Func | None:
    return next((value for value in values if isinstance(value, Func) and value.module.upstream), None)


def _fix(task: Task, place: FixSite[CallSite], old: Func, new: Func, change: Reshaping) -> Fix:
    target = _target(task.document, task.call(place), change)
    kept = _kept_positions(old, new, change)
    names = {n: _discard_name(task.document, new, n, change) for n in range(change.new.length) if n not in kept}
    gated, whole = _differs_on_release(place, change), change.old.form is not ShapeKind.TUPLE
    if gated and task.document.nearest(target, cst.SimpleStatementLine) is None:
        # The header of a loop or a `with` has no room for a gate, and a starred name fits both lanes.
        if whole or kept != tuple(range(len(kept))):
            raise UnsafeEdit("the lanes differ here, and this line has no room for a gate")
        names, gated = {len(kept): f"*{_unread(task.document, '_')}"}, False
    changes = (gated and _by_way_of_a_name(task, target, names)) or [
        task.replace(target, partial(_longer, names=names), gated)
    ]
    dropped = series(_title(name, position) for position, name in names.items())
    note = task.review_note(next(iter(names.values())), f"`m2m fix` made this discard {dropped}, which may be needed")
    return task.fix(f"unpacks {change.new.length} values", changes, [note])


def _title(name: str, position: int) -> str:
    word = name.strip("*_")
    return f"value {position + 1}" if word in ("", "unused") else f"`{word}`"


def _by_way_of_a_name(task: Task, target: cst.BaseExpression, names: dict[int, str]) -> list[Change]:
    """The edits that keep a long call's result in a variable, so that only the unpacking is gated."""
    document = task.document
    line, function = document.nearest(target, cst.SimpleStatementLine), document.nearest(target, cst.FunctionDef)
    if not line or not function or len(line.body) > 1 or not isinstance(document.parent(target), cst.AssignTarget):
        return []
    first, last = document.lines(line)
    free = next((name for name in ("result", "values", "returned") if not document.variables(name, function)), None)
    if last - first < _LONG_CALL or free is None or document.lines(target)[1] != first:
        return []
    condition = task.need_gate(line)
    old, new = (f"{document.code(node)} = {free}" for node in (target, _longer(target, names)))
    return [task.replace(target, lambda _: cst.Name(free), False), AddGate(document.path, line, condition, old, new)]


def _target(document: Document, call: cst.Call, change: Reshaping) -> cst.BaseExpression:
    """What the result is assigned to: at the call, or where the one variable that holds it is taken apart."""
    target = _assigned_to(document, call, change.delivery)
    if isinstance(target, cst.Name) and change.old.form is ShapeKind.TUPLE:
        mentions = document.variables(target.value, document.nearest(call, cst.FunctionDef))
        target = _assigned_to(document, mentions[1], Delivery.RETURNS) if len(mentions) == 2 else None
    if target is None or isinstance(target, cst.Tuple | cst.List) != (change.old.form is ShapeKind.TUPLE):
        raise UnsafeEdit("the result is not simply unpacked here")
    if isinstance(target, cst.Tuple | cst.List) and any(isinstance(e, cst.StarredElement) for e in target.elements):
        raise UnsafeEdit("a starred name would take the new values too")
    return target


def _assigned_to(document: Document, value: cst.CSTNode, delivery: Delivery) -> cst.BaseExpression | None:
    parent = document.parent(value)
    match parent, delivery:
        case cst.Await(), Delivery.RETURNS:
            return _assigned_to(document, parent, delivery)
        case cst.Assign(targets=[only]), Delivery.RETURNS:
            return only.target
        case cst.For(target=target, iter=source) | cst.CompFor(target=target, iter=source), Delivery.YIELDS:
            return target if source is value else None
        case cst.WithItem(asname=cst.AsName(name=name)), Delivery.YIELDS:
            return name if isinstance(name, cst.Tuple | cst.List) else None
    return None


def _differs_on_release(place: FixSite[CallSite], change: Reshaping) -> bool:
    if (release := place.release) is None:
        return False
    func = _callee(release.values(release.site.term.callee))
    result = result_of(release.view, func) if func else None
    return result is None or (result.shape if change.delivery is Delivery.RETURNS else result.item) != change.new


def _kept_positions(old: Func, new: Func, change: Reshaping) -> tuple[int, ...]:
    """Where the old values are now. Their types, and the expressions that are returned, must leave one answer."""
    count, length = max(change.old.length, 1), change.new.length
    whole = change.old.form is not ShapeKind.TUPLE
    before, after = _types(old, count, whole, change), _types(new, length, False, change)
    options = list(combinations(range(length), count))
    if before and after:
        options = [kept for kept in options if [after[n] for n in kept] == before] or options
    # A constant could stand anywhere, so it counts only where nothing else decides.
    for constants in (False, True):
        was, now = _returned(old, count, whole, constants), _returned(new, length, False, constants)
        matches = {(i, j) for i, one in enumerate(was) for j, other in enumerate(now) if one & other}
        if len(options) > 1 or not constants:
            options = [kept for kept in options if all((i, kept[i]) in matches for i, _ in matches)]
    if len(options) != 1:
        raise UnsafeEdit("the upstream's source does not show which of the values are the new ones")
    return options[0]


def _types(func: Func, length: int, whole: bool, change: Reshaping) -> list[str]:
    tree = tree_of(func.function.text)
    node = tree.returns if tree else None
    if change.delivery is Delivery.YIELDS and isinstance(node, ast.Subscript):
        node = node.slice.elts[0] if isinstance(node.slice, ast.Tuple) else node.slice
    if node and whole:
        return [ast.dump(node)]
    items = node.slice.elts if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple) else []
    return [ast.dump(item) for item in items] if len(items) == length else []


def _returned(func: Func, length: int, whole: bool, constants: bool = False) -> list[set[str]]:
    """For each position, the expressions that are returned or yielded in it."""
    tree = tree_of(func.function.text)
    exits = (node.value for node in (ast.walk(tree) if tree else ()) if isinstance(node, ast.Return | ast.Yield))
    rows = [[value] if whole else getattr(value, "elts", []) for value in exits if value]
    items = ([row[n] for row in rows if len(row) == length] for n in range(length))
    return [{ast.unparse(item) for item in each if constants or not isinstance(item, ast.Constant)} for each in items]


def _discard_name(document: Document, new: Func, position: int, change: Reshaping) -> str:
    """The upstream's own name for the value, so that a reader sees what is thrown away."""
    returned = _returned(new, change.new.length, False)[position]
    names = sorted({name for text in returned if (name := text.rpartition(".")[2]).isidentifier()})
    return _unread(document, f"_{names[0].strip('_')}" if len(names) == 1 else "_")


def _unread(document: Document, name: str) -> str:
    """This name or a longer one that nothing reads, such as `_unused` where `_` is gettext's."""
    while not document.is_only_assigned(name):
        name = "_unused" if name == "_" else f"{name}_"
    return name


def _longer(target: cst.BaseExpression, names: dict[int, str]) -> cst.BaseExpression:
    if not isinstance(target, cst.Tuple | cst.List):
        target = cst.Tuple([cst.Element(target)], lpar=[], rpar=[])
    elements = list(target.elements)
    opening = target.lpar[0].whitespace_after if target.lpar else cst.SimpleWhitespace("")
    for position, name in names.items():
        new = cst.StarredElement(cst.Name(name[1:])) if name[0] == "*" else cst.Element(cst.Name(name))
        elements = inserted(elements, position, new, opening)
    return target.with_changes(elements=elements)
