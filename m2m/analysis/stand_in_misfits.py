"""Whether an object, a function or a class of the downstream still has what the upstream needs from it."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

import msgspec

from m2m.analysis.callers import callers, calls_in
from m2m.analysis.case import Case
from m2m.analysis.changes.shapes import ShapeKind
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.needs.collector import CALLED, Need, Needs
from m2m.analysis.needs.sources import of_results
from m2m.analysis.stand_in_details import CallbackArguments, CallbackAwaited, CallbackResult, StandInAttribute, Via
from m2m.analysis.unpacking import newly_refused, own_result
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import results
from m2m.semantic.inference import values as v
from m2m.semantic.inference.arguments import Arguments, arguments_of
from m2m.semantic.inference.binding import Mismatch
from m2m.semantic.inference.calls import bind_arguments
from m2m.semantic.inference.decorators import wrappings
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.signatures import Signature, of_method, signature_of
from m2m.semantic.inference.values import Absent, Class, Func
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ReturnSite

_ASKS_IF_ASYNC = re.compile(r"\bis_?(awaitable|coroutine|async)|\bAwaitable\)")
# A mock has any attribute.
_STANDARD = sys.stdlib_module_names - {"unittest"}


@dataclass(frozen=True)
class Handover:
    """How the upstream gets a value, and what it needs from it at each end."""

    symbol: str
    via: Via
    name: str
    old: Needs
    new: Needs
    expected: Class | None = None
    """The upstream's class that the value stands in for."""
    may_bind: bool = False
    """Whether it is a function in a class body, which the upstream may call with or without an instance."""
    depth: int = 2
    """Through how many more results to follow it."""

    def draft(self, details: Details, kind: Kind, raises: str, *names: str) -> DraftFinding:
        return DraftFinding(
            details=details,
            symbol=self.symbol,
            kind=kind,
            use=Use.DUCK,
            raises=raises,
            raised_elsewhere=True,
            names=names,
        )


@dataclass(frozen=True)
class _Attempt:
    """One upstream call, bound to the downstream's signature."""

    caller: Func
    call: t.Call
    arguments: Arguments
    problems: list[tuple[Mismatch, str]]


def is_own(view: View, value: v.Value) -> bool:
    """Whether a value is a downstream function or class, a namespace, or an object with no upstream base."""
    if isinstance(value, v.Instance):
        return not view.classes.mro(value.cls).upstream
    return isinstance(value, v.Namespace) or (isinstance(value, Func | Class) and not value.module.upstream)


def own_results(view: View, func: Func) -> list[v.Value]:
    """The downstream's own objects, functions and classes that a function returns."""
    exits = (site.term for site in func.sites if isinstance(site, ReturnSite) and not site.yields)
    if all(isinstance(term, t.Literal | t.TupleOf | t.ListOf | t.DictOf) or term is t.OPAQUE for term in exits):
        return []
    return [value for value in results.from_body(view, func) if is_own(view, value)]


def stand_in_misfits(case: Case, value: v.Value, handover: Handover) -> Iterator[DraftFinding]:
    """The findings on a value, each at the definition that has to change."""
    old, new = handover.old, handover.new
    if CALLED in old and CALLED in new:
        yield from _called(case, value, handover, CALLED)
    cls = class_of(value)
    for name in () if isinstance(value, Func) else filter(None, new):
        if name not in old:
            yield from _lacking(case, value, handover, name)
        elif cls and (method := case.new.classes.method(cls, name)) and not method.module.upstream:
            is_bound = isinstance(value, v.Instance) or method.function.is_class_method
            if is_bound and not method.function.is_property:
                yield from _called(case, method, replace(handover, may_bind=False), name)


def built_misfits(case: Case, value: v.Value, handover: Handover, name: str = CALLED) -> Iterator[DraftFinding]:
    """The findings on what a function returns to the upstream's calls, or on the instances that they build."""
    if name not in handover.old or name not in handover.new or not handover.depth:
        return
    made = [v.Instance(value)] if isinstance(value, Class) else []
    made_values = own_results(case.new, value) if isinstance(value, Func) else [x for x in made if is_own(case.new, x)]
    if made_values:
        before, after = handover.old[name], handover.new[name]
        old, new = of_results(case.old, before.calls), of_results(case.new, after.calls, after.shared)
        inner = Handover(handover.symbol, "result", name or handover.name, old, new, depth=handover.depth - 1)
        for each in made_values:
            yield from stand_in_misfits(case, each, inner)


