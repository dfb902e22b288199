"""`module.name`, read or patched, where the name moved or was renamed."""

from collections.abc import Iterable

import libcst as cst

from m2m.analysis.rules.attributes import MissingAttribute
from m2m.analysis.rules.patches import MissingPatchTarget, UnreadPatch
from m2m.codemod.editing.imports import ImportSpec
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.document import Document, dotted, has_attribute, leaf
from m2m.codemod.fixing.fallbacks import Fallbacks
from m2m.codemod.fixing.homes import has, patch_target, public_names
from m2m.codemod.fixing.model import AddImport, Change, Fix
from m2m.codemod.fixing.modules import can_import_at_top, free_name, is_outside, reach_module
from m2m.codemod.fixing.task import FixSite, Task, fixes
from m2m.model.findings import Use
from m2m.semantic.inference.values import Member, ModuleValue
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ReadSite, Site, StoreSite


@fixes(MissingAttribute, MissingPatchTarget, UnreadPatch, priority=2)
def follow(task: Task) -> Fix | None:
    """Retarget every mention in the file at once, since a patch saves the name, replaces it, and puts it back."""
    finding = task.finding
    if not finding.successor:
        return None
    here = next(filter(None, (_mention(task, place) for place in task.places_on_line(Site) if not place.catches)), None)
    if here is None or not (successor := task.successor()):
        return None
    module, name = here
    places, nodes = task.work.once((finding.file, finding.symbol, here), lambda: _mentions(task, here))
    if not any(place.lines[0] == finding.line for place in nodes.values()):
        return None
    patched = any(isinstance(place.old.site, StoreSite) for place in places)
    if patched and task.loss and task.loss.named:
        raise UnsafeEdit(f"the file patches it too, and a patch of `{successor}` would reach other callers")
    if patched:
        target = patch_target(task.old, task.new, f"{module}.{name}", successor)
    else:
        target = successor if is_outside(task, successor) else _read_target(task, module, successor)
    gated = {node for node, place in nodes.items() if _differs(task, place, f"{module}.{name}", target, patched)}
    if gated and not patched and isinstance(task.work.gate, Fallbacks) and can_import_at_top(task, module):
        changes = _by_fallback_import(task, nodes, f"{module}.{name}", target)
    else:
        changes = _in_place(task, nodes, gated, module, target)
    others = task.work.findings_on(finding.file, (place.lines[0] for place in nodes.values()))
    return task.fix(f"uses `{target}`", changes, also=[f for f in others if f.symbol == finding.symbol and f.successor])


def _differs(task: Task, place: FixSite[Site], old: str, target: str, patched: bool) -> bool:
    """Whether the older lane needs the code as it is. One that has both names still reads the old one."""
    if place.release is None or not task.new.context.upstream.owns(target):
        return False
    view = place.release.view
    if task.work.supports_unseen or not has(view, target):
        return True
    return has(view, old) and (patched or not (task.loss and (task.loss.named or task.loss.what == "re-export")))


def _by_fallback_import(task: Task, nodes: Iterable[cst.Attribute], old: str, target: str) -> list[Change]:
    """One name for both ends, which can stand anywhere, as after the `@` of a decorator."""
    local = free_name(task, target)
    uses = [task.replace(node, lambda _: cst.Name(local), False) for node in nodes]
    return [*uses, AddImport(task.document.path, ImportSpec.of(target, local), True, ImportSpec.of(old, local))]


def _in_place(
    task: Task, nodes: dict[cst.Attribute, FixSite[Site]], gated: set[cst.Attribute], module: str, target: str
) -> list[Change]:
    home, _, new_name = target.rpartition(".")
    releases = (place.release.view for place in nodes.values() if place.release)
    lacking = bool(gated) and (task.work.supports_unseen or not all(view.has_module(home) for view in releases))
    base, imports = ("", []) if home == module else reach_module(task, home or target, lacking)

    def retarget(node: cst.Attribute) -> cst.BaseExpression:
        if not home:
            return cst.Name(base)
        return node.with_changes(value=cst.Name(base) if base else node.value, attr=cst.Name(new_name))

    changes: list[Change] = []
    for node, place in nodes.items():
        probe = "" if isinstance(place.old.site, StoreSite) or task.finding.use is Use.PATCH else has_attribute(node)
        changes.append(
            task.replace(node, retarget, node in gated, node if _is_plain_read(place) else None, probe=probe)
        )
    return [*changes, *imports]


def _mentions(task: Task, here: tuple[str, str]) -> tuple[list[FixSite[Site]], dict[cst.Attribute, FixSite[Site]]]:
    """The file's sites with this module and name, and their nodes."""
    every = task.work.places(task.finding.file, Site, here[1])
    places = [place for place in every if _mention(task, place) == here and not place.catches]
    return places, {node: place for place in places for node in _nodes(task.document, place, here[1])}


def _mention(task: Task, place: FixSite[Site]) -> tuple[str, str] | None:
    """The module and the name, if a site reads or assigns the finding's symbol as an attribute of a module."""
    site = place.old.site
    if not isinstance(site, ReadSite | StoreSite):
        return None
    base, name = (site.term.base, site.term.name) if isinstance(site, ReadSite) else (site.base, site.name)
    if name != task.finding.symbol.rpartition(".")[2] or isinstance(base, t.Call | t.Index):
        return None
    match place.old.values(base):
        case (ModuleValue(module),) if isinstance(before := task.old.names.lookup(module, name), Member):
            return (
                (module, name) if task.finding.symbol in (before.symbol, task.old.names.origin(before).symbol) else None
            )
    return None


def _nodes(document: Document, place: FixSite[Site], name: str) -> list[cst.Attribute]:
    found = [each for each in document.ending_on(cst.Attribute, place.lines[1]) if leaf(each) == name and dotted(each)]
    stores = isinstance(place.old.site, StoreSite)
    found = [node for node in found if document.is_assigned(node) == stores]
    return found if len({dotted(node) for node in found}) == 1 else []


def _read_target(task: Task, module: str, successor: str) -> str:
    """In the same module, if that has the successor."""
    nearby = f"{module}.{successor.rpartition('.')[2]}"
    found = task.new.names.lookup(*nearby.rsplit(".", 1))
    is_it = isinstance(found, Member) and successor in (found.symbol, task.new.names.origin(found).symbol)
    return nearby if is_it else public_names(task.new, successor)[0]


def _is_plain_read(place: FixSite[Site]) -> bool:
    return isinstance(site := place.old.site, ReadSite) and not site.called
