"""An object, a callback or a class that is passed to the upstream, and lacks what the upstream now needs from it."""

import re
from collections.abc import Iterator

from m2m.analysis.case import Case
from m2m.analysis.changes.parameters import SignatureChange
from m2m.analysis.draft import DraftFinding
from m2m.analysis.needs.collector import CALLED
from m2m.analysis.needs.sources import of_argument
from m2m.analysis.replacements import example_call, gaps_in, result_misfits
from m2m.analysis.rules.calls import signature_pairs
from m2m.analysis.site_check import checks
from m2m.analysis.stand_in_details import CallbackProtocol
from m2m.analysis.stand_in_misfits import Handover, at, is_own, stand_in_misfits
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import values as v
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import Landing, follow
from m2m.semantic.inference.signatures import Signature, of_method, signature_of
from m2m.semantic.inference.values import Class, Func
from m2m.semantic.inference.view import View
from m2m.semantic.syntax.code import CallSite

_REGISTERS = re.compile(r"\] = \w+$|\.(append|add)\(\w+\)$", re.MULTILINE)


@checks(CallSite)
def handed_over(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    call = site.term
    for old, new in signature_pairs(case, case.scope, call.callee):
        if old.source == new.source and not _may_hand_on(new):
            continue
        terms = (*call.args, *(term for _, term in call.keywords))
        if not any(is_own(case.new, value) for term in terms for value in case.new.types.of(case.scope, term)):
            continue
        olds = {x.given.key: x for x in follow(case.old, old, arguments_of(case.old, case.scope, call)).landings}
        for after in follow(case.new, new, arguments_of(case.new, case.scope, call)).landings:
            before = olds.get(after.given.key)
            if before and after.signature.module.upstream and before.parameter.name == after.parameter.name:
                for value in case.new.types.force(after.given.value):
                    yield from _check_value(case, value, before, after) if is_own(case.new, value) else ()


def _may_hand_on(signature: Signature) -> bool:
    """Whether code in another module may get the arguments: through a call, a field or a registry."""
    func = signature.func
    return signature.forwards or bool(func and (func.owner or _REGISTERS.search(func.function.bare_code)))


def _check_value(case: Case, value: v.Value, before: Landing, after: Landing) -> Iterator[DraftFinding]:
    name = after.parameter.name
    old, new = of_argument(case.old, before.signature, name), of_argument(case.new, after.signature, name)
    expected = _expected(case.new, after)
    yield from stand_in_misfits(case, value, Handover(before.signature.symbol, "argument", name, old, new, expected))
    own = signature_of(case.new, value) if not isinstance(value, Class) else None
    was, now = _protocol(case.old, before), _protocol(case.new, after)
    if own and own.func and was and now:
        drafts = list(result_misfits(case, was, now, own.func, Use.DUCK))
        drafts += () if CALLED in old and CALLED in new else _against_protocol(own, of_method(was), of_method(now))
        yield from (at(own.func, draft) for draft in drafts)


def _against_protocol(own: Signature, was: Signature, now: Signature) -> Iterator[DraftFinding]:
    found = gaps_in(now, own, example_call(now, everything=False))
    if found and not gaps_in(was, own, example_call(was, everything=False)):
        yield DraftFinding(
            symbol=was.symbol,
            kind=Kind.SIGNATURE,
            use=Use.DUCK,
            details=CallbackProtocol(SignatureChange.between(was, now), tuple(found.values())),
            raises="TypeError",
            raised_elsewhere=True,
            names=tuple(found),
        )


def _expected(view: View, landing: Landing) -> Class | None:
    """The class that the parameter is annotated with."""
    annotation = landing.parameter.annotation
    declared = view.annotations.of(landing.signature.scope, annotation) if annotation else ()
    return next((value.cls for value in declared if isinstance(value, v.Instance)), None)


def _protocol(view: View, landing: Landing) -> Func | None:
    cls = _expected(view, landing)
    return view.classes.method(cls, "__call__") if cls else None
