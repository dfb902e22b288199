"""An attribute or a method of an upstream class that was renamed."""

import libcst as cst

from m2m.analysis.rules.assignments import UnreadAssignment
from m2m.analysis.rules.attributes import MissingAttribute
from m2m.analysis.rules.patches import MissingPatchTarget
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.document import leaf, text_of, with_text
from m2m.codemod.fixing.model import Change, Fix
from m2m.codemod.fixing.task import FixSite, SiteOnLane, Task, fixes
from m2m.model.changes import Kind
from m2m.model.findings import Severity, Use
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import bind_arguments
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.signatures import signature_of
from m2m.semantic.inference.values import NOTHING, Member, Value
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ReadSite, Site, StoreSite


@fixes(MissingAttribute, UnreadAssignment, MissingPatchTarget)
def follow(task: Task) -> Fix | None:
    finding = task.finding
    if finding.kind is not Kind.RENAMED or finding.use is Use.OVERRIDE:
        return None
    old, new = (symbol.rpartition(".")[2] for symbol in (finding.symbol, finding.successor or ""))
    places = [place for place in task.places_on_line(Site) if _is_meant(task, place, old)]
    # A read that is only for review may be of another class, or be one half of a fallback.
    if not places or (finding.severity is Severity.REVIEW and not isinstance(places[0].old.site, StoreSite)):
        return None
    if any(isinstance(place.old.site, StoreSite) for place in places):
        # What the file assigns, it may read back, and those reads are no findings.
        places = [place for place in task.work.places(finding.file, Site, old) if _is_meant(task, place, old)]
    changes = {node: change for place in places for node, change in _changes(task, place, old, new).items()}
    lines = {place.lines[0] for place in places}
    also = [f for f in task.work.findings if (f.file, f.symbol) == (finding.file, finding.symbol) and f.line in lines]
    return task.fix(f"uses `{new}`", list(changes.values()), also=also) if changes else None


def _owners(side: SiteOnLane[Site], name: str) -> list[Value]:
    site = side.site
    if isinstance(site, ReadSite) and site.term.name == name:
        return [value for value in side.values(site.term.base) if value != NOTHING]
    return list(side.values(site.base)) if isinstance(site, StoreSite) and site.name == name else []


def _is_meant(task: Task, place: FixSite[Site], name: str) -> bool:
    classes = filter(None, map(class_of, _owners(place.old, name)))
    members = (member for cls in classes for member in task.old.classes.members(cls, name))
    return any(member.symbol == task.finding.symbol for member in members)


def _changes(task: Task, place: FixSite[Site], old: str, new: str) -> dict[cst.CSTNode, Change]:
    site, release, document = place.old.site, place.release, task.document
    if not all(task.new.types.has(owner, new) for owner in _owners(place.new, old)):
        raise UnsafeEdit(f"the object may be of another class, which has no `{new}`")
    members = (task.new.types.lookup(owner, new) for owner in _owners(place.new, old))
    if any(isinstance(m, Member) and m.on_instance and not m.module.upstream for m in members):
        raise UnsafeEdit(f"the class has a `{new}` of its own already")
    if isinstance(site, ReadSite) and site.called:
        _check_arguments(task, place, site.term, new)
    gated = release is not None and not all(release.view.types.has(owner, new) for owner in _owners(release, old))
    nodes = [n for n in document.nodes(cst.Attribute) if n.attr.value == old and document.lines(n)[1] == place.lines[1]]
    on_line = [p for p in task.work.places(document.path, Site, old) if p.lines[1] == place.lines[1]]
    if len({document.code(node) for node in nodes}) > 1:
        if not all(_is_meant(task, p, old) for p in on_line if _owners(p.old, old)):
            raise UnsafeEdit(f"the line has `{old}` on several objects")
    changes: dict[cst.CSTNode, Change] = {}
    for node in nodes:
        parent = document.parent(node)
        inline = not document.is_assigned(node) and not (isinstance(parent, cst.Call) and parent.func is node)
        changes[node] = task.replace(
            node, lambda n: n.with_changes(attr=cst.Name(new)), gated, node if inline else None
        )
    for call in document.nodes(cst.Call):
        if leaf(call) in ("getattr", "setattr") and document.lines(call) == place.lines and len(call.args) > 1:
            if text_of(name := call.args[1].value) == old:
                changes[name] = task.replace(name, lambda string: with_text(string, new), gated, name)
    return changes


def _check_arguments(task: Task, place: FixSite[Site], callee: t.Attribute, new: str) -> None:
    """Raise `UnsafeEdit` if the call does not fit the renamed method, which the analysis does not check."""
    calls = (s.term for s in place.new.use_site.body if isinstance(s, CallSite) and s.term.callee is callee)
    reader = place.new.scope.module
    for call in calls:
        for owner in place.new.values(callee.base):
            if isinstance(task.new.types.lookup(owner, new), Member):
                signatures = filter(
                    None, (signature_of(task.new, v) for v in task.new.types.attribute(owner, new, reader))
                )
                if any(bind_arguments(s, arguments_of(task.new, place.new.scope, call)).problems for s in signatures):
                    raise UnsafeEdit(f"`{new}` takes other arguments too")
