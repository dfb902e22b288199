"""An object or a callback that is handed to the upstream, and lacks what the upstream now needs from it."""

import re
from collections.abc import Iterator
from functools import partial

import msgspec

from m2m.analysis.argument_needs import ArgumentNeed, needs
from m2m.analysis.case import Case, DraftFinding, review
from m2m.analysis.changes import wording
from m2m.analysis.changes.shapes import ShapeKind, result_of
from m2m.analysis.replacements import complaints, example_call, result_misfits
from m2m.analysis.rules.calls import signature_pairs
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import values as v
from m2m.semantic.inference.arguments import Arguments, arguments_of
from m2m.semantic.inference.calls import Landing, bind_arguments, follow
from m2m.semantic.inference.signatures import Signature, of_method, signature_of
from m2m.semantic.inference.values import Absent, Func
from m2m.semantic.inference.view import View
from m2m.semantic.syntax.code import CallSite, UnpackSite


def handed_over(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    call = site.term
    for old, new in signature_pairs(case, case.scope, call.callee):
        if old.source == new.source and not new.forwards and not (new.func and new.func.owner):
            continue
        terms = (*call.args, *(term for _, term in call.keywords))
        if not any(_is_own(case.new, value) for term in terms for value in case.new.types.of(case.scope, term)):
            continue
        olds = {x.given.key: x for x in follow(case.old, old, arguments_of(case.old, case.scope, call)).landings}
        for after in follow(case.new, new, arguments_of(case.new, case.scope, call)).landings:
            before = olds.get(after.given.key)
            if before and after.signature.module.upstream and before.parameter.name == after.parameter.name:
                for value in case.new.types.force(after.given.value):
                    yield from _judge(case, value, before, after) if _is_own(case.new, value) else ()


def _is_own(view: View, value: v.Value) -> bool:
    if isinstance(value, v.Instance):
        return not view.classes.mro(value.cls).upstream
    return isinstance(value, v.Namespace) or (isinstance(value, Func) and not value.module.upstream)


def _judge(case: Case, value: v.Value, before: Landing, after: Landing) -> Iterator[DraftFinding]:
    old, new = (
        needs(case.old, before.signature, before.parameter.name),
        needs(case.new, after.signature, after.parameter.name),
    )
    if isinstance(value, v.Instance) and "" in new:
        value = case.new.classes.call_of(value.cls) or value
    if isinstance(value, Func):
        yield from (
            _at(case, value, draft) for draft in _callback(case, value, before, after, old.get(""), new.get(""))
        )
        return
    for name, need in new.items():
        if name and name not in old and _lacks(case, value, name):
            yield _at(case, value, _missing(case, value, name, need, after))
        elif (
            name
            and name in old
            and isinstance(value, v.Instance)
            and (method := case.new.classes.method(value.cls, name))
        ):
            for draft in _calls_refused(case, of_method(method), old[name], need, before):
                yield _at(case, method, draft)


def _lacks(case: Case, value: v.Value, name: str) -> bool:
    if isinstance(value, v.Namespace):
        return all(field != name for field, _ in value.fields) and not _set_from_outside(case, name)
    if not isinstance(value, v.Instance) or case.new.classes.mro(value.cls).opaque:
        return False
    return case.new.types.lookup(value, name) is Absent.MISSING and not _set_from_outside(case, name)


def _set_from_outside(case: Case, name: str) -> bool:
    return re.search(rf"(?<!\bself)\.{re.escape(name)} *=[^=]", case.scope.module.text) is not None


def _missing(case: Case, value: v.Value, name: str, need: ArgumentNeed, landing: Landing) -> DraftFinding:
    annotation = landing.parameter.annotation
    expected = case.new.annotations.of(landing.signature.scope, annotation) if annotation else ()
    symbol = next((f"{x.cls.symbol}.{name}" for x in expected if isinstance(x, v.Instance)), landing.signature.symbol)
    title = f"`{value.cls.name}`" if isinstance(value, v.Instance) else "namespace"
    draft = DraftFinding(
        symbol=symbol,
        kind=Kind.PROTOCOL,
        use=Use.DUCK,
        change=f"`{need.reader.function.qualname}` now reads `{name}` on its `{landing.parameter.name}`",
        effect=f"the {title} that is handed over lacks it, which raises AttributeError",
        words=(name,),
    )
    return review(draft, f"{draft.effect} on the paths that read it") if need.conditional else draft


def _callback(
    case: Case, own: Func, before: Landing, after: Landing, old: ArgumentNeed | None, new: ArgumentNeed | None
) -> Iterator[DraftFinding]:
    signature = signature_of(case.new, own)
    protocols = _protocol(case.old, before), _protocol(case.new, after)
    if signature and protocols[0] and protocols[1]:
        yield from result_misfits(case, protocols[0], protocols[1], own, Use.DUCK)
    if signature and old and new:
        yield from _calls_refused(case, signature, old, new, before)
    elif signature and protocols[0] and protocols[1]:
        was, now = of_method(protocols[0]), of_method(protocols[1])
        found = complaints(now, signature, example_call(now, everything=False))
        if found and not complaints(was, signature, example_call(was, everything=False)):
            effect = f"this {wording.joined(list(found.values()))}, so calling it raises TypeError"
            yield DraftFinding(
                symbol=was.symbol,
                kind=Kind.SIGNATURE,
                use=Use.DUCK,
                change=wording.signature_change(was, now),
                effect=effect,
                words=tuple(found),
            )


def _protocol(view: View, landing: Landing) -> Func | None:
    annotation = landing.parameter.annotation
    declared = view.annotations.of(landing.signature.scope, annotation) if annotation else ()
    return next((view.classes.method(x.cls, "__call__") for x in declared if isinstance(x, v.Instance)), None)


def _calls_refused(
    case: Case, own: Signature, old: ArgumentNeed, new: ArgumentNeed, landing: Landing
) -> Iterator[DraftFinding]:
    draft = partial(DraftFinding, symbol=landing.signature.symbol, use=Use.DUCK)
    caller, subject = new.reader.function.qualname, f"its `{landing.parameter.name}`"
    if not _refused(case.old, own, old) and (arguments := _refused(case.new, own, new)):
        passed = [
            wording.counted(len(arguments.positional), "positional argument"),
            *(f"`{k}`" for k in arguments.keywords),
        ]
        change = f"`{caller}` now calls {subject} with {wording.joined(passed)}"
        yield draft(
            kind=Kind.SIGNATURE,
            change=change,
            effect=f"`{own.title}` does not take that, which raises TypeError",
            words=(landing.parameter.name,),
        )
    shape = result_of(case.new, own.func, prefer_body=True).shape if own.func else None
    if shape and shape.form in (ShapeKind.TUPLE, ShapeKind.SINGLE):
        misfit = [
            [u for u in _unpacks(need) if shape.form is ShapeKind.SINGLE or not u.accepts(shape.length)]
            for need in (old, new)
        ]
        if misfit[1] and not misfit[0]:
            change = f"`{caller}` now unpacks {misfit[1][0].count} values from {subject}"
            yield draft(
                kind=Kind.RETURN,
                change=change,
                effect=f"`{own.title}` returns {shape}, so that fails",
                words=(landing.parameter.name,),
            )


def _refused(view: View, own: Signature, need: ArgumentNeed) -> Arguments | None:
    given = (arguments_of(view, func.inner, call) for func, call in need.calls)
    return next((arguments for arguments in given if bind_arguments(own, arguments).problems), None)


def _unpacks(need: ArgumentNeed) -> list[UnpackSite]:
    return [
        site for func, call in need.calls for site in func.sites if isinstance(site, UnpackSite) and site.term is call
    ]


def _at(case: Case, value: v.Value, draft: DraftFinding) -> DraftFinding:
    """The place to mend is the stand-in's own definition."""
    if isinstance(value, v.Instance):
        scope, first, last = value.cls.scope, value.cls.definition.line, value.cls.definition.end_line
    elif isinstance(value, Func):
        scope, first, last = value.scope, value.function.line, value.function.end_line
    else:
        return draft
    return msgspec.structs.replace(draft, file=scope.module.path, lines=(scope.line(first), scope.line(last)))
