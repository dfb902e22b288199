"""An assignment to an object whose class now has `__slots__`, and no slot of that name."""

from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.case import Case
from m2m.analysis.draft import Details, DraftFinding, Protection, protected
from m2m.analysis.site_check import WhichSites, checks
from m2m.analysis.subclasses import upstream_subclasses
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.constants import texts_of
from m2m.semantic.inference.values import Class, Instance
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import StoreSite

_SLOTTED_BASES = frozenset({"object", "ABC", "Generic"})


class MissingSlot(Details, frozen=True):
    """The downstream sets an attribute for which the object has no room."""

    rule: ClassVar[str] = "missing-slot"
    cls: str
    name: str

    def change(self) -> str:
        return f"`{self.cls}` now takes only the attributes in its `__slots__`"

    def effect(self, raises: str) -> str:
        return f"this assignment to `{self.name}` raises {raises}"


@checks(StoreSite, WhichSites.ALWAYS)
def assigned(case: Case, site: StoreSite) -> Iterator[DraftFinding]:
    if "__slots__" not in case.delta.words and "slots" not in case.delta.words:
        return
    for old, new in case.pairs(site.base):
        if not isinstance(old, Instance) or not isinstance(new, Instance):
            continue
        if _refuses(case.new, new.cls, site.name) and not _refuses(case.old, old.cls, site.name):
            draft = DraftFinding(
                details=MissingSlot(new.cls.name, site.name),
                symbol=old.cls.symbol,
                kind=Kind.FIELD,
                use=Use.ATTRIBUTE,
                raises="AttributeError",
                names=("__slots__", "slots"),
            )
            is_exact = isinstance(site.base, t.Call) and case.new.types.of(case.scope, site.base.callee) == (new.cls,)
            others = () if is_exact else upstream_subclasses(case.new, new.cls)
            subclass = next((each for each in others if not _refuses(case.new, each, site.name)), None)
            yield protected(draft, Protection.SUBCLASS, subclass.name) if subclass else draft


def _refuses(view: View, cls: Class, name: str) -> bool:
    """Whether an instance has no `__dict__`, and nothing else that could take the assignment."""
    mro = view.classes.mro(cls)
    if not mro.externals <= _SLOTTED_BASES or name.startswith("__"):
        return False
    for base in mro.classes:
        slots, members = _slots(view, base), base.definition.members
        if slots is None or not slots.isdisjoint((name, "__dict__")) or "__setattr__" in members:
            return False
        # A property or another descriptor takes the value itself. A plain method does not.
        if name in members and not _is_plain_method(members[name]):
            return False
    return True


def _slots(view: View, cls: Class) -> frozenset[str] | None:
    """The slots that this very class declares. None if it has a `__dict__`, or they cannot be read."""
    definition = cls.definition
    if definition.keywords:
        return None
    if (listed := definition.members.get("__slots__")) is not None:
        names = texts_of(view, cls.scope, t.Item(listed))
        is_empty = isinstance(listed, t.TupleOf | t.ListOf) and not listed.items
        return None if definition.decorators or not (names or is_empty) else frozenset(names or ())
    if any(t.is_literal(t.keyword_of(each, "slots"), True) for each in definition.decorators):
        return frozenset(name for name, term in definition.members.items() if not isinstance(term, t.Defined))
    return None


def _is_plain_method(term: t.Term) -> bool:
    return isinstance(term, t.Defined) and not term.definition.decorators
