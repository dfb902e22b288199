"""A result that is taken apart, stored or awaited as it was before its shape changed."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar, Literal, NamedTuple

from m2m.analysis.built_classes import built_classes
from m2m.analysis.case import Case
from m2m.analysis.changes.bodies import statements
from m2m.analysis.changes.shapes import Delivery, Reshaping, Shape, ShapeKind, reshaping_between, shape_of
from m2m.analysis.changes.successors import counterpart
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.rules.calls import has_adapter
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.results import declared, gives_awaitable
from m2m.semantic.inference.values import Func, Instance
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, IndexSite, ReadSite, ReturnSite, Site, UnpackSite

Awaiting = Literal["with", "for", "awaited", "scheduled", "not-awaited"]
Usage = Literal["unpacked", "indexed", "indexed-from-end", "passed-on", "iterated", "whole"]


class AsyncChanged(Details, frozen=True):
    """A function that the downstream calls became async, or stopped being so."""

    rule: ClassVar[str] = "async-changed"
    function: str
    now_async: bool
    usage: Awaiting
    unless: Literal["awaitable-result", "decorator"] | None = None

    def change(self) -> str:
        return f"`{self.function}` {'became' if self.now_async else 'is no longer'} async"

    def effect(self, raises: str) -> str:
        effect = {
            "awaited": f"this `await` raises {raises}",
            "scheduled": "this hands on its result where a coroutine is needed",
            "not-awaited": "this call gives a coroutine that nothing awaits, so the body never runs",
        }.get(self.usage, f"this must now be used with `{'async ' * self.now_async}{self.usage}`")
        unless = {"awaitable-result": "the result can be awaited", "decorator": "a new decorator adapts it"}
        return f"{effect}, unless {unless[self.unless]}" if self.unless else effect


class AlwaysRaises(Details, frozen=True):
    """A function that the downstream calls now only raises an error."""

    rule: ClassVar[str] = "always-raises"
    function: str

    def change(self) -> str:
        return f"`{self.function}` now does nothing but raise an error"

    def effect(self, raises: str) -> str:
        return "this call fails, unless a subclass overrides it"


class ResultShape(Details, frozen=True):
    """The downstream uses a result in the shape that it had before."""

    rule: ClassVar[str] = "result-shape"
    function: str
    reshaping: Reshaping
    usage: Usage
    number: int
    """How many values are unpacked, or which index is read."""

    def change(self) -> str:
        return self.reshaping.clause(self.function)

    def effect(self, raises: str) -> str:
        wholes = {ShapeKind.TUPLE: "the whole tuple", ShapeKind.NONE: "`None`"}
        return {
            "unpacked": f"this unpacks {self.number}, which raises {raises}",
            "indexed": f"this reads item {self.number}, which raises {raises}",
            "indexed-from-end": "this counts from the end, and now gets another item",
            "passed-on": "this hands the tuple on, or reads it by position",
            "iterated": "this takes each item for what it was before",
            "whole": f"this takes {wholes.get(self.reshaping.new.form, 'the new result')} for what it got before",
        }[self.usage]


@checks(CallSite)
def call(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    for old, new in function_pairs(case, site.term.callee):
        draft, title = partial(DraftFinding, symbol=old.symbol, kind=Kind.RETURN, use=Use.CALL), new.function.qualname
        if not new.module.upstream:
            continue
        if old.function.is_async != new.function.is_async:
            if details := _async_changed(case, site, old, new):
                raises = "TypeError" if details.usage == "awaited" else ""
                yield review(draft(details=details, names=("async",), raises=raises), when=details.unless is not None)
        elif old.function.text != new.function.text and _only_raises(new) and not _only_raises(old):
            if not _is_declared_as_base(case, site.term.callee, old, new):
                yield review(draft(details=AlwaysRaises(title), kind=Kind.BEHAVIOUR))
        elif not site.discarded and (reshaping := reshaping_between(case.old, old, case.new, new, lists_alike=True)):
            if misuse := _misuse(case, site, reshaping):
                shape = ResultShape(title, reshaping, misuse.usage, misuse.number)
                found = draft(details=shape, raises=misuse.raises, assumes_old_is_right=not misuse.certain)
                yield review(found, when=misuse.usage in ("passed-on", "iterated"))


def _is_declared_as_base(case: Case, callee: t.Term, old: Func, new: Func) -> bool:
    """Whether the receiver is now annotated with a base of its class, and that class still has a method of its own."""
    built = built_classes(case.new, case.scope, callee.base) if isinstance(callee, t.Attribute) else ()
    if any(each and (method := case.new.classes.method(each, new.name)) and _only_raises(method) for each in built):
        return False
    cls = counterpart(case.new, was) if (was := old.receiver or old.owner) else None
    own = case.new.classes.method(cls, old.name) if cls else None
    if not (cls and own and new.owner) or _only_raises(own):
        return False
    return new.owner in case.new.classes.mro(cls).classes


def _async_changed(case: Case, site: CallSite, old: Func, new: Func) -> AsyncChanged | None:
    awaitable = False if new.function.is_async else gives_awaitable(case.new, new)
    if awaitable or not (usage := _awaiting(case, site, new)):
        return None
    details = partial(AsyncChanged, new.function.qualname, new.function.is_async, usage)
    if awaitable is None:
        return details("awaitable-result")
    return details("decorator" if has_adapter(new, old) and not new.is_generator else None)


def function_pairs(case: Case, callee: t.Term) -> list[tuple[Func, Func]]:
    """Each upstream function that a callee can be at the old end, with what it is at the new one."""
    before = [func for func in _functions(case.old, case.scope, callee) if func.module.upstream]
    after = _functions(case.new, case.scope, callee) if before else []
    pairs = [(old, new) for old in before for new in after if old.function.qualname == new.function.qualname]
    return pairs or ([(before[0], after[0])] if len(after) == 1 else [])


def _only_raises(func: Func) -> bool:
    text = func.function.text
    return " raise " in text and bool(statements(text)) and all(line.startswith("raise ") for line in statements(text))


def _functions(view: View, scope: Scope, callee: t.Term) -> list[Func]:
    values = (view.classes.call_of(x.cls) if isinstance(x, Instance) else x for x in view.types.of(scope, callee))
    return [value for value in values if isinstance(value, Func)]


def _awaiting(case: Case, site: CallSite, new: Func) -> Awaiting | None:
    """How the call treats its result, if that no longer fits the function."""
    if new.is_generator:
        return "with" if any(mark.endswith("contextmanager") for mark in new.function.decorator_names) else "for"
    if site.awaited:
        return None if new.function.is_async else "awaited"
    scheduled = any(
        isinstance(other, CallSite) and site.term in other.term.args and t.leaf(other.term) in _SCHEDULERS
        for other in case.use_site.body
    )
    if not new.function.is_async:
        return "scheduled" if scheduled else None
    return None if scheduled else "not-awaited"


_SAME_ITEMS = frozenset({"list", "tuple", "sorted", "reversed", "iter"})
_SCHEDULERS = frozenset({"run", "create_task", "ensure_future", "gather", "wait_for", "run_until_complete", "shield"})


class _Misuse(NamedTuple):
    usage: Usage
    number: int = 0
    raises: str = ""
    certain: bool = False
    """Whether it is wrong for the new shape, whichever shape the code was written for."""


def _misuse(case: Case, site: CallSite, change: Reshaping) -> _Misuse | None:
    """How the code around a call relies on the result's old shape, if it does."""
    users = [s for s in case.use_site.body if _takes(case, s, site.term, change.delivery)]
    unpacks = [user for user in users if isinstance(user, UnpackSite)]
    if _looks_first(case, site.term, change, unpacks):
        return None
    if unpacks:
        refused = (user for user in unpacks if _fits(user, change.old) and not _fits(user, change.new))
        error = "ValueError" if change.new.form is ShapeKind.TUPLE else "TypeError"
        return next((_Misuse("unpacked", user.count, error, certain=True) for user in refused), None)
    if _passes_through(case, site, users, change.new):
        return None
    if change.old.form is ShapeKind.TUPLE and change.new.form is ShapeKind.TUPLE:
        return _indexed(users, change)
    if change.delivery is Delivery.YIELDS and not users:
        return _Misuse("iterated")
    reads_attribute = any(isinstance(user, ReadSite) for user in users)
    return _Misuse("whole", certain=reads_attribute and change.new.form is ShapeKind.TUPLE)


