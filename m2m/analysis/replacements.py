"""Whether an override, a patch or a callback still fits the function that it replaces."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from m2m.analysis.callers import Caller, callers
from m2m.analysis.case import Case
from m2m.analysis.changes.delta import Delta
from m2m.analysis.changes.parameters import SignatureChange, outline, renamed_parameters
from m2m.analysis.changes.shapes import Delivery, ShapeKind, reshaping_between, result_of
from m2m.analysis.draft import DraftFinding, review
from m2m.analysis.needs.sources import of_results
from m2m.analysis.replacement_details import (
    Gap,
    ReplacementForm,
    ReplacementParameters,
    ReplacementResult,
    ReplacementUnpacked,
)
from m2m.analysis.stand_in_misfits import Handover, own_results, stand_in_misfits
from m2m.analysis.unpacking import newly_refused, own_result, unpackings
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.arguments import Arguments, Given
from m2m.semantic.inference.binding import Mismatch
from m2m.semantic.inference.calls import bind_arguments
from m2m.semantic.inference.results import gives_awaitable
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.inference.values import Class, Func, Ref
from m2m.semantic.inference.view import View
from m2m.semantic.layout import is_test
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, Passing, ReturnSite

_GIVES_SEVERAL = re.compile(r"\b(return|yield) (\(|\[|.*,)")
_GIVEN_KEYWORDS = frozenset({"__init__", "__call__", "__new__", "__init_subclass__"})


@dataclass(frozen=True)
class ReplacementPair:
    """At one end: the upstream's function, the downstream's, and the class on which the upstream calls it."""

    view: View
    original: Signature
    own: Signature
    cls: Class | None = None


def misfits(case: Case, name: str, old: ReplacementPair, new: ReplacementPair, use: Use) -> Iterator[DraftFinding]:
    """The findings on a replacement's parameters and result. `name` is the name by which the upstream calls it."""
    yield from _parameters(case, name, old, new, use)
    if old.original.func and new.original.func and new.own.func and name != "__init__":
        by_the_base = list(result_misfits(case, old.original.func, new.original.func, new.own.func, use))
        if by_the_base and not _still_unpacked(name, new, new.own.func):
            yield from by_the_base
        else:
            yield from _unpacked_wrongly(case, name, old, new, use)
        yield from _returned_stand_ins(case, name, old, new, new.own.func)


def _calls(name: str, side: ReplacementPair, edited: Delta | None = None) -> Iterator[tuple[Func, t.Call]]:
    """The upstream's calls that are certain to reach the replacement."""
    found = callers(side.view, name, side.original, side.cls, edited)
    return ((caller.func, caller.site.term) for caller in found if caller.certain)


def _still_unpacked(name: str, new: ReplacementPair, own: Func) -> bool:
    """Whether each caller that unpacks the result allows for several lengths, the replacement's among them."""
    result = own_result(new.view, own)
    ways = unpackings(_calls(name, new), result).values() if result.shape.form is ShapeKind.TUPLE else ()
    return bool(ways) and all(any(map(result.fits, sites)) and not all(map(result.fits, sites)) for sites in ways)


def _unpacked_wrongly(
    case: Case, name: str, old: ReplacementPair, new: ReplacementPair, use: Use
) -> Iterator[DraftFinding]:
    """A finding if upstream callers now unpack another number of values than the replacement gives."""
    own = new.own.func
    if own is None or not _GIVES_SEVERAL.search(own.function.bare_code) or name not in case.delta.called_names:
        return
    result = own_result(case.new, own)
    if result.shape.form is not ShapeKind.TUPLE:
        return
    if found := newly_refused(_calls(name, old, case.delta), _calls(name, new, case.delta), result):
        yield DraftFinding(
            details=ReplacementUnpacked(new.original.title, found[0].function.qualname, found[1].count, result.shape),
            symbol=old.original.symbol,
            kind=Kind.RETURN,
            use=use,
            raises="ValueError",
            raised_elsewhere=True,
        )


def _returned_stand_ins(
    case: Case, name: str, old: ReplacementPair, new: ReplacementPair, own: Func
) -> Iterator[DraftFinding]:
    """The findings on the downstream's own objects that the replacement returns in place of the upstream's."""
    # A test's replacement serves the one caller that the test runs, which source does not show.
    is_wanted = name in case.delta.called_names and not is_test(own.module.path)
    for value in own_results(case.new, own) if is_wanted else ():
        needs = of_results(case.old, _calls(name, old)), of_results(case.new, _calls(name, new))
        yield from stand_in_misfits(case, value, Handover(old.original.symbol, "result", name, *needs))


