"""A class that lacks a method which became abstract."""

from collections.abc import Iterator

from m2m.analysis.case import Case, DraftFinding, review
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.values import Class, Member
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ClassSite, Function

_MARKS = frozenset({"abstractmethod", "abstractproperty", "abstractclassmethod", "abstractstaticmethod"})


def subclass(case: Case, site: ClassSite) -> Iterator[DraftFinding]:
    cls = Class(case.scope, site.definition)
    before = case.old.classes.mro(cls)
    if not before.upstream or before.classes == case.new.classes.mro(cls).classes:
        return
    # A class that was abstract already is finished by its subclasses, which are judged themselves.
    if _abstract(case.old, cls) and _is_enforced(case.old, cls):
        return
    known = {member.name for member in _abstract(case.old, cls)} if not _is_enforced(case.new, cls) else set()
    for member in _abstract(case.new, cls):
        if member.module.upstream and member.owner and member.name not in known:
            change = f"`{member.owner.name}` has the new abstract method `{member.name}`"
            effect = f"`{cls.name}` lacks it, so creating one raises TypeError"
            line = case.scope.line(site.line)
            draft = DraftFinding(
                symbol=member.symbol,
                kind=Kind.ABSTRACT,
                use=Use.SUBCLASS,
                change=change,
                effect=effect,
                lines=(line, line),
            )
            if case.downstream.subclasses(cls.name) and not case.downstream.calls(cls.name):
                continue  # It is only a base, and its subclasses are judged themselves.
            yield draft if _is_enforced(case.new, cls) else review(draft, f"`{cls.name}` lacks it")


def created(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    """An upstream class that became abstract."""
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
                    change=f"`{new.name}` has the new abstract method `{member.name}`",
                    effect="creating one raises TypeError",
                    raises="TypeError",
                    words=(member.name,),
                )


def _abstract(view: View, cls: Class) -> list[Member]:
    found: dict[str, Member] = {}
    for base in view.classes.mro(cls).classes:
        for name, term in base.definition.members.items():
            if not isinstance(term, t.Typed) or term.value is not t.UNBOUND:
                found.setdefault(name, Member(base.scope, name, term, base.definition.lines[name], base))
    return [m for m in found.values() if isinstance(m.definition, Function) and m.definition.marks & _MARKS]


def _is_enforced(view: View, cls: Class) -> bool:
    mro = view.classes.mro(cls)
    metaclasses = (t.leaf(base.definition.keywords.get("metaclass", t.OPAQUE)) for base in mro.classes)
    return bool(mro.externals & {"ABC", "Protocol", "BaseModel"}) or any("ABC" in name for name in metaclasses)