def _looks_first(case: Case, call: t.Call, change: Reshaping, unpacks: list[UnpackSite]) -> bool:
    """Whether the code tests the result's shape, or tries the new one before the old."""
    links = (link for user in unpacks if user.guard for link in user.guard.chain())
    if any("ValueError" in link.handles for link in links) and any(_fits(user, change.new) for user in unpacks):
        return True
    for test in (site.term for site in case.use_site.body if isinstance(site, CallSite) and site.term.args):
        name = t.leaf(test)
        by_length = name == "len" and change.old.form is change.new.form and change.delivery is Delivery.RETURNS
        by_type = name == "isinstance" and "tuple" in map(t.leaf, t.parts(test.args[-1]))
        if (by_length or by_type) and call in _options(case, test.args[0]):
            return True
    return False


def _indexed(users: list[Site], change: Reshaping) -> _Misuse | None:
    keys = (user.term.key for user in users if isinstance(user, IndexSite))
    indexes = [key.value for key in keys if isinstance(key, t.Literal) and isinstance(key.value, int)]
    for index in indexes:
        if not -change.new.length <= index < change.new.length and -change.old.length <= index < change.old.length:
            return _Misuse("indexed", index, "IndexError", certain=True)
    if any(index < 0 for index in indexes):
        return _Misuse("indexed-from-end")
    if any(isinstance(user, ReturnSite) for user in users) or change.new.length < change.old.length:
        return _Misuse("passed-on")
    return None