def _called(case: Case, value: v.Value, handover: Handover, name: str) -> Iterator[DraftFinding]:
    old, new = handover.old[name], handover.new[name]
    own = of_method(value) if name and isinstance(value, Func) else signature_of(case.new, value)
    if own and handover.may_bind and isinstance(value, Func):
        own = next((each for each in (of_method(value), own) if _fitting(_attempts(case.old, each, old))), None)
    if own and own.func and not own.module.upstream:
        yield from (at(own.func, draft) for draft in _refused(case, own, handover, name))
        if not isinstance(value, Class):
            value = own.func
            yield from (at(value, draft) for draft in _unpacked(case, own.func, handover, old, new))
            yield from (at(value, draft) for draft in _awaited(case, own.func, handover, old, new))
    yield from built_misfits(case, value, handover, name)


def _attempts(view: View, own: Signature, need: Need) -> list[_Attempt]:
    calls = ((func, call, arguments_of(view, func.inner, call)) for func, call in need.calls)
    return [_Attempt(func, call, given, bind_arguments(own, given).problems) for func, call, given in calls]


def _fitting(attempts: list[_Attempt]) -> int:
    return sum(not attempt.problems for attempt in attempts)


def _refused(case: Case, own: Signature, handover: Handover, name: str) -> Iterator[DraftFinding]:
    """A finding if a call fails where none did, or every call fails where some fitted."""
    before, after = _attempts(case.old, own, handover.old[name]), _attempts(case.new, own, handover.new[name])
    failing, fitted = [attempt for attempt in after if attempt.problems], _fitting(before)
    if not failing or not fitted or (_fitting(after) and fitted < len(before)):
        return
    # Of several ways to call a hook, the one that is closest to its signature is the one meant for it.
    closest = min(failing, key=lambda attempt: len(attempt.problems))
    named = {kind: tuple(each for found, each in closest.problems if found is kind) for kind in Mismatch}
    details = CallbackArguments(
        caller=closest.caller.function.qualname,
        parameter=handover.name,
        callback=own.title,
        positional=len(closest.arguments.positional),
        keywords=tuple(closest.arguments.keywords),
        via=handover.via,
        method=name,
        more_keywords=closest.arguments.more_keywords,
        refused=named[Mismatch.UNEXPECTED],
        missing=named[Mismatch.MISSING],
        too_many=bool(named[Mismatch.TOO_MANY]),
    )
    draft = handover.draft(details, Kind.SIGNATURE, "TypeError", *details.refused, *details.missing)
    need, some_fit = handover.new[name], len(failing) < len(after)
    is_decorated = handover.via != "decorator" and own.func is not None and bool(wrappings(case.new, own.func))
    is_optional = all(_is_opted_into(attempt, some_fit) for attempt in failing)
    yield review(draft, when=(need.shared and some_fit) or need.wrapped or is_decorated or is_optional)


def _is_opted_into(attempt: _Attempt, others_fit: bool) -> bool:
    """Whether a call fails only under a condition: one that picks it over the old call, or that adds its keywords."""
    call = attempt.call
    if others_fit and any(site.guard for site in calls_in(attempt.caller.sites) if site.term is call):
        return True
    spread = [term for name, term in call.keywords if name is None]
    chosen = {key for term in spread if isinstance(term, t.When) for key in _keys(term.then) ^ _keys(term.otherwise)}
    return all(kind is Mismatch.UNEXPECTED and name in chosen for kind, name in attempt.problems)


def _keys(term: t.Term) -> set[str | None]:
    """The literal keys of the dicts in a term."""
    return {t.text_of(key) for part in t.parts(term) if isinstance(part, t.DictOf) for key, _ in part.entries}


def _unpacked(case: Case, func: Func, handover: Handover, old: Need, new: Need) -> Iterator[DraftFinding]:
    own = own_result(case.new, func)
    if own.shape.form in (ShapeKind.TUPLE, ShapeKind.SINGLE) and (found := newly_refused(old.calls, new.calls, own)):
        caller, title = found[0].function.qualname, func.function.qualname
        details = CallbackResult(caller, handover.name, title, found[1].count, own.shape, handover.via)
        yield handover.draft(details, Kind.RETURN, "")


