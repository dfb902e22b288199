"""A class that lacks a method which became abstract."""

from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.case import Case
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.frameworks import ABSTRACT_BASES
from m2m.semantic.inference.values import Class, Member
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ClassSite, Function

_DECORATORS = frozenset({"abstractmethod", "abstractproperty", "abstractclassmethod", "abstractstaticmethod"})


class UnimplementedMethod(Details, frozen=True):
    """A downstream subclass lacks a new abstract method of its base."""

    rule: ClassVar[str] = "unimplemented-abstract-method"
    base: str
    method: str
    subclass: str

    def change(self) -> str:
        return f"`{self.base}` has the new abstract method `{self.method}`"

    def effect(self, raises: str) -> str:
        return f"`{self.subclass}` lacks it" + (f", so creating one raises {raises}" if raises else "")


class AbstractClassCreated(Details, frozen=True):
    """The downstream creates an instance of an upstream class that became abstract."""

    rule: ClassVar[str] = "abstract-class-created"
    cls: str
    method: str

    def change(self) -> str:
        return f"`{self.cls}` has the new abstract method `{self.method}`"

    def effect(self, raises: str) -> str:
        return f"creating one raises {raises}"


@checks(ClassSite)
def subclass(case: Case, site: ClassSite) -> Iterator[DraftFinding]:
    cls = Class(case.scope, site.definition)
    before = case.old.classes.mro(cls)
    if not before.upstream or before.classes == case.new.classes.mro(cls).classes:
        return
    # A class that was abstract already is finished by its subclasses, which are checked themselves.
    if _abstract(case.old, cls) and _is_enforced(case.old, cls):
        return
    known = {member.name for member in _abstract(case.old, cls)} if not _is_enforced(case.new, cls) else set()
    for member in _abstract(case.new, cls):
        if member.module.upstream and member.owner and member.name not in known:
            enforced = _is_enforced(case.new, cls)
            line = case.scope.line(site.line)
            draft = DraftFinding(
                symbol=member.symbol,
                kind=Kind.ABSTRACT,
                use=Use.SUBCLASS,
                details=UnimplementedMethod(member.owner.name, member.name, cls.name),
                raises="TypeError" if enforced else "",
                raised_elsewhere=True,
                lines=(line, line),
            )
            if case.downstream.subclasses(cls.name) and not case.downstream.calls(cls.name):
                continue  # It is only a base, and its subclasses are checked themselves.
            yield review(draft, when=not enforced)


@checks(CallSite)
def created(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    if "abstractmethod" not in case.delta.words:
        return
    for old, new in case.pairs(site.term.callee):
        if isinstance(old, Class) and isinstance(new, Class) and new.module.upstream and _is_enforced(case.new, new):
            was_abstract = _is_enforced(case.old, old) and _abstract(case.old, old)
            for member in [] if was_abstract else _abstract(case.new, new)[:1]:
                yield DraftFinding(
                    symbol=old.symbol,
                    kind=Kind.ABSTRACT,
                    use=Use.CALL,
                    details=AbstractClassCreated(new.name, member.name),
                    raises="TypeError",
                    names=(member.name,),
                )


def _abstract(view: View, cls: Class) -> list[Member]:
    """The abstract methods that a class has or inherits, and does not implement."""
    found: dict[str, Member] = {}
    for base in view.classes.mro(cls).classes:
        for name, term in base.definition.members.items():
            if not isinstance(term, t.Typed) or term.value is not t.UNBOUND:
                found.setdefault(name, Member(base.scope, name, term, base.definition.lines[name], base))
    return [
        m for m in found.values() if isinstance(m.definition, Function) and m.definition.decorator_names & _DECORATORS
    ]


def _is_enforced(view: View, cls: Class) -> bool:
    """Whether Python refuses to create an instance while a method is abstract."""
    mro = view.classes.mro(cls)
    metaclasses = (t.leaf(base.definition.keywords.get("metaclass", t.OPAQUE)) for base in mro.classes)
    by_base = mro.externals & {"ABC", "Protocol"} or mro.external_names & ABSTRACT_BASES
    return bool(by_base) or any("ABC" in name for name in metaclasses)
