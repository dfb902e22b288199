"""An object or a callback that is handed to the upstream, and lacks what the upstream now needs from it."""

import re
from collections.abc import Iterator
from functools import partial
from typing import ClassVar

import msgspec

from m2m.analysis.argument_needs import ArgumentNeed, needs
from m2m.analysis.case import Case
from m2m.analysis.changes import wording
from m2m.analysis.changes.parameters import SignatureChange
from m2m.analysis.changes.shapes import Shape, ShapeKind, result_of
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.replacement_details import Gap, gaps_clause
from m2m.analysis.replacements import example_call, gaps_in, result_misfits
from m2m.analysis.rules.calls import signature_pairs
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import values as v
from m2m.semantic.inference.arguments import Arguments, arguments_of
from m2m.semantic.inference.calls import Landing, bind_arguments, follow
from m2m.semantic.inference.signatures import Signature, of_method, signature_of
from m2m.semantic.inference.values import Absent, Func
from m2m.semantic.inference.view import View
from m2m.semantic.syntax.code import CallSite, UnpackSite


class StandInAttribute(Details, frozen=True):
    """The upstream now reads an attribute that the object passed to it lacks."""

    rule: ClassVar[str] = "stand-in-attribute"
    reader: str
    parameter: str
    attribute: str
    cls: str | None
    """None for a namespace."""
    conditional: bool

    def change(self) -> str:
        return f"`{self.reader}` now reads `{self.attribute}` on its `{self.parameter}`"

    def effect(self, raises: str) -> str:
        title = f"`{self.cls}`" if self.cls else "namespace"
        where = " on the paths that read it" if self.conditional else ""
        return f"the {title} that is handed over lacks it, which raises {raises}{where}"


class CallbackProtocol(Details, frozen=True):
    """A callback no longer fits the protocol that its parameter is annotated with."""

    rule: ClassVar[str] = "callback-protocol"
    signature: SignatureChange
    gaps: tuple[Gap, ...]

    def change(self) -> str:
        return self.signature.clause()

    def effect(self, raises: str) -> str:
        return f"this {gaps_clause(self.gaps)}, so calling it raises {raises}"


class CallbackArguments(Details, frozen=True):
    """The upstream now calls a callback, or a method of an object passed to it, with arguments that do not fit."""

    rule: ClassVar[str] = "callback-arguments"
    caller: str
    parameter: str
    callback: str
    positional: int
    keywords: tuple[str, ...]

    def change(self) -> str:
        passed = [wording.counted(self.positional, "positional argument"), *(f"`{name}`" for name in self.keywords)]
        return f"`{self.caller}` now calls its `{self.parameter}` with {wording.joined(passed)}"

    def effect(self, raises: str) -> str:
        return f"`{self.callback}` does not take that, which raises {raises}"


class CallbackResult(Details, frozen=True):
    """The upstream now unpacks a callback's result into another number of values."""

    rule: ClassVar[str] = "callback-result"
    caller: str
    parameter: str
    callback: str
    unpacks: int
    own: Shape

    def change(self) -> str:
        return f"`{self.caller}` now unpacks {self.unpacks} values from its `{self.parameter}`"

    def effect(self, raises: str) -> str:
        return f"`{self.callback}` returns {self.own}, so that fails"


@checks(CallSite)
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
                    yield from _check_value(case, value, before, after) if _is_own(case.new, value) else ()


def _is_own(view: View, value: v.Value) -> bool:
    """Whether a value is a downstream function, a namespace, or an object with no upstream base."""
    if isinstance(value, v.Instance):
        return not view.classes.mro(value.cls).upstream
    return isinstance(value, v.Namespace) or (isinstance(value, Func) and not value.module.upstream)


def _check_value(case: Case, value: v.Value, before: Landing, after: Landing) -> Iterator[DraftFinding]:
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
    return re.search(rf"(?<!\bself)\.{re.escape(name)} *=[^=]", case.scope.module.bare_code) is not None


