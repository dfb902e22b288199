"""A call that may now meet an error which the function did not raise before."""

import builtins
from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.case import Case
from m2m.analysis.changes.raises import Raise, raises_in
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.rules.calls import signature_pairs
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import values as v
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import bind_arguments
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.inference.values import Func
from m2m.semantic.inference.view import View
from m2m.semantic.layout import is_test
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite

_TYPE_TESTS = frozenset({"isinstance", "issubclass", "callable"})


class NewError(Details, frozen=True):
    """The function now raises an error on a condition about its arguments, which this call may meet."""

    rule: ClassVar[str] = "new-error"
    function: str
    error: str
    condition: str
    met: bool
    """Whether the call's constant arguments and the defaults meet the condition."""

    def change(self) -> str:
        return f"`{self.function}` now raises {self.error} where `{self.condition}`"

    def effect(self, raises: str) -> str:
        return "the arguments of this call meet that" if self.met else "this call passes a value that may meet that"


class ChangedError(Details, frozen=True):
    """The code around a call catches an error that the function has replaced by another."""

    rule: ClassVar[str] = "changed-error"
    function: str
    old: str
    new: str

    def change(self) -> str:
        return f"`{self.function}` raises {self.new} instead of {self.old}"

    def effect(self, raises: str) -> str:
        return f"the code around this call catches {self.old}, and lets {self.new} through"


@checks(CallSite)
def raised(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    for old, new in signature_pairs(case, case.scope, site.term.callee):
        was, now = old.func, new.func
        if not (was and now and now.module.upstream) or was.function.text == now.function.text:
            continue
        before, after = raises_in(was.function.text), raises_in(now.function.text)
        caught = {name for link in site.guard.chain() for name in link.catches} if site.guard else set()
        escaping = [each for each in after if _is_error(each) and caught.isdisjoint(_bases(case.new, now, each.error))]
        found: list[tuple[Details, tuple[str, ...]]] = [*_replaced(case, was, before, after, escaping, caught)]
        if len(after) > len(before):
            known = {each.condition for each in before if each.tests}
            fresh = [each for each in escaping if each.tests and each.plain and each.condition not in known]
            found += _reached(case, site.term, old, new, fresh)
        for details, names in found[:1]:
            yield review(
                DraftFinding(details=details, symbol=old.symbol, kind=Kind.BEHAVIOUR, use=Use.CALL, names=names)
            )


def _is_error(found: Raise) -> bool:
    """Whether it names a class, and not a variable or a function that makes the error."""
    return found.error.lstrip("_")[:1].isupper()


def _replaced(
    case: Case, old: Func, before: tuple[Raise, ...], after: tuple[Raise, ...], escaping: list[Raise], caught: set[str]
) -> Iterator[tuple[Details, tuple[str, ...]]]:
    were, are = ({each.error for each in side} for side in (before, after))
    handled = [error for error in sorted(were - are) if caught.intersection(_bases(case.old, old, error))]
    for each in (each for each in escaping if handled and each.error not in were):
        yield ChangedError(old.function.qualname, handled[0], each.error), (each.error,)


def _reached(
    case: Case, call: t.Call, old: Signature, new: Signature, fresh: list[Raise]
) -> Iterator[tuple[Details, tuple[str, ...]]]:
    arguments = arguments_of(case.new, case.scope, call)
    binding = bind_arguments(new, arguments)
    if not fresh or binding.problems:
        return
    given = {
        parameter.name: (arguments.positional[key] if isinstance(key, int) else arguments.keywords[key]).value
        for key, parameter in binding.landed.items()
        if not parameter.is_rest
    }
    is_open = arguments.more_keywords or arguments.more_positions
    defaults = {p.name: v.Ref(new.scope, p.default) for p in new.parameters if p.default and not is_open}
    values = {name: case.new.types.force(ref) for name, ref in (defaults | given).items()}
    constants = {name: one[0].value for name, one in values.items() if len(one) == 1 and isinstance(one[0], v.Constant)}
    for each in fresh:
        met, names = each.is_reached(constants), each.names & set(new.names)
        # Without constants, only a test of nothing but what this call has always passed is worth a look.
        is_about_it = bool(names) and names <= set(given) & set(old.names) and _only_tests(each, names)
        is_about_it = is_about_it and any(v.UNKNOWN in values[name] for name in names)
        if met or (met is None and is_about_it and not is_test(case.scope.module.path)):
            yield NewError(new.title, each.error, each.condition, bool(met)), tuple(sorted(names))


def _only_tests(found: Raise, parameters: set[str]) -> bool:
    """Whether a condition is about the values of these parameters alone. Their types are left to other rules."""
    return _TYPE_TESTS.isdisjoint(found.names) and all(
        name in parameters or hasattr(builtins, name) or name[0].isupper() for name in found.names
    )


def _bases(view: View, func: Func, error: str) -> set[str]:
    """The names by which an `except` catches an error that a function raises."""
    classes = [x for x in view.types.of(func.module.scope, t.Global(error)) if isinstance(x, v.Class)]
    mros = [view.classes.mro(cls) for cls in classes]
    names = {error, "Exception", *(cls.name for mro in mros for cls in mro.classes)}
    names.update(name for mro in mros for name in mro.externals)
    standard = (getattr(builtins, name, None) for name in tuple(names))
    return names | {base.__name__ for cls in standard if isinstance(cls, type) for base in cls.__mro__}
