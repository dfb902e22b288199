"""The override or patch behind a finding, with the upstream function that it replaces on each lane."""

from dataclasses import dataclass

from m2m.codemod.fixing.task import FixSite, SiteOnLane, Task
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.calls import callees
from m2m.semantic.inference.signatures import Signature, of_function, of_method
from m2m.semantic.inference.values import Class, Func, Instance, Member
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, FunctionSite, StoreSite


@dataclass(frozen=True)
class Replacement:
    place: FixSite[FunctionSite]
    own: Signature
    old: Signature
    new: Signature
    release: Signature | None
    delegations: list[FixSite[CallSite]]
    """Its calls to the original."""

    @property
    def name(self) -> str:
        return self.place.old.site.function.name

    @property
    def renamed(self) -> bool:
        return _name(self.old) != _name(self.new)

    @property
    def new_name(self) -> str:
        return _name(self.new) if self.renamed else self.name

    @property
    def release_name(self) -> str:
        return _name(self.release) if self.release and self.renamed else self.name

    def receivers(self, call: FixSite[CallSite]) -> int:
        """1 for a call that passes `self` itself, as `Base.method(self)` does, or else 0."""
        signature = callees(call.old.view, call.old.scope, call.old.site.term.callee)[0]
        return len(signature.parameters) - len(self.old.parameters)


def replacement_at(task: Task) -> Replacement | None:
    """The override or patch that a finding is about: at its `def`, its call to the original, or its assignment."""
    finding = task.finding
    if finding.use is Use.PATCH:
        return next(filter(None, (_of_patch(task, store) for store in task.places(StoreSite))), None)
    name = finding.symbol.rpartition(".")[2]
    for place in task.work.functions_around(finding.file, finding.line):
        if place.old.site.function.name == name:
            found = _of_override(task, place)
            if found and finding.use is Use.OVERRIDE:
                return found
            if found and any(call.lines[0] <= finding.line <= call.lines[1] for call in found.delegations):
                return found
    return None


def _of_override(task: Task, place: FixSite[FunctionSite]) -> Replacement | None:
    finding, name = task.finding, place.old.site.function.name
    new_name = (finding.successor or "").rpartition(".")[2] if finding.kind is Kind.RENAMED else name
    old, new = _base(place.old, name), _base(place.new, new_name)
    if old is None or new is None or old.symbol != finding.symbol:
        return None
    if new_name != name:
        task.successor()
    release = (_base(place.release, new_name) or _base(place.release, name)) if place.release else None
    own = of_method(Func(place.old.scope, place.old.site.function))
    return Replacement(place, own, old, new, release, _delegations(task, place, old))


def _base(side: SiteOnLane[FunctionSite], name: str) -> Signature | None:
    cls = Func(side.scope, side.site.function).owner
    base = side.view.classes.method(cls, name, cls) if cls else None
    return of_method(base) if base and base.module.upstream else None


def _of_patch(task: Task, store: FixSite[StoreSite]) -> Replacement | None:
    own = next((value for value in store.old.values(store.old.site.value) if isinstance(value, Func)), None)
    old, new = _patched(store.old), _patched(store.new)
    if not own or not old or not new or old.symbol != task.finding.symbol or own.module.path != store.path:
        return None
    places = task.work.places(store.path, FunctionSite, own.name)
    place = next((place for place in places if place.old.site.function is own.function), None)
    if place is None or own.function.owner or own.name == "<lambda>":
        return None
    bound = old.func is not None and len(old.parameters) < len(old.func.header.parameters)
    release = _patched(store.release) if store.release else None
    return Replacement(place, of_function(own, bound), old, new, release, _delegations(task, place, old))


def _patched(side: SiteOnLane[StoreSite]) -> Signature | None:
    for owner in side.values(side.site.base):
        member = side.view.types.lookup(owner, side.site.name)
        func = side.view.classes.function_of(member) if isinstance(member, Member) else None
        if func and func.module.upstream:
            return of_method(func) if isinstance(owner, Class) else of_function(func, bound=False)
    return None


def _delegations(task: Task, function: FixSite[FunctionSite], old: Signature) -> list[FixSite[CallSite]]:
    first, last = function.lines
    calls = task.work.places_on(function.path, CallSite, range(first, last + 1))
    return [call for call in calls if _reaches(call.old, call.old.site.term, old)]


def _reaches(side: SiteOnLane[CallSite], call: t.Call, original: Signature) -> bool:
    """Whether a call goes to the original for the same object, and not for another one of the upstream's class."""
    callee = call.callee
    if isinstance(callee, t.Attribute) and any(isinstance(x, Instance) for x in side.values(callee.base)):
        return False
    return [signature.symbol for signature in callees(side.view, side.scope, callee)] == [original.symbol]


def _name(signature: Signature) -> str:
    return signature.source.name
