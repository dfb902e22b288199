"""A key that is read from a `TypedDict`, and that it no longer has."""

from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.case import Case
from m2m.analysis.draft import Details, DraftFinding, Protection, protected
from m2m.analysis.site_check import checks
from m2m.analysis.value_tests import is_under_a_key_test
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.records import record_of
from m2m.semantic.inference.values import Class, Instance
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import IndexSite


class MissingTypedKey(Details, frozen=True):
    """A `TypedDict` lost the key, or became a class that has no keys at all."""

    rule: ClassVar[str] = "missing-typed-key"
    cls: str
    key: str
    is_dict: bool
    """Whether it is still a `TypedDict`."""

    def change(self) -> str:
        return (
            f"`{self.cls}` no longer has the key `{self.key}`" if self.is_dict else f"`{self.cls}` is no longer a dict"
        )

    def effect(self, raises: str) -> str:
        return f"this look-up of `{self.key}` raises {raises}"


@checks(IndexSite)
def typed_key(case: Case, site: IndexSite) -> Iterator[DraftFinding]:
    key = t.text_of(site.term.key)
    if key is None or (key not in case.delta.lost_words and "TypedDict" not in case.delta.lost_words):
        return
    for old, new in case.pairs(site.term.base):
        if not isinstance(old, Instance) or not isinstance(new, Instance):
            continue
        before, after = record_of(case.old, old.cls), record_of(case.new, new.cls)
        field = next((each for each in before.fields if each.name == key), None) if before and before.is_dict else None
        if before is None or field is None or after is None or not field.owner.module.upstream:
            continue
        if after.is_dict:
            lost = all(each.name != key for each in after.fields) and not _is_set_here(case, site.term.base, key)
        else:
            lost = case.new.classes.method(new.cls, "__getitem__") is None
        if lost:
            draft = DraftFinding(
                details=MissingTypedKey(new.cls.name, key, after.is_dict),
                symbol=f"{field.owner.symbol}.{key}",
                kind=Kind.FIELD,
                use=Use.ATTRIBUTE,
                raises="KeyError" if after.is_dict else "TypeError",
                names=(key,),
            )
            # A key that only one end has tells the versions apart.
            telling = frozenset({each.name for each in before.fields} ^ {each.name for each in after.fields})
            is_tested = after.is_dict and is_under_a_key_test(case, site.term.base, telling)
            yield protected(draft, Protection.CONDITION) if is_tested else draft


def _is_set_here(case: Case, holder: t.Term, key: str) -> bool:
    """Whether the downstream makes the dict or sets the key itself. A `TypedDict` keeps any key that it is given."""
    options = t.alternatives(holder)
    dicts = (part for option in options if isinstance(option, t.DictOf) for part in t.parts(option))
    sets_it = any(t.text_of(name) == key for part in dicts if isinstance(part, t.DictOf) for name, _ in part.entries)
    callees = (case.new.types.of(case.scope, option.callee) for option in options if isinstance(option, t.Call))
    return sets_it or any(isinstance(value, Class) for values in callees for value in values)
