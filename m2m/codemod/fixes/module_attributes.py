"""`module.name`, read or patched, where the name moved or was renamed."""

import libcst as cst

from m2m.analysis.rules.attributes import MissingAttribute
from m2m.analysis.rules.patches import MissingPatchTarget, UnreadPatch
from m2m.codemod.fixing.document import Document, dotted
from m2m.codemod.fixing.homes import has, patch_target, public_names
from m2m.codemod.fixing.model import Change, Fix
from m2m.codemod.fixing.modules import reach_module
from m2m.codemod.fixing.task import FixSite, Task, fixes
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
    if here is None:
        return None
    module, name = here
    places = [p for p in task.work.places(finding.file, Site, name) if _mention(task, p) == here and not p.catches]
    nodes = {node: place for place in places for node in _nodes(task.document, place, name)}
    if not any(place.lines[0] == finding.line for place in nodes.values()):
        return None
    if any(isinstance(place.old.site, StoreSite) for place in places):
        target = patch_target(task.old, task.new, f"{module}.{name}", finding.successor)
    else:
        target = _read_target(task, module, finding.successor)
    home, _, new_name = target.rpartition(".")
    gated = {node for node, place in nodes.items() if place.release and not has(place.release.view, target)}
    # A release that has both names still reads the old one.
    if any(isinstance(place.old.site, StoreSite) for place in places):
        gated |= {node for node, p in nodes.items() if p.release and has(p.release.view, f"{module}.{name}")}
    lacking = any(place.release and not place.release.view.has_module(home) for place in places)
    base, imports = ("", []) if home == module else reach_module(task, home, lacking)

    def retarget(node: cst.Attribute) -> cst.Attribute:
        return node.with_changes(value=cst.Name(base) if base else node.value, attr=cst.Name(new_name))

    changes: list[Change] = [
        task.replace(node, retarget, node in gated, node if _is_plain_read(place) else None)
        for node, place in nodes.items()
    ]
    lines = {place.lines[0] for place in nodes.values()}
    also = [f for f in task.work.findings if f.file == finding.file and f.line in lines and f.symbol == finding.symbol]
    return task.fix(f"uses `{target}`", [*changes, *imports], also=[f for f in also if f.successor])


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
    named = (node for node in document.nodes(cst.Attribute) if node.attr.value == name and dotted(node))
    found = [node for node in named if document.lines(node)[1] == place.lines[1]]
    stores = isinstance(place.old.site, StoreSite)
    found = [node for node in found if document.is_assigned(node) == stores]
    return found if len({dotted(node) for node in found}) == 1 else []


def _read_target(task: Task, module: str, successor: str) -> str:
    """In the same module, if that has the new name."""
    nearby = f"{module}.{successor.rpartition('.')[2]}"
    return nearby if has(task.new, nearby) else public_names(task.new, successor)[0]


def _is_plain_read(place: FixSite[Site]) -> bool:
    return isinstance(site := place.old.site, ReadSite) and not site.called
