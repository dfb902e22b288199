"""Whether an override, a patch or a callback still fits what it stands in for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from m2m.analysis.callers import Caller, callers
from m2m.analysis.case import Case, DraftFinding, review
from m2m.analysis.changes import wording
from m2m.analysis.changes.shapes import Delivery, ShapeKind, reshaping_between, result_of
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.arguments import Arguments, Given
from m2m.semantic.inference.binding import Mismatch
from m2m.semantic.inference.calls import bind_arguments
from m2m.semantic.inference.results import gives_awaitable
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.inference.values import Class, Func, Ref
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, Passing, ReturnSite, UnpackSite

_RETURNS_SEVERAL = re.compile(r"\breturn (\(|.*,)")


@dataclass(frozen=True)
class ReplacementPair:
    """At one end: the upstream's function, the downstream's, and the class on which the upstream calls it."""

    view: View
    original: Signature
    own: Signature
    cls: Class | None = None


def misfits(case: Case, name: str, old: ReplacementPair, new: ReplacementPair, use: Use) -> Iterator[DraftFinding]:
    yield from _parameters(case, name, old, new, use)
    if old.original.func and new.original.func and new.own.func and name != "__init__":
        by_the_base = list(result_misfits(case, old.original.func, new.original.func, new.own.func, use))
        yield from by_the_base or _unpacked_wrongly(case, name, old, new, use)


def _unpacked_wrongly(
    case: Case, name: str, old: ReplacementPair, new: ReplacementPair, use: Use
) -> Iterator[DraftFinding]:
    """The base may say nothing about its result, while its callers take more values than before."""
    own = new.own.func
    if own is None or name not in case.delta.lost_words or not _RETURNS_SEVERAL.search(own.function.text):
        return
    shape = result_of(case.new, own, prefer_body=True).shape

    def refusals(side: ReplacementPair) -> Iterator[tuple[Caller, UnpackSite]]:
        for caller in callers(side.view, name, side.original, side.cls, case.delta):
            sites = caller.scope.function.sites if caller.certain and caller.scope.function else ()
            unpacks = (site for site in sites if isinstance(site, UnpackSite) and site.term is caller.site.term)
            yield from ((caller, site) for site in unpacks if not site.accepts(shape.length))

    if shape.form is ShapeKind.TUPLE and (found := next(refusals(new), None)) and not any(refusals(old)):
        change = f"`{found[0].title}` now unpacks {found[1].count} values from `{new.original.title}`"
        effect = f"this returns {shape}, so that raises ValueError"
        yield DraftFinding(symbol=old.original.symbol, kind=Kind.RETURN, use=use, change=change, effect=effect)


def complaints(original: Signature, own: Signature, arguments: Arguments) -> dict[str, str]:
    """What goes wrong when `own` gets a call that was meant for `original`, by the parameter concerned."""
    meant, got = bind_arguments(original, arguments), bind_arguments(own, arguments)
    lacking = [p.name for key, p in meant.landed.items() if isinstance(key, int) and p.name not in own.names]
    found = {}
    for mismatch, name in got.problems:
        if mismatch is Mismatch.MISSING:
            found[name] = f"requires `{name}`"
        else:
            # Too many positions, or a keyword whose place a position took, means that a parameter before is lacking.
            names = [name] if mismatch is Mismatch.UNEXPECTED else lacking or [name]
            found |= {each: f"does not take `{each}`" if each else "takes fewer arguments" for each in names}
    for position in range(len(arguments.positional)):
        wanted, taken = meant.landed.get(position), got.landed.get(position)
        if not found and wanted and taken and wanted.name != taken.name and not (wanted.is_rest or taken.is_rest):
            if wanted.name in own.names or taken.name in original.names:
                found[wanted.name] = f"takes the argument for `{wanted.name}` as `{taken.name}`"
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
    draft = partial(DraftFinding, symbol=old.symbol, kind=Kind.RETURN, use=use)
    title = new.function.qualname
    if old.function.is_async == own.function.is_async != new.function.is_async:
        if _returns_a_call_to(own, new.name) if new.function.is_async else gives_awaitable(case.new, new):
            return
        change = f"`{title}` {'became' if new.function.is_async else 'is no longer'} async"
        effect = "callers await this, which raises TypeError" if new.function.is_async else "callers never await this"
        yield draft(change=change, effect=effect, words=("async",))
    elif old.function.is_property == own.function.is_property != new.function.is_property:
        change = f"`{title}` became a {'property' if new.function.is_property else 'method'}"
        yield draft(change=change, effect="callers now use this in the wrong way", words=("property",))
    elif (reshaping := reshaping_between(case.old, old, case.new, new)) and reshaping.new.form is not ShapeKind.NONE:
        result = result_of(case.new, own, prefer_body=True)
        shape = result.shape if reshaping.delivery is Delivery.RETURNS else result.item
        if shape == reshaping.new or shape.form is ShapeKind.NONE or _returns_a_call_to(own, new.name):
            return
        change = reshaping.clause(title)
        if shape.form is ShapeKind.UNKNOWN:
            yield review(draft(change=change, effect=f"callers expect {reshaping.new} from this too"))
        elif (shape.form is ShapeKind.TUPLE) == (reshaping.old.form is ShapeKind.TUPLE):
            yield draft(change=change, effect=f"this still {reshaping.delivery.value} {shape}, which callers misread")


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
    changed = wording.outline(old.original) != wording.outline(new.original)
    if wording.outline(new.own) == wording.outline(new.original):
        return
    gaps = {**_gaps(new, everything=True), **_gaps(new, everything=False)}
    # The upstream may start to pass by keyword what it passed by position.
    gaps |= {name: "" for name in new.original.names if name not in new.own.names and not new.own.forwards}
    if not changed and (not gaps or case.delta.words.isdisjoint([name, *gaps])):
        return
    change = wording.signature_change(old.original, new.original) if changed else ""
    draft = partial(DraftFinding, symbol=old.original.symbol, kind=Kind.SIGNATURE, use=use)
    refused = list(_refused_calls(case, name, new, changed))
    if refused and not any(
        caller.certain or not refused[0][0].certain for caller, _ in _refused_calls(case, name, old, changed)
    ):
        caller, found = max(refused, key=lambda pair: pair[0].certain)
        passed = wording.listed(name for name in found if name in new.original.names) or "other arguments"
        change = change or f"`{caller.title}` now calls `{new.original.title}` with {passed}"
        silent = not bind_arguments(new.own, caller.arguments).problems
        outcome = "goes wrong with no error" if silent else "raises TypeError"
        effect = f"this {wording.joined(list(found.values()))}, so the call in `{caller.title}` {outcome}"
        failing = draft(change=change, effect=effect, words=tuple(found), assumes_old_is_right=silent)
        yield failing if caller.certain or changed else review(failing)
    elif changed and not refused:
        yield from _by_signature(old, new, partial(draft, change=change))


def _by_signature(old: ReplacementPair, new: ReplacementPair, draft: partial[DraftFinding]) -> Iterator[DraftFinding]:
    """With no upstream call that fails, judge by the calls that the signature allows."""
    if not _gaps(old, everything=False) and (found := _gaps(new, everything=False)):
        yield draft(
            effect=f"this {wording.joined(list(found.values()))}, so callers of the new form fail", words=tuple(found)
        )
        return
    renamed = wording.renamed_parameters(old.original, new.original)
    known = {*_gaps(old, everything=True), *renamed.values()}
    if found := {name: text for name, text in _gaps(new, everything=True).items() if name not in known}:
        effect = f"this {wording.joined(list(found.values()))}; no upstream call that passes it was found"
        yield review(draft(effect=effect, words=tuple(found)))
    elif was := next((name for name in renamed if name in new.own.names), None):
        effect = f"this still treats that argument as `{was}`"
        yield review(draft(effect=effect, words=(was, renamed[was]), assumes_old_is_right=True))


def _gaps(side: ReplacementPair, everything: bool) -> dict[str, str]:
    return complaints(side.original, side.own, example_call(side.original, everything))


def _refused_calls(
    case: Case, name: str, side: ReplacementPair, anywhere: bool
) -> Iterator[tuple[Caller, dict[str, str]]]:
    """Where the signature is the same, only a changed function can call it in a new way."""
    for caller in callers(side.view, name, side.original, side.cls, None if anywhere else case.delta):
        if found := complaints(side.original, side.own, caller.arguments):
            yield caller, found