def _fits(site: UnpackSite, shape: Shape) -> bool:
    return site.accepts(shape.length) if shape.form is ShapeKind.TUPLE else shape.form is ShapeKind.MANY


def _takes(case: Case, user: Site, call: t.Call, delivery: Delivery) -> bool:
    """Whether a site works on the call's result, or on each of its items."""
    if isinstance(user, IndexSite | ReadSite):
        subject = user.term.base
    elif isinstance(user, UnpackSite | ReturnSite):
        subject = user.term
    else:
        return False
    options = _options(case, subject)
    if delivery is Delivery.YIELDS:
        options = [each for option in options for each in _sources_of_item(case, option)]
    return call in options and case.new.conditions.allow(case.scope, user.guard)


def _sources_of_item(case: Case, term: t.Term) -> list[t.Term]:
    """What a term is one item of."""
    match term:
        case t.Index(t.Item(t.Call(t.Global("enumerate"), (source, *_))), t.Literal(1)):
            pass
        case t.Item(source) | t.Entered(source) | t.Index(source) | t.Call(t.Global("next" | "anext"), (source, *_)):
            pass
        case _:
            return []
    while isinstance(source, t.Call) and source.args and t.leaf(source) in _SAME_ITEMS:
        source = source.args[0]
    return _options(case, source)


def _options(case: Case, term: t.Term) -> list[t.Term]:
    """The terms that a term can be on this lane, without the annotations, casts and `await` around them."""
    options, stack, seen = [], [term], set()
    while stack:
        term = stack.pop()
        if term in seen:
            continue
        seen.add(term)
        match term:
            case t.When():
                stack += case.new.conditions.choose(case.scope, term)
            case t.Typed(_, inner) | t.Narrowed(inner) | t.Awaited(inner):
                stack.append(inner)
            case t.Call(_, (_, inner)) if t.leaf(term) == "cast":
                stack.append(inner)
            case _:
                options.append(term)
    return options


def _passes_through(case: Case, site: CallSite, users: list[Site], new: Shape) -> bool:
    """Whether it is only returned: by a replacement for the callee, or by a function that declares the new shape."""
    func = case.use_site.func
    if func is None or not users or not all(isinstance(user, ReturnSite) for user in users):
        return False
    callee = site.term.callee
    if (func.function.owner and t.leaf(callee) == func.name) or shape_of(case.new, declared(case.new, func)) == new:
        return True
    saved = case.scope.module.outline.names.get(callee.name) if isinstance(callee, t.Global) else None
    return isinstance(saved, t.Attribute)
