"""A result that is taken apart, stored or awaited as it was before its shape changed."""

from collections.abc import Iterator
from functools import partial

from m2m.analysis.case import Case, DraftFinding, review
from m2m.analysis.changes.bodies import statements
from m2m.analysis.changes.shapes import Delivery, Reshaping, Shape, ShapeKind, reshaping_between, shape_of
from m2m.analysis.rules.calls import has_adapter
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.results import declared, gives_awaitable, is_generator
from m2m.semantic.inference.values import Func, Instance
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, IndexSite, ReadSite, ReturnSite, Site, UnpackSite


def call(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    for old, new in function_pairs(case, site.term.callee):
        draft = partial(DraftFinding, symbol=old.symbol, kind=Kind.RETURN, use=Use.CALL)
        if not new.module.upstream:
            continue
        if old.function.is_async != new.function.is_async:
            awaitable = False if new.function.is_async else gives_awaitable(case.new, new)
            if not awaitable and (effect := _awaiting(case, site, new)):
                change = f"`{new.function.qualname}` {'became' if new.function.is_async else 'is no longer'} async"
                found = draft(change=change, effect=effect, words=("async",))
                if awaitable is None:
                    found = review(found, f"{effect}, unless the result can be awaited")
                elif has_adapter(new, old) and not is_generator(new):
                    found = review(found, f"{effect}, unless a new decorator adapts it")
                yield found
        elif old.function.text != new.function.text and _only_raises(new) and not _only_raises(old):
            change = f"`{new.function.qualname}` now does nothing but raise an error"
            effect = "this call fails, unless a subclass overrides it"
            yield review(draft(kind=Kind.BEHAVIOUR, change=change, effect=effect))
        elif not site.discarded and (reshaping := reshaping_between(case.old, old, case.new, new)):
            yield from _reshaped(case, site, reshaping, partial(draft, change=reshaping.clause(new.function.qualname)))


def function_pairs(case: Case, callee: t.Term) -> list[tuple[Func, Func]]:
    before = [func for func in _functions(case.old, case.scope, callee) if func.module.upstream]
    after = _functions(case.new, case.scope, callee) if before else []
    pairs = [(old, new) for old in before for new in after if old.function.qualname == new.function.qualname]
    return pairs or ([(before[0], after[0])] if len(after) == 1 else [])


def _only_raises(func: Func) -> bool:
    text = func.function.text
    return " raise " in text and "return" not in text and all(line.startswith("raise ") for line in statements(text))


def _functions(view: View, scope: Scope, callee: t.Term) -> list[Func]:
    values = (view.classes.call_of(x.cls) if isinstance(x, Instance) else x for x in view.types.of(scope, callee))
    return [value for value in values if isinstance(value, Func)]


def _awaiting(case: Case, site: CallSite, new: Func) -> str:
    if is_generator(new):
        word = "with" if any(mark.endswith("contextmanager") for mark in new.function.marks) else "for"
        return f"this must now be used with `{'async ' * new.function.is_async}{word}`"
    if site.awaited:
        return "" if new.function.is_async else "this `await` raises TypeError"
    scheduled = any(
        isinstance(other, CallSite) and site.term in other.term.args and t.leaf(other.term) in _SCHEDULERS
        for other in case.use_site.body
    )
    if not new.function.is_async:
        return "this hands on its result where a coroutine is needed" if scheduled else ""
    return "" if scheduled else "this call gives a coroutine that nothing awaits, so the body never runs"


_SAME_ITEMS = frozenset({"list", "tuple", "sorted", "reversed", "iter"})
_SCHEDULERS = frozenset({"run", "create_task", "ensure_future", "gather", "wait_for", "run_until_complete", "shield"})


def _reshaped(case: Case, site: CallSite, change: Reshaping, draft: partial[DraftFinding]) -> Iterator[DraftFinding]:
    users = [s for s in case.use_site.body if _takes(case, s, site.term, change.delivery)]
    unpacks = [user for user in users if isinstance(user, UnpackSite)]
    if _looks_first(case, site.term, change, unpacks):
        return
    if unpacks:
        refused = [user for user in unpacks if _fits(user, change.old) and not _fits(user, change.new)]
        error = "ValueError" if change.new.form is ShapeKind.TUPLE else "TypeError"
        yield from (
            draft(effect=f"this unpacks {user.count}, which raises {error}", raises=error) for user in refused[:1]
        )
    elif _passes_through(case, site, users, change.new):
        return
    elif change.old.form is ShapeKind.TUPLE and change.new.form is ShapeKind.TUPLE:
        yield from _indexed(users, change, draft)
    elif change.delivery is Delivery.YIELDS and not users:
        yield review(draft(effect="this takes each item for what it was before", assumes_old_is_right=True))
    else:
        whole = {ShapeKind.TUPLE: "the whole tuple", ShapeKind.NONE: "`None`"}.get(change.new.form, "the new result")
        certain = any(isinstance(user, ReadSite) for user in users) and change.new.form is ShapeKind.TUPLE
        yield draft(effect=f"this takes {whole} for what it got before", assumes_old_is_right=not certain)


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


def _indexed(users: list[Site], change: Reshaping, draft: partial[DraftFinding]) -> Iterator[DraftFinding]:
    keys = (user.term.key for user in users if isinstance(user, IndexSite))
    indexes = [key.value for key in keys if isinstance(key, t.Literal) and isinstance(key.value, int)]
    for index in indexes:
        if not -change.new.length <= index < change.new.length and -change.old.length <= index < change.old.length:
            yield draft(effect=f"this reads item {index}, which raises IndexError", raises="IndexError")
            return
    if any(index < 0 for index in indexes):
        yield draft(effect="this counts from the end, and now gets another item", assumes_old_is_right=True)
    elif any(isinstance(user, ReturnSite) for user in users) or change.new.length < change.old.length:
        yield review(draft(effect="this hands the tuple on, or reads it by position", assumes_old_is_right=True))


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
