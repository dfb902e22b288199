"""A target that is named in a string, as `patch`, `patch.object` and `monkeypatch.setattr` take it."""

import libcst as cst

from m2m.analysis.rules.patches import MissingPatchTarget, UnreadPatch
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.document import Document, leaf, text_of, with_text
from m2m.codemod.fixing.homes import has, patch_target
from m2m.codemod.fixing.model import Change, Fix
from m2m.codemod.fixing.modules import reach_module
from m2m.codemod.fixing.task import FixSite, Task, fixes
from m2m.model.changes import Kind
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.values import Member, ModuleValue, Value
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite

_PATCHERS = frozenset({"patch", "object", "setattr", "delattr"})


@fixes(MissingPatchTarget, UnreadPatch, priority=1)
def follow(task: Task) -> Fix | None:
    """Retarget every patch of the symbol in the function, since one finding stands for all of them."""
    finding = task.finding
    if not task.successor():
        return None
    first, last = next((p.lines for p in task.work.functions_around(finding.file, finding.line)), (finding.line,) * 2)
    nearby = task.work.places_on(finding.file, CallSite, range(first, last + 1))
    calls = [place for place in nearby if t.leaf(place.old.site.term) in _PATCHERS]
    scopes = {place.old.scope for place in calls if place.lines[0] == finding.line}
    targets: dict[str, list[Change]] = {}
    for place in calls:
        if place.lines[0] == finding.line or (place.old.scope in scopes and place.old.scope.function):
            if found := _by_path(task, place) or _by_object(task, place):
                targets.setdefault(found[0], []).extend(found[1])
    changes = [change for each in targets.values() for change in each]
    return task.fix(f"patches `{next(iter(targets))}`", changes) if changes else None


def _by_path(task: Task, place: FixSite[CallSite]) -> tuple[str, list[Change]] | None:
    args, name = place.old.site.term.args, task.finding.symbol.rpartition(".")[2]
    path = t.text_of(args[0]) if args else None
    if not path or name not in (parts := path.split("."))[1:]:
        return None
    index = len(parts) - 1 - parts[::-1].index(name)
    owner, rest = ".".join(parts[:index]), parts[index + 1 :]
    if task.old.has_module(owner):
        if not _is_meant(task, ModuleValue(owner), name):
            return None
        # What lies inside the definition is shared by all who import it, so any path to it will do.
        successor = task.finding.successor or ""
        head = successor if rest else patch_target(task.old, task.new, f"{owner}.{name}", successor)
    elif task.finding.kind is Kind.RENAMED and _is_meant(task, _value_at(task.old, owner), name):
        head = f"{owner}.{_new_name(task)}"
    else:
        return None
    target = ".".join([head, *rest])
    gated = place.release is not None and (_holds(place.release.view, path) or not _holds(place.release.view, target))
    node = _string(task.document, task.call(place), 0)
    return target, [task.replace(node, lambda string: with_text(string, target), gated, node)]


def _by_object(task: Task, place: FixSite[CallSite]) -> tuple[str, list[Change]] | None:
    args = place.old.site.term.args
    name = t.text_of(args[1]) if len(args) > 1 else None
    owner = next((v for v in place.old.values(args[0]) if _is_meant(task, v, name)), None) if name else None
    if owner is None or name is None:
        return None
    call, release = task.call(place), place.release
    if isinstance(owner, ModuleValue):
        target = patch_target(task.old, task.new, f"{owner.name}.{name}", task.finding.successor or "")
        gated = release is not None and (has(release.view, f"{owner.name}.{name}") or not has(release.view, target))
    else:
        target = task.finding.successor or ""
        owners = release.values(release.site.term.args[0]) if release else ()
        gated = release is not None and not all(release.view.types.has(v, _new_name(task)) for v in owners)
    home, _, new_name = target.rpartition(".")
    changes: list[Change] = []
    if new_name != name:
        node = _string(task.document, call, 1)
        changes.append(task.replace(node, lambda string: with_text(string, new_name), gated, node))
    if isinstance(owner, ModuleValue) and home != owner.name:
        base, imports = reach_module(task, home, release is not None and not release.view.has_module(home))
        changes += [task.replace(call.args[0].value, lambda _: cst.Name(base), gated, call.args[0].value), *imports]
    return target, changes


def _is_meant(task: Task, owner: Value, name: str | None) -> bool:
    before = task.old.types.lookup(owner, name or "")
    if not isinstance(before, Member) or (class_of(owner) and task.finding.kind is not Kind.RENAMED):
        return False
    return task.finding.symbol in (before.symbol, task.old.names.origin(before).symbol)


def _new_name(task: Task) -> str:
    return (task.finding.successor or "").rpartition(".")[2]


def _value_at(view: View, path: str) -> Value:
    owner, _, name = path.rpartition(".")
    if not owner or view.has_module(path):
        return view.types.module(path)
    found = view.types.lookup(_value_at(view, owner), name)
    return next(iter(view.types.of(found.scope, found.term)), Value()) if isinstance(found, Member) else Value()


def _holds(view: View, path: str) -> bool:
    owner, _, name = path.rpartition(".")
    return bool(view.types.has(_value_at(view, owner), name))


def _string(document: Document, call: cst.Call, position: int) -> cst.BaseExpression:
    node = call.args[position].value
    if text_of(node) is None:
        raise UnsafeEdit(f"the target of `{leaf(call)}` is `{document.code(node)}`, and not written out here")
    return node
