"""A dict of keywords that is built at one place, and that another downstream function spreads into a call."""

from collections.abc import Iterator

import msgspec

from m2m.analysis.case import Case
from m2m.analysis.draft import DraftFinding
from m2m.analysis.rules.calls import RefusedArguments, compare_calls, signature_pairs, unwrapped
from m2m.analysis.site_check import checks
from m2m.semantic.inference.arguments import arguments_of, holds_parameter, keywords_in
from m2m.semantic.inference.calls import bind_arguments, callees
from m2m.semantic.inference.values import Func
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite

_MAX_HOPS = 3


@checks(CallSite)
def passed_dict(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    call = unwrapped(site.term)
    for position, term in enumerate(call.args):
        if isinstance(term, t.DictOf) and term.line:
            yield from _handed_on(case, call, position, term)


def _handed_on(case: Case, call: t.Call, position: int, keywords: t.DictOf) -> Iterator[DraftFinding]:
    """The findings on a dict of keywords that is built here, and that another function spreads into a call."""
    for func, name in _receivers(case.new, case.scope, call, position):
        for scope, spreading, parameter in _spreads(case.new, func, name, _MAX_HOPS):
            for old, new in signature_pairs(case, scope, spreading.callee):
                given = [
                    arguments_of(view, scope, spreading, {parameter: keywords_in(view, case.scope, keywords)})
                    for view in (case.old, case.new)
                ]
                line = case.scope.line(keywords.line)
                for draft in compare_calls(case, old, new, *given):
                    if set(draft.names) & set(keywords_in(case.new, case.scope, keywords).keywords):
                        yield _at_dict(draft, line, scope.function.name if scope.function else "")


def _at_dict(draft: DraftFinding, line: int, spreader: str) -> DraftFinding:
    details = draft.details
    if isinstance(details, RefusedArguments):
        details = msgspec.structs.replace(details, via_dict=spreader)
    return msgspec.structs.replace(draft, details=details, lines=(line, line))


def _receivers(view: View, scope: Scope, call: t.Call, position: int) -> Iterator[tuple[Func, str]]:
    """The downstream functions that a call reaches, each with its parameter at this position."""
    for signature in callees(view, scope, call.callee):
        if signature.func and not signature.module.upstream:
            parameter = bind_arguments(signature, arguments_of(view, scope, call)).landed.get(position)
            if parameter and not parameter.is_rest:
                yield signature.func, parameter.name


def _spreads(view: View, func: Func, name: str, hops: int) -> Iterator[tuple[Scope, t.Call, str]]:
    """The calls into which a function, or one that it passes the dict to, spreads its parameter `name`."""
    for site in func.sites:
        if not isinstance(site, CallSite) or not view.conditions.allow(func.inner, site.guard):
            continue
        call = unwrapped(site.term)
        if any(key is None and holds_parameter(term, name) for key, term in call.keywords):
            yield func.inner, call, name
        for position in (n for n, term in enumerate(call.args) if hops and holds_parameter(term, name)):
            for receiver, parameter in _receivers(view, func.inner, call, position):
                yield from _spreads(view, receiver, parameter, hops - 1)