def _awaited(case: Case, func: Func, handover: Handover, old: Need, new: Need) -> Iterator[DraftFinding]:
    if func.function.is_async or not (old.calls and new.calls) or any(_must_await(*call) for call in old.calls):
        return
    if all(_must_await(*call) for call in new.calls) and results.gives_awaitable(case.new, func) is False:
        details = CallbackAwaited(new.calls[0][0].function.qualname, handover.name, handover.via)
        # Another decorator may make it async.
        yield review(handover.draft(details, Kind.RETURN, "TypeError", "async"), when=len(func.function.decorators) > 1)


def _must_await(func: Func, call: t.Call) -> bool:
    """Whether a function awaits a call, without asking first whether it can."""
    awaits = any(site.awaited for site in calls_in(func.sites) if site.term is call)
    return awaits and not _ASKS_IF_ASYNC.search(func.module.bare_code)


def _lacking(case: Case, value: v.Value, handover: Handover, name: str) -> Iterator[DraftFinding]:
    cls, need = class_of(value), handover.new[name]
    unread = _unread_bases(case.new, cls, name) if cls else ()
    if unread is None or not _lacks(case, value, name):
        return
    reader, title = need.reader.function.qualname, cls.name if cls else None
    conditional = need.conditional or _is_only_on_new_paths(case, need.reader)
    details = StandInAttribute(reader, handover.name, name, title, conditional, handover.via, unread)
    draft = handover.draft(details, Kind.PROTOCOL, "AttributeError", name)
    if handover.expected:
        draft = msgspec.structs.replace(draft, symbol=f"{handover.expected.symbol}.{name}")
    yield at(value, review(draft, when=conditional or need.shared or bool(unread)))


def _is_only_on_new_paths(case: Case, reader: Func) -> bool:
    """Whether a method is new, and no function that was there before is seen to call it, whatever the conditions."""
    if reader.owner is None or reader.function.is_property or reader.name.endswith("__") or _existed(case, reader):
        return False
    found = callers(case.new, reader.name, of_method(reader), reader.owner)
    return not any(each.site.guard is None and _existed(case, each.func) for each in found)


def _existed(case: Case, func: Func) -> bool:
    """Whether the old end has a function of this name, in any file, since it may have moved."""
    word = re.escape(func.name)
    return bool(case.old.search_upstream(f"def {func.name}(", rf"def {word}\("))


def _unread_bases(view: View, cls: Class, name: str) -> tuple[str, ...] | None:
    """The bases of a class that m2m cannot read. None if one of them is likely to have the attribute.

    That is unlikely only for a plain class of the standard library, and a name that the upstream defines itself.
    """
    mro = view.classes.mro(cls)
    bases = tuple(sorted(each for each in mro.external_names if each.rpartition(".")[2] in mro.opaque))
    if len(bases) < len(mro.opaque) or any(base.partition(".")[0] not in _STANDARD for base in bases):
        return None
    defined = rf"\bself\.{name}\b[^=\n]*=[^=]|^\s+(def {name}\(|{name} *[:=])"
    return bases if not bases or view.search_upstream(name, defined) else None


def _lacks(case: Case, value: v.Value, name: str) -> bool:
    cls = class_of(value)
    if isinstance(value, v.Namespace):
        absent = all(field != name for field, _ in value.fields)
    else:
        absent = cls is not None and not name.endswith("__") and case.new.types.lookup(value, name) is Absent.MISSING
    modules = {case.scope.module, cls.module if cls else case.scope.module}
    return absent and not any(re.search(rf"(?<!\bself)\.{re.escape(name)} *=[^=]", m.bare_code) for m in modules)


def at(value: v.Value, draft: DraftFinding) -> DraftFinding:
    """The draft, moved to the definition of the object or callback, since that is the code to fix."""
    if cls := class_of(value):
        scope, first, last = cls.scope, cls.definition.line, cls.definition.end_line
    elif isinstance(value, Func):
        scope, first, last = value.scope, value.function.line, value.function.end_line
    else:
        return draft
    return msgspec.structs.replace(draft, file=scope.module.path, lines=(scope.line(first), scope.line(last)))
