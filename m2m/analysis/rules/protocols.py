"""An operator, a `with` or a loop on an object whose class lost the special method for it."""

from collections.abc import Iterator
from typing import ClassVar, Literal

from m2m.analysis.case import Case
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.operations import support
from m2m.analysis.operations.wording import operation_name
from m2m.analysis.site_check import checks
from m2m.analysis.subclasses import upstream_subclasses
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import values as v
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, OperatorSite, ReadSite, UnpackSite

Caveat = Literal["outside", "subclass", "operand"]


class LostProtocol(Details, frozen=True):
    """The downstream does with an object what its class no longer allows."""

    rule: ClassVar[str] = "lost-protocol"
    cls: str
    lost: str
    """The method that the class lost, itself or with a base."""
    needed: str
    """The special method of the operation, or the attribute that is read."""
    caveat: Caveat | None

    def change(self) -> str:
        return f"`{self.cls}` no longer has `{self.lost}`"

    def effect(self, raises: str) -> str:
        unless = {
            "outside": ", unless a decorator, a metaclass or a base outside the upstream supplies it",
            "subclass": ", unless the object is of a subclass that still has it",
            "operand": ", unless the other operand allows it",
        }
        return f"{operation_name(self.needed)} here raises {raises}{unless.get(self.caveat or '', '')}"


@checks(OperatorSite)
def operator(case: Case, site: OperatorSite) -> Iterator[DraftFinding]:
    if site.builtin in case.scope.module.outline.names:
        return
    if site.other is None:
        yield from _lost(case, site.term, site.method, site.method)
        return
    lefts, rights = (case.new.types.of(case.scope, term) for term in (site.term, site.other))
    answers = {support.combines(case.new, site.method, left, right) for left in lefts for right in rights}
    if True not in answers:
        for term, method in ((site.term, site.method), (site.other, support.reflected(site.method))):
            yield from _lost(case, term, method, site.method, "operand" if None in answers else None)


@checks(UnpackSite)
def unpacked(case: Case, site: UnpackSite) -> Iterator[DraftFinding]:
    yield from _lost(case, site.term, "__iter__", "__iter__")


@checks(CallSite)
def called(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    values = case.new.types.of(case.scope, site.term.callee)
    if any(isinstance(value, v.Instance) and case.new.classes.call_of(value.cls) is None for value in values):
        yield from _lost(case, site.term.callee, "__call__", "__call__")


@checks(ReadSite)
def inherited(case: Case, site: ReadSite) -> Iterator[DraftFinding]:
    """A method that came from a standard base, such as `dict`, from which the class no longer derives."""
    name = site.term.name
    for old, new in () if name.startswith("__") else _same_classes(case, site.term.base):
        if case.old.classes.mro(old.cls).external_names - case.new.classes.mro(new.cls).external_names:
            if not isinstance(case.old.types.lookup(old, name), v.Member) and support.has(case.new, new, name) is False:
                yield from _lost(case, site.term.base, name, name)


def _same_classes(case: Case, term: t.Term) -> Iterator[tuple[v.Instance, v.Instance]]:
    """The instances that a term can be at both ends. One that is of another class now is for `changed-type`."""
    for old, new in case.pairs(term):
        if isinstance(old, v.Instance) and isinstance(new, v.Instance) and old.cls.name == new.cls.name:
            if case.still_exists(new):
                yield old, new


def _lost(case: Case, term: t.Term, method: str, needed: str, caveat: Caveat | None = None) -> Iterator[DraftFinding]:
    for old, new in _same_classes(case, term):
        if not support.allows(case.old, old, method) or (allowed := support.allows(case.new, new, method)):
            continue
        names = support.methods_for(method)
        lost = next(name for name in names if support.has(case.old, old, name) and not support.has(case.new, new, name))
        member = support.special_method(case.old, old.cls, lost)
        if allowed is None and member is None:
            continue
        if allowed is None:
            caveat = "outside"
        elif _may_be_a_subclass_with(case, term, new, method):
            caveat = "subclass"
        home = member.owner if member and member.owner else case.old.classes.mro(old.cls).upstream[0]
        draft = DraftFinding(
            details=LostProtocol(home.name, lost, needed, caveat),
            symbol=f"{home.symbol}.{lost}" if member else home.symbol,
            kind=Kind.PROTOCOL,
            use=Use.CALL,
            raises="TypeError" if needed.endswith("__") else "AttributeError",
            names=(lost,),
        )
        yield review(draft, when=caveat is not None)


def _may_be_a_subclass_with(case: Case, term: t.Term, value: v.Instance, method: str) -> bool:
    is_constructed = isinstance(term, t.Call) and case.new.types.of(case.scope, term.callee) == (value.cls,)
    others = () if is_constructed or not value.cls.module.upstream else upstream_subclasses(case.new, value.cls)
    return any(support.allows(case.new, v.Instance(cls), method) for cls in others)
