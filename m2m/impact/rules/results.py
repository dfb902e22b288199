"""A result that is taken apart, stored or awaited as it was before its shape changed."""

from collections.abc import Iterator
from functools import partial

from m2m.contracts.model import Kind
from m2m.contracts.shapes import Delivery, Form, Reshaping, Shape, reshaping_between, shape_of
from m2m.impact.case import Case, Fault, review
from m2m.impact.model import Use
from m2m.source import terms as t
from m2m.source.code import CallSite, IndexSite, ReadSite, ReturnSite, Site, UnpackSite
from m2m.source.results import declared, gives_awaitable, is_generator
from m2m.source.values import Func


def call(case: Case, site: CallSite) -> Iterator[Fault]:
    for old, new in function_pairs(case, site.term.callee):
        fault = partial(Fault, symbol=old.symbol, kind=Kind.RETURN, use=Use.CALL)
        if not new.module.upstream:
            continue
        if old.function.is_async != new.function.is_async:
            awaitable = False if new.function.is_async else gives_awaitable(case.new, new)
            if not awaitable and (effect := _awaiting(case, site, new)):
                change = f"`{new.function.qualname}` {'became' if new.function.is_async else 'is no longer'} async"
                found = fault(change=change, effect=effect, words=("async",))
                yield found if awaitable is False else review(found, f"{effect}, unless the result can be awaited")
        elif not site.discarded and (reshaping := reshaping_between(case.old, old, case.new, new)):
            yield from _reshaped(case, site, reshaping, partial(fault, change=reshaping.clause(new.function.qualname)))


def function_pairs(case: Case, callee: t.Term) -> list[tuple[Func, Func]]:
    before = [x for x in case.old.types.of(case.scope, callee) if isinstance(x, Func) and x.module.upstream]
    after = [x for x in case.new.types.of(case.scope, callee) if isinstance(x, Func)] if before else []
    pairs = [(old, new) for old in before for new in after if old.function.qualname == new.function.qualname]
    return pairs or ([(before[0], after[0])] if len(after) == 1 else [])


def _awaiting(case: Case, site: CallSite, new: Func) -> str:
    if is_generator(new):
        return f"this must now be iterated with `{'async for' if new.function.is_async else 'for'}`"
    if site.awaited:
        return "" if new.function.is_async else "this `await` raises TypeError"
    scheduled = any(
        isinstance(other, CallSite) and site.term in other.term.args and t.leaf(other.term) in _SCHEDULERS
        for other in case.spot.body
    )
    if not new.function.is_async:
        return "this hands on its result where a coroutine is needed" if scheduled else ""
    return "" if scheduled else "this call gives a coroutine that nothing awaits, so the body never runs"


_SCHEDULERS = frozenset({"run", "create_task", "ensure_future", "gather", "wait_for", "run_until_complete", "shield"})


def _reshaped(case: Case, site: CallSite, change: Reshaping, fault: partial[Fault]) -> Iterator[Fault]:
    users = [s for s in case.spot.body if _takes(case, s, site.term, change.delivery)]
    unpacks = [user for user in users if isinstance(user, UnpackSite)]
    if unpacks:
        refused = [user for user in unpacks if _fits(user, change.old) and not _fits(user, change.new)]
        error = "ValueError" if change.new.form is Form.TUPLE else "TypeError"
        yield from (
            fault(effect=f"this unpacks {user.count}, which raises {error}", raises=error) for user in refused[:1]
        )
    elif _passes_through(case, site, users, change.new):
        return
    elif change.old.form is Form.TUPLE and change.new.form is Form.TUPLE:
        yield from _indexed(users, change, fault)
    elif change.delivery is Delivery.YIELDS and not users:
        yield review(fault(effect="this takes each item for what it was before", assumes_old_is_right=True))
    else:
        whole = {Form.TUPLE: "the whole tuple", Form.NONE: "`None`"}.get(change.new.form, "the new result")
        certain = any(isinstance(user, ReadSite) for user in users) and change.new.form is Form.TUPLE
        yield fault(effect=f"this takes {whole} for what it got before", assumes_old_is_right=not certain)


def _indexed(users: list[Site], change: Reshaping, fault: partial[Fault]) -> Iterator[Fault]:
    keys = (user.term.key for user in users if isinstance(user, IndexSite))
    indexes = [key.value for key in keys if isinstance(key, t.Literal) and isinstance(key.value, int)]
    for index in indexes:
        if not -change.new.length <= index < change.new.length and -change.old.length <= index < change.old.length:
            yield fault(effect=f"this reads item {index}, which raises IndexError", raises="IndexError")
            return
    if any(index < 0 for index in indexes):
        yield fault(effect="this counts from the end, and now gets another item", assumes_old_is_right=True)
    elif any(isinstance(user, ReturnSite) for user in users) or change.new.length < change.old.length:
        yield review(fault(effect="this hands the tuple on, or reads it by position", assumes_old_is_right=True))


def _fits(site: UnpackSite, shape: Shape) -> bool:
    return site.accepts(shape.length) if shape.form is Form.TUPLE else shape.form is Form.MANY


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
        inner = [o.base for o in options if isinstance(o, t.Item | t.Entered)]
        inner += (o.args[0] for o in options if isinstance(o, t.Call) and o.args and t.leaf(o) in ("next", "anext"))
        options = [option for term in inner for option in _options(case, term)]
    return call in options and case.new.conditions.allow(case.scope, user.guard)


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
    func = case.spot.func
    if func is None or not users or not all(isinstance(user, ReturnSite) for user in users):
        return False
    callee = site.term.callee
    if (func.function.owner and t.leaf(callee) == func.name) or shape_of(case.new, declared(case.new, func)) == new:
        return True
    saved = case.scope.module.outline.names.get(callee.name) if isinstance(callee, t.Global) else None
    return isinstance(saved, t.Attribute)