def gaps_in(original: Signature, own: Signature, arguments: Arguments) -> dict[str, Gap]:
    """What goes wrong when `own` gets a call that was meant for `original`, by the parameter concerned."""
    meant, got = bind_arguments(original, arguments), bind_arguments(own, arguments)
    lacking = [p.name for key, p in meant.landed.items() if isinstance(key, int) and p.name not in own.names]
    found = {}
    for mismatch, name in got.problems:
        if mismatch is Mismatch.MISSING:
            found[name] = Gap(name, required=True)
        else:
            # Too many positions, or a keyword whose place a position took, means that a parameter before is lacking.
            names = [name] if mismatch is Mismatch.UNEXPECTED else lacking or [name]
            found |= {each: Gap(each) for each in names}
    for position in range(len(arguments.positional)):
        wanted, taken = meant.landed.get(position), got.landed.get(position)
        if not found and wanted and taken and wanted.name != taken.name and not (wanted.is_rest or taken.is_rest):
            # A parameter that is renamed often stays behind as a keyword.
            positional = (p.name for p in original.parameters if p.passing is not Passing.KEYWORD)
            if wanted.name in own.names or taken.name in positional:
                found[wanted.name] = Gap(wanted.name, taken_as=taken.name)
    return found


def example_call(signature: Signature, everything: bool) -> Arguments:
    """A call with the required arguments, or with all."""
    given = Given(Ref(signature.scope, t.OPAQUE))
    parameters = [p for p in signature.parameters if p.required or (everything and not p.is_rest)]
    by_position = [
        p for p in parameters if p.passing is Passing.POSITION or (p.passing is Passing.EITHER and p.required)
    ]
    return Arguments([given] * len(by_position), {p.name: given for p in parameters if p not in by_position})


def result_misfits(case: Case, old: Func, new: Func, own: Func, use: Use) -> Iterator[DraftFinding]:
    """A finding if `own` still gives its result as `old` did, where `new` gives it in another way."""
    draft = partial(DraftFinding, symbol=old.symbol, kind=Kind.RETURN, use=use, raised_elsewhere=True)
    title = new.function.qualname
    if old.function.is_async == own.function.is_async != new.function.is_async:
        if _returns_a_call_to(own, new.name) if new.function.is_async else gives_awaitable(case.new, new):
            return
        details = ReplacementForm(title, "async" if new.function.is_async else "sync")
        yield draft(details=details, names=("async",), raises="TypeError" if new.function.is_async else "")
    elif old.function.is_property == own.function.is_property != new.function.is_property:
        details = ReplacementForm(title, "property" if new.function.is_property else "method")
        yield draft(details=details, names=("property",))
    elif (reshaping := reshaping_between(case.old, old, case.new, new)) and reshaping.new.form is not ShapeKind.NONE:
        result = result_of(case.new, own, prefer_body=True)
        shape = result.shape if reshaping.delivery is Delivery.RETURNS else result.item
        if shape.form is ShapeKind.MANY and reshaping.delivery is Delivery.RETURNS:
            written = own_result(case.new, own)
            if written.shape.form is reshaping.new.form is ShapeKind.TUPLE and not written.of_items:
                # A list unpacks as a tuple does, so only its length matters.
                if written.shape != reshaping.new:
                    yield draft(details=ReplacementResult(title, reshaping, written.shape))
                return
        if shape == reshaping.new or shape.form is ShapeKind.NONE or _returns_a_call_to(own, new.name):
            return
        unknown = shape.form is ShapeKind.UNKNOWN
        if unknown or (shape.form is ShapeKind.TUPLE) == (reshaping.old.form is ShapeKind.TUPLE):
            yield review(draft(details=ReplacementResult(title, reshaping, shape)), when=unknown)


def delegates(own: Func, original: Func, view: View) -> bool:
    """Whether a replacement calls what it replaces."""
    for site in own.sites:
        if isinstance(site, CallSite) and view.conditions.allow(own.inner, site.guard):
            name = t.leaf(site.term)
            if "orig" in name.lower() and original.name.strip("_") in name:
                return True
            values = view.types.of(own.inner, site.term.callee)
            if any(isinstance(x, Func) and x.name == original.name and not x.is_same(own) for x in values):
                return True
    return False


def _returns_a_call_to(own: Func, name: str) -> bool:
    returned = [o for site in own.sites if isinstance(site, ReturnSite) for o in t.alternatives(site.term)]
    calls = [option.base if isinstance(option, t.Awaited) else option for option in returned]
    return bool(calls) and all(isinstance(call, t.Call) and name.strip("_") in t.leaf(call) for call in calls)


