"""A result or an attribute whose type changed, where the code does with it what only the old type allows."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar, Literal

from m2m.analysis.built_classes import built_classes
from m2m.analysis.case import Case
from m2m.analysis.changes.bodies import statements
from m2m.analysis.changes.shapes import reshaping_between
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.operations import support
from m2m.analysis.operations.origins import RetypedSymbol, described, is_described, origin_of
from m2m.analysis.operations.wording import operation_name
from m2m.analysis.rules.attributes import is_set_from_outside
from m2m.analysis.rules.calls import has_adapter
from m2m.analysis.site_check import checks
from m2m.analysis.subclasses import upstream_subclasses
from m2m.analysis.value_tests import is_under_a_type_test
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import standard
from m2m.semantic.inference import values as v
from m2m.semantic.inference.patches import is_probed
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import OperatorSite, ReadSite, StoreSite, UnpackSite

Caveat = Literal["old-type", "annotation", "decorator", "subclass", "operand", "tested", "outside", "silent"]
Test = Callable[[View, v.Value], bool | None]
_SEQUENCES = (standard.LIST, standard.TUPLE)


class ChangedType(Details, frozen=True):
    """The downstream uses a value as one of the type that it had before."""

    rule: ClassVar[str] = "changed-type"
    source: str
    role: Literal["result", "attribute", "parameter"]
    old: str
    new: str
    needed: str
    """The attribute that the code reads, or the special method of its operator."""
    lacking: str
    """The new type of the value that it is done on, which may be an item of `new`."""
    caveat: Caveat | None

    def change(self) -> str:
        verb = {"result": "returns", "attribute": "is", "parameter": "is given"}[self.role]
        return f"`{self.source}` now {verb} `{self.new}`" + (f" instead of `{self.old}`" * is_described(self.old))

    def effect(self, raises: str) -> str:
        operation = operation_name(self.needed)
        if self.caveat == "silent":
            return f"{operation} now works on a `{self.lacking}` in place of a sequence"
        unless = {
            "old-type": ", and m2m cannot tell that it worked before",
            "annotation": ", if the new annotation is right",
            "decorator": ", unless a decorator converts the result",
            "subclass": ", unless the object is of a subclass that allows it",
            "operand": ", unless the other operand allows it",
            "outside": ", unless the upstream sets another value from outside the class",
            "tested": ", unless the check around it prevents that",
        }
        return f"{operation} on a `{self.lacking}` raises {raises}{unless.get(self.caveat or '', '')}"


@checks(ReadSite)
def read(case: Case, site: ReadSite) -> Iterator[DraftFinding]:
    base, name = site.term.base, site.term.name
    if (
        name.startswith("__")
        or _has_same_type(case, base)
        or is_probed(site, name)
        or _is_lost_member(case, base, name)
    ):
        return
    yield from _misused(case, base, name, "AttributeError", partial(support.has, name=name))


@checks(UnpackSite)
def unpacked(case: Case, site: UnpackSite) -> Iterator[DraftFinding]:
    if not _has_same_type(case, site.term):
        yield from _misused(case, site.term, "__iter__", "TypeError", partial(support.allows, name="__iter__"))


@checks(OperatorSite)
def operator(case: Case, site: OperatorSite) -> Iterator[DraftFinding]:
    if site.builtin in case.scope.module.outline.names:
        return
    if site.other is not None:
        yield from _binary(case, site, site.term, site.other, on_left=True)
        yield from _binary(case, site, site.other, site.term, on_left=False)
    elif not _has_same_type(case, site.term):
        found = list(_misused(case, site.term, site.method, "TypeError", partial(support.allows, name=site.method)))
        yield from found or _unwrapped(case, site)


def _has_same_type(case: Case, term: t.Term) -> bool:
    before, after = (view.types.of(case.scope, term) for view in (case.old, case.new))
    return before == after or described(case.old, before, 0) == described(case.new, after, 0)


def _is_lost_member(case: Case, base: t.Term, name: str) -> bool:
    """Whether `missing-attribute` covers the read: a class had the name, and the value is still of one."""
    return any(
        isinstance(new, v.Instance) and isinstance(case.old.types.lookup(old, name), v.Member)
        for old, new in case.pairs(base)
    )


def _binary(case: Case, site: OperatorSite, term: t.Term, other: t.Term, on_left: bool) -> Iterator[DraftFinding]:
    if _has_same_type(case, term):
        return
    before = _held(case.old, case, term)
    is_unknown = not any(map(_is_typed, _held(case.old, case, other)))

    def test(view: View, value: v.Value) -> bool | None:
        # An operand of unknown type is taken for one of the old type, which is what it most likely was.
        others = before if is_unknown else _held(view, case, other)
        pairs = [(value, each) if on_left else (each, value) for each in others]
        answers = {support.combines(view, site.method, *pair) for pair in pairs}
        return True if True in answers else None if None in answers or not answers else False

    # Only a string, a list or a tuple can be added to one of its kind, so there the guess is safe.
    is_safe = site.method in ("__add__", "__iadd__") and all(
        standard.type_name(value) in (standard.STR, standard.BYTES, *_SEQUENCES) for value in before
    )
    yield from _misused(case, term, site.method, "TypeError", test, "operand" if is_unknown and not is_safe else None)


def _is_typed(value: v.Value) -> bool:
    return isinstance(value, v.Instance) or bool(standard.type_name(value))


def _held(view: View, case: Case, term: t.Term) -> list[v.Value]:
    """The values of a term, without None. For a field, those of every assignment count, and not only the first."""
    values = view.types.of(case.scope, term)
    if isinstance(term, t.Attribute):
        for owner in (each for each in view.types.of(case.scope, term.base) if isinstance(each, v.Instance)):
            members = list(view.classes.members(owner.cls, term.name))
            if members and not isinstance(members[0].term, t.Typed | t.Defined):
                values += tuple(x for each in members if each.on_instance for x in view.types.of(each.scope, each.term))
                if not members[0].on_instance and view.classes.rewrites_body(owner.cls):
                    values += v.ANYTHING
    return [value for value in values if value != v.NOTHING]


def _misused(
    case: Case, term: t.Term, needed: str, raises: str, test: Test, caveat: Caveat | None = None
) -> Iterator[DraftFinding]:
    """A finding if no value that a term can have at the new end passes a test, where one at the old end may."""
    after = _held(case.new, case, term)
    if not after or any(test(case.new, value) is not False for value in after):
        return
    before = {test(case.old, value) for value in _held(case.old, case, term)}
    if not before - {False} or _was_assigned(case, term):
        return
    if not (origin := origin_of(case, term)) or _is_reshaped(case, origin):
        return
    subclasses = (each for x in after if isinstance(x, v.Instance) for each in upstream_subclasses(case.new, x.cls))
    if True not in before and next(subclasses, None) and not all(built_classes(case.new, case.scope, term)):
        # Code that gains annotations names a base class, where its users have always relied on a subclass.
        return
    if True not in before or False in before:
        caveat = "old-type"
    elif any(test(case.new, v.Instance(subclass)) for subclass in subclasses):
        caveat = "subclass"
    elif _may_be_replaced(case, term):
        caveat = "outside"
    yield _draft(case, term, origin, needed, raises, caveat or _caveat_about(case, origin))


def _may_be_replaced(case: Case, term: t.Term) -> bool:
    """Whether it is a field with no annotation, which upstream code outside its class also sets."""
    if not isinstance(term, t.Attribute):
        return False
    for owner in (each for each in case.new.types.of(case.scope, term.base) if isinstance(each, v.Instance)):
        member = next(case.new.classes.members(owner.cls, term.name), None)
        if (
            member
            and not isinstance(member.term, t.Typed | t.Defined)
            and is_set_from_outside(case, owner.cls, term.name)
        ):
            return True
    return False


def _was_assigned(case: Case, term: t.Term) -> bool:
    """Whether it is an attribute to which the same body has given a value of its own."""
    stores = (each for each in case.use_site.body if isinstance(each, StoreSite))
    return isinstance(term, t.Attribute) and any(
        store.base is term.base and store.name == term.name and store.end_line < case.use_site.site.line
        for store in stores
    )


def _unwrapped(case: Case, site: OperatorSite) -> Iterator[DraftFinding]:
    """A review where a list became a string or a dict, which can be indexed and iterated too."""
    before, after = ({standard.type_name(x) for x in _held(view, case, site.term)} for view in (case.old, case.new))
    is_scalar = after and after <= {standard.STR, standard.BYTES, standard.DICT}
    if site.method in ("__getitem__", "__iter__") and before and before <= set(_SEQUENCES) and is_scalar:
        if (origin := origin_of(case, site.term)) and not _is_reshaped(case, origin):
            yield _draft(case, site.term, origin, site.method, "", "silent")


def _is_reshaped(case: Case, origin: RetypedSymbol) -> bool:
    """Whether `result-shape` or `async-changed` reports the same change at the call."""
    if origin.functions is None or origin.functions[1].function.is_property:
        return False
    old, new = origin.functions
    is_async = old.function.is_async != new.function.is_async
    return is_async or reshaping_between(case.old, old, case.new, new, lists_alike=True) is not None


def _caveat_about(case: Case, origin: RetypedSymbol) -> Caveat | None:
    if is_under_a_type_test(case):
        return "tested"
    if origin.functions is None:
        return "annotation" if origin.is_parameter else None
    old, new = origin.functions
    if not new.function.is_property and has_adapter(new, old):
        return "decorator"
    if new.module.is_stub or new.header.returns is None or old.function.code == new.function.code:
        return None
    is_same_body = statements(old.function.text) == statements(new.function.text)
    return "annotation" if is_same_body and old.function.decorator_names == new.function.decorator_names else None


def _draft(
    case: Case, term: t.Term, origin: RetypedSymbol, needed: str, raises: str, caveat: Caveat | None
) -> DraftFinding:
    is_result = origin.functions is not None and not origin.functions[1].function.is_property
    role: Literal["result", "attribute", "parameter"]
    role = "result" if is_result else "parameter" if origin.is_parameter else "attribute"
    lacking = described(case.new, case.new.types.of(case.scope, term), 0)
    draft = DraftFinding(
        details=ChangedType(origin.title, role, origin.old, origin.new, needed, lacking, caveat),
        symbol=origin.symbol,
        kind={"result": Kind.RETURN, "attribute": Kind.FIELD, "parameter": Kind.SIGNATURE}[role],
        use={"result": Use.CALL, "attribute": Use.ATTRIBUTE, "parameter": Use.OVERRIDE}[role],
        raises=raises,
    )
    return review(draft, when=caveat is not None)
