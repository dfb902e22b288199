"""An argument of the type that a parameter took before."""

from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.case import Case
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.operations import support
from m2m.analysis.operations.origins import described
from m2m.analysis.operations.wording import operation_name
from m2m.analysis.rules.calls import has_adapter, signature_pairs
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import standard
from m2m.semantic.inference import values as v
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import bind_arguments
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.inference.standard import type_name
from m2m.semantic.inference.values import Func, Ref
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, OperatorSite, Parameter, ReadSite

# Most code that is written for one type of a group works with the others.
_AKIN = (
    {standard.LIST, standard.TUPLE, standard.SET, "builtins.frozenset", "collections.deque"},
    {standard.INT, standard.FLOAT, standard.BOOL},
    {standard.STR, standard.PATH, "pathlib.PurePath"},
    {standard.BYTES, "builtins.bytearray"},
)


class ArgumentType(Details, frozen=True):
    """A call passes a value of a type that the parameter no longer takes."""

    rule: ClassVar[str] = "argument-type"
    function: str
    old_name: str
    name: str
    given: str
    """The argument's type or, where that is not known, the one that the parameter had."""
    is_assumed: bool
    wanted: str = ""
    """The new annotation, where that is what the argument does not fit."""
    needed: str = ""
    """What the body now does with the argument, where it is that."""

    def change(self) -> str:
        if self.needed:
            return f"`{self.function}` now needs {operation_name(self.needed)} to work on `{self.name}`"
        place = f"in place of `{self.old_name}`" if self.old_name != self.name else "now"
        return f"`{self.function}` takes `{self.name}: {self.wanted}` {place}"

    def effect(self, raises: str) -> str:
        passes = f"this call {'was written for' if self.is_assumed else 'passes'} a `{self.given}`"
        return f"{passes}, so that raises {raises}" if raises else passes


@checks(CallSite)
def arguments(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    for old, new in signature_pairs(case, case.scope, site.term.callee):
        if not (old.func and new.func and new.module.upstream) or old.func.function.text == new.func.function.text:
            continue
        given = arguments_of(case.new, case.scope, site.term)
        before, after = bind_arguments(old, given), bind_arguments(new, given)
        for key, now in () if before.problems or after.problems else after.landed.items():
            was = before.landed[key]
            is_moved = was.name != now.name and (was.name in new.names or now.name in old.names)
            if not (was.is_rest or now.is_rest or is_moved):
                argument = given.positional[key] if isinstance(key, int) else given.keywords[key]
                yield from _misfit(case, argument.value, (old, was), (new, now))


def _misfit(
    case: Case, argument: Ref, before: tuple[Signature, Parameter], after: tuple[Signature, Parameter]
) -> Iterator[DraftFinding]:
    (old, was), (new, now) = before, after
    assert old.func
    assert new.func
    took, takes = _declared(case.old, old, was), _declared(case.new, new, now)
    is_retyped = takes != v.ANYTHING and described(case.old, took, 0) != described(case.new, takes, 0)
    if not is_retyped and set(_needs(case.new, new.func, now.name)) <= set(_needs(case.old, old.func, was.name)):
        return
    passed = _standard(case.new.types.force(argument))
    values = passed or _standard(took)
    if not values or (passed and _standard(case.old.types.force(argument)) != passed):
        return
    needed = "" if _refused(case.old, old.func, was.name, values) else _refused(case.new, new.func, now.name, values)
    is_renamed = was.name != now.name
    fitted = all(_fits(case.old, took, value) for value in values) or (is_renamed and took == v.ANYTHING)
    if not needed and not (fitted and all(_fits(case.new, takes, value) is False for value in values)):
        return
    wanted = "" if needed else described(case.new, takes, 1)
    draft = DraftFinding(
        details=ArgumentType(new.title, was.name, now.name, described(case.old, values, 0), not passed, wanted, needed),
        symbol=old.symbol,
        kind=Kind.SIGNATURE,
        use=Use.CALL,
        raises=("TypeError" if needed.endswith("__") else "AttributeError") if needed else "",
        names=(now.name,),
    )
    # Python does not enforce an annotation, so by itself one proves nothing.
    is_another = is_renamed and not _are_akin(values, takes) and not _converts(case.new, new.func, now.name, takes)
    yield review(draft, when=not passed or not (needed or is_another) or has_adapter(new.func, old.func))


def _are_akin(values: v.Values, takes: v.Values) -> bool:
    given, wanted = set(map(type_name, values)), set(map(type_name, takes))
    return any(given <= kin and wanted & kin for kin in _AKIN)


def _converts(view: View, func: Func, name: str, takes: v.Values) -> bool:
    """Whether a function hands a parameter to the class that it is annotated with, as in `Mode(mode)`."""
    classes = {described(view, (each,), 0) for each in takes}
    calls = (site.term for site in func.sites if isinstance(site, CallSite) and t.leaf(site.term) in classes)
    return any(isinstance(arg, t.Argument) and arg.name == name for call in calls for arg in call.args)


def _declared(view: View, signature: Signature, parameter: Parameter) -> v.Values:
    return view.annotations.of(signature.scope, parameter.annotation) if parameter.annotation else v.ANYTHING


def _standard(values: v.Values) -> v.Values:
    """The values, without None, if all are of standard types. An upstream or downstream object is a stand-in."""
    kept = tuple(value for value in values if value != v.NOTHING)
    return kept if all(map(type_name, kept)) else ()


def _fits(view: View, declared: v.Values, value: v.Value) -> bool | None:
    answers = {support.accepts(view, each, value) for each in declared}
    return True if True in answers else None if None in answers else False


def _refused(view: View, func: Func, name: str, values: v.Values) -> str:
    """One of `_needs` that none of the values allows."""
    needs = _needs(view, func, name)
    return next((each for each in needs if all(support.allows(view, x, each) is False for x in values)), "")


@remembered(())
def _needs(view: View, func: Func, name: str) -> tuple[str, ...]:
    """The attributes and special methods that a function always uses on a parameter."""
    found = []
    for site in (site for site in func.sites if site.guard is None):
        match site:
            case ReadSite(term=t.Attribute(t.Argument(subject), needed)) if subject == name:
                found.append(needed)
            case OperatorSite(term=t.Argument(subject), method=needed, other=None) if subject == name:
                found.append(needed)
    return tuple(found)