def _parameters(case: Case, name: str, old: ReplacementPair, new: ReplacementPair, use: Use) -> Iterator[DraftFinding]:
    changed = outline(old.original) != outline(new.original)
    if outline(new.own) == outline(new.original):
        return
    gaps = {**_gaps(new, everything=True), **_gaps(new, everything=False)}
    # The upstream may start to pass by keyword what it passed by position.
    gaps |= {name: Gap(name) for name in new.original.names if name not in new.own.names and not new.own.forwards}
    if not changed and (not gaps or case.delta.words.isdisjoint([name, *gaps])):
        return
    signature = SignatureChange.between(old.original, new.original) if changed else None
    details = partial(ReplacementParameters, new.original.title, signature)
    draft = partial(DraftFinding, symbol=old.original.symbol, kind=Kind.SIGNATURE, use=use, raised_elsewhere=True)
    refused = list(_refused_calls(case, name, new, changed))

    def failing(caller: Caller, found: dict[str, Gap]) -> DraftFinding:
        passed = tuple(name for name in found if name in new.original.names)
        silent = not bind_arguments(new.own, caller.arguments).problems
        return draft(
            details=details("caller", tuple(found.values()), caller.title, passed, *_passes(caller.arguments)),
            names=tuple(found),
            raises="" if silent else "TypeError",
            assumes_old_is_right=silent,
        )

    if refused and not any(
        caller.certain or not refused[0][0].certain for caller, _ in _refused_calls(case, name, old, changed)
    ):
        caller, found = max(refused, key=lambda pair: pair[0].certain)
        yield review(failing(caller, found), when=not (caller.certain or changed))
    elif not refused:
        drafts = list(_by_signature(old, new, draft, details)) if changed else []
        if not drafts and (doubtful := _doubtful_call(case, name, old, new)):
            caller, found = doubtful
            spread = draft(details=details("spread", (Gap(""),), caller.title))
            drafts.append(review(failing(caller, found) if found else spread))
        yield from drafts


def _doubtful_call(
    case: Case, name: str, old: ReplacementPair, new: ReplacementPair
) -> tuple[Caller, dict[str, Gap]] | None:
    """An edited call that may no longer fit, where `*args` or `**kwargs` in the original hides what is passed.

    Its function called the original before, with arguments that the replacement took. One that spreads has no gaps.
    """
    if not any(parameter.is_rest for parameter in new.original.parameters):
        return None
    for caller in callers(new.view, name, new.original, new.cls, case.delta):
        found = gaps_in(new.original, new.own, caller.arguments)
        if found or (caller.certain and caller.arguments.more_positions and not new.own.rest(Passing.REST)):
            earlier = callers(old.view, name, old.original, old.cls, case.delta)
            before = [each.arguments for each in earlier if each.title == caller.title]
            if before and not any(each.more_positions or gaps_in(old.original, old.own, each) for each in before):
                return caller, found
    return None


def _passes(arguments: Arguments) -> tuple[int, tuple[str, ...], bool]:
    return len(arguments.positional), tuple(arguments.keywords), arguments.more_keywords


def _by_signature(
    old: ReplacementPair, new: ReplacementPair, draft: partial[DraftFinding], details: partial[ReplacementParameters]
) -> Iterator[DraftFinding]:
    """The findings from the calls that the signature allows, for when no upstream call was seen to fail."""
    if new.original.rest(Passing.REST) and not new.original.names:
        return  # It hides what its callers pass.
    if not _gaps(old, everything=False) and (found := _gaps(new, everything=False)):
        # Callers may go on passing a parameter that only became optional.
        stay = all(gap.required and name in new.original.names for name, gap in found.items())
        yield review(draft(details=details("required", tuple(found.values())), names=tuple(found)), when=stay)
        return
    renamed = renamed_parameters(old.original, new.original)
    known = {*_gaps(old, everything=True), *renamed.values()}
    if found := {name: gap for name, gap in _gaps(new, everything=True).items() if name not in known}:
        yield review(draft(details=details("optional", tuple(found.values())), names=tuple(found)))
    elif new.own.func and new.own.func.name.endswith("__") and new.own.func.name not in _GIVEN_KEYWORDS:
        return  # Python passes a special method's arguments by position.
    elif was := next((name for name in renamed if name in new.own.names), None):
        stale = details("renamed", (Gap(renamed[was], taken_as=was),))
        yield review(draft(details=stale, names=(was, renamed[was]), assumes_old_is_right=True))


def _gaps(side: ReplacementPair, everything: bool) -> dict[str, Gap]:
    return gaps_in(side.original, side.own, example_call(side.original, everything))


def _refused_calls(
    case: Case, name: str, side: ReplacementPair, anywhere: bool
) -> Iterator[tuple[Caller, dict[str, Gap]]]:
    """The upstream calls that the replacement cannot take. Without `anywhere`, those in changed functions."""
    for caller in callers(side.view, name, side.original, side.cls, None if anywhere else case.delta):
        found = gaps_in(side.original, side.own, caller.arguments)
        # `**kwargs` takes any keyword, so that a call fits does not suggest that it is to this method.
        if found and (caller.certain or set(caller.arguments.keywords) <= set(side.original.names)):
            yield caller, found
