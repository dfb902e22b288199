"""An attribute or a method of an upstream class that was renamed."""

import libcst as cst

from m2m.analysis.rules.assignments import UnreadAssignment
from m2m.analysis.rules.attributes import MissingAttribute
from m2m.analysis.rules.patches import MissingPatchTarget
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.document import has_attribute, leaf, text_of, with_text
from m2m.codemod.fixing.mentions import owners, unfollowed_mentions
from m2m.codemod.fixing.model import Change, Fix
from m2m.codemod.fixing.task import FixSite, Task, fixes
from m2m.model.findings import Severity, Use
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import bind_arguments
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.signatures import signature_of
from m2m.semantic.inference.values import Member
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ReadSite, Site, StoreSite


@fixes(MissingAttribute, UnreadAssignment, MissingPatchTarget)
def follow(task: Task) -> Fix | None:
    finding = task.finding
    loss = task.loss
    if not loss or loss.what != "member" or not finding.successor or finding.use is Use.OVERRIDE:
        return None
    old, new = (symbol.rpartition(".")[2] for symbol in (finding.symbol, finding.successor))
    places = [place for place in task.places_on_line(Site) if _is_meant(task, place, old)]
    # A read that is only for review may be of another class, or be one half of a fallback.
    if not places or (finding.severity is Severity.REVIEW and not isinstance(places[0].old.site, StoreSite)):
        return None
    task.successor()
    every = task.work.once(
        ("mentions", finding.file, finding.symbol),
        lambda: [place for place in task.work.places(finding.file, Site, old) if _is_meant(task, place, old)],
    )
    stores = task.work.once(("stores", finding.file, finding.symbol), lambda: any(map(_is_store, every)))
    if stores and loss.named:
        raise UnsafeEdit(f"the file assigns `{old}` too, and nothing shows that assigning `{new}` does the same")
    key = ("unfollowed", finding.file, finding.symbol)
    if trouble := task.work.once(key, lambda: next(unfollowed_mentions(task, old, new, stores), "")):
        raise UnsafeEdit(trouble)
    # What the file assigns, it may read back, and those reads are no findings.
    places = every if stores else places
    changes = {node: change for place in places for node, change in _changes(task, place, old, new, not stores).items()}
    others = task.work.findings_on(finding.file, (place.lines[0] for place in places))
    also = [other for other in others if other.symbol == finding.symbol]
    return task.fix(f"uses `{new}`", list(changes.values()), also=also) if changes else None


def _is_store(place: FixSite[Site]) -> bool:
    return isinstance(place.old.site, StoreSite)


def _is_meant(task: Task, place: FixSite[Site], name: str) -> bool:
    classes = filter(None, map(class_of, owners(place.old, name)))
    members = (member for cls in classes for member in task.old.classes.members(cls, name))
    return any(member.symbol == task.finding.symbol for member in members)


def _changes(task: Task, place: FixSite[Site], old: str, new: str, can_probe: bool) -> dict[cst.CSTNode, Change]:
    site, release, document = place.old.site, place.release, task.document
    if not all(task.new.types.has(owner, new) for owner in owners(place.new, old)):
        raise UnsafeEdit(f"the object may be of another class, which has no `{new}`")
    members = (task.new.types.lookup(owner, new) for owner in owners(place.new, old))
    if any(isinstance(m, Member) and m.on_instance and not m.module.upstream for m in members):
        raise UnsafeEdit(f"the class has a `{new}` of its own already")
    if isinstance(site, ReadSite) and site.called:
        _check_arguments(task, place, site.term, new)
    gated = release is not None and (
        task.work.supports_unseen or not all(release.view.types.has(owner, new) for owner in owners(release, old))
    )
    nodes = [node for node in document.ending_on(cst.Attribute, place.lines[1]) if node.attr.value == old]
    if len({document.code(node) for node in nodes}) > 1:
        first = min(document.lines(node)[0] for node in nodes)
        on_line = task.work.places_on(document.path, Site, range(first, place.lines[1] + 1))
        if not all(_is_meant(task, p, old) for p in on_line if owners(p.old, old)):
            raise UnsafeEdit(f"the line has `{old}` on several objects")
    changes: dict[cst.CSTNode, Change] = {}
    for node in nodes:
        parent = document.parent(node)
        inline = not document.is_assigned(node) and not (isinstance(parent, cst.Call) and parent.func is node)
        # An assignment makes the attribute, so `hasattr` tells nothing in a file that has one.
        probe = has_attribute(node) if can_probe else ""
        changes[node] = task.replace(
            node, lambda n: n.with_changes(attr=cst.Name(new)), gated, node if inline else None, probe=probe
        )
    for call in document.ending_on(cst.Call, place.lines[1]):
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