def _missing(case: Case, value: v.Value, name: str, need: ArgumentNeed, landing: Landing) -> DraftFinding:
    annotation = landing.parameter.annotation
    expected = case.new.annotations.of(landing.signature.scope, annotation) if annotation else ()
    symbol = next((f"{x.cls.symbol}.{name}" for x in expected if isinstance(x, v.Instance)), landing.signature.symbol)
    cls = value.cls.name if isinstance(value, v.Instance) else None
    draft = DraftFinding(
        symbol=symbol,
        kind=Kind.PROTOCOL,
        use=Use.DUCK,
        details=StandInAttribute(need.reader.function.qualname, landing.parameter.name, name, cls, need.conditional),
        raises="AttributeError",
        raised_elsewhere=True,
        names=(name,),
    )
    return review(draft, when=need.conditional)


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
        found = gaps_in(now, signature, example_call(now, everything=False))
        if found and not gaps_in(was, signature, example_call(was, everything=False)):
            yield DraftFinding(
                symbol=was.symbol,
                kind=Kind.SIGNATURE,
                use=Use.DUCK,
                details=CallbackProtocol(SignatureChange.between(was, now), tuple(found.values())),
                raises="TypeError",
                raised_elsewhere=True,
                names=tuple(found),
            )


def _protocol(view: View, landing: Landing) -> Func | None:
    """The `__call__` of the class that the parameter is annotated with."""
    annotation = landing.parameter.annotation
    declared = view.annotations.of(landing.signature.scope, annotation) if annotation else ()
    return next((view.classes.method(x.cls, "__call__") for x in declared if isinstance(x, v.Instance)), None)


def _calls_refused(
    case: Case, own: Signature, old: ArgumentNeed, new: ArgumentNeed, landing: Landing
) -> Iterator[DraftFinding]:
    caller, name = new.reader.function.qualname, landing.parameter.name
    draft = partial(DraftFinding, symbol=landing.signature.symbol, use=Use.DUCK, names=(name,), raised_elsewhere=True)
    if not _refused(case.old, own, old) and (arguments := _refused(case.new, own, new)):
        details = CallbackArguments(caller, name, own.title, len(arguments.positional), tuple(arguments.keywords))
        yield draft(details=details, kind=Kind.SIGNATURE, raises="TypeError")
    shape = result_of(case.new, own.func, prefer_body=True).shape if own.func else None
    if shape and shape.form in (ShapeKind.TUPLE, ShapeKind.SINGLE):
        misfit = [
            [u for u in _unpacks(need) if shape.form is ShapeKind.SINGLE or not u.accepts(shape.length)]
            for need in (old, new)
        ]
        if misfit[1] and not misfit[0]:
            yield draft(details=CallbackResult(caller, name, own.title, misfit[1][0].count, shape), kind=Kind.RETURN)


def _refused(view: View, own: Signature, need: ArgumentNeed) -> Arguments | None:
    given = (arguments_of(view, func.inner, call) for func, call in need.calls)
    return next((arguments for arguments in given if bind_arguments(own, arguments).problems), None)


def _unpacks(need: ArgumentNeed) -> list[UnpackSite]:
    return [
        site for func, call in need.calls for site in func.sites if isinstance(site, UnpackSite) and site.term is call
    ]


def _at(case: Case, value: v.Value, draft: DraftFinding) -> DraftFinding:
    """The draft, moved to the definition of the object or callback, since that is the code to fix."""
    if isinstance(value, v.Instance):
        scope, first, last = value.cls.scope, value.cls.definition.line, value.cls.definition.end_line
    elif isinstance(value, Func):
        scope, first, last = value.scope, value.function.line, value.function.end_line
    else:
        return draft
    return msgspec.structs.replace(draft, file=scope.module.path, lines=(scope.line(first), scope.line(last)))
