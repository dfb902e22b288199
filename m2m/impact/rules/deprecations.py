"""A symbol in use that became deprecated."""

from collections.abc import Iterator

from m2m.contracts.model import Kind
from m2m.impact.case import Case, Fault
from m2m.impact.model import Severity, Use
from m2m.impact.rules.calls import signature_pairs
from m2m.source import terms as t
from m2m.source.code import CallSite, ClassDef, Function, ImportSite, ReadSite
from m2m.source.signatures import Signature
from m2m.source.values import Func, Member, ModuleValue


def imported(case: Case, site: ImportSite) -> Iterator[Fault]:
    module = case.scope.module.absolute(site.term.module)
    if site.term.name and case.old.world.upstream.owns(module):
        yield from _served_with_a_warning(case, module, site.term.name, Use.IMPORT)


def read(case: Case, site: ReadSite) -> Iterator[Fault]:
    name = site.term.name
    if (
        name not in case.delta.words
        and "deprecated" not in case.delta.words
        and "DeprecationWarning" not in case.delta.words
    ):
        return
    for old, new in case.pairs(site.term.base):
        if isinstance(old, ModuleValue):
            yield from _served_with_a_warning(case, old.name, name, Use.ATTRIBUTE)
        elif not site.called:
            before, after = case.old.types.lookup(old, name), case.new.types.lookup(new, name)
            if isinstance(before, Member) and isinstance(after, Member) and isinstance(after.definition, Function):
                was = isinstance(before.definition, Function) and _warns(Func(before.scope, before.definition))
                if before.module.upstream and _warns(Func(after.scope, after.definition)) and not was:
                    yield _fault(before.symbol, name, Use.ATTRIBUTE)


def called(case: Case, site: CallSite) -> Iterator[Fault]:
    for old, new in signature_pairs(case, case.scope, site.term.callee):
        if new.module.upstream and old.source != new.source and _is_deprecated(new) and not _is_deprecated(old):
            yield _fault(old.symbol.removesuffix(".__init__"), old.title, Use.CALL)


def _served_with_a_warning(case: Case, module: str, name: str, use: Use) -> Iterator[Fault]:
    before, after = case.old.names.lookup(module, name), case.new.names.lookup(module, name)
    if isinstance(before, Member) and isinstance(after, Member) and after.scope.function and not before.scope.function:
        if "eprecat" in after.scope.function.text:
            yield _fault(case.old.names.origin(before).symbol, f"{module}.{name}", use)


def _is_deprecated(signature: Signature) -> bool:
    func = signature.func
    if func is None:
        return not isinstance(signature.source, Func) and _is_marked(signature.source.definition)
    return _warns(func) or (
        func.name == "__init__" and func.receiver is not None and _is_marked(func.receiver.definition)
    )


def _is_marked(definition: Function | ClassDef) -> bool:
    return any(
        t.leaf(decorator).strip("_").lower() in ("deprecated", "deprecate") for decorator in definition.decorators
    )


def _warns(func: Func) -> bool:
    """A warning that only some arguments set off says nothing about the function."""
    if _is_marked(func.function):
        return True
    if "eprecat" not in func.function.text and "FutureWarning" not in func.function.text:
        return False
    calls = (site.term for site in func.sites if isinstance(site, CallSite) and site.guard is None)
    return any(
        "warn" in t.leaf(call).lower() and any(map(_says_deprecated, (*call.args, *(x for _, x in call.keywords))))
        for call in calls
    )


def _says_deprecated(term: t.Term) -> bool:
    return "eprecat" in (t.text_of(term) or t.leaf(term)) or t.leaf(term) == "FutureWarning"


def _fault(symbol: str, title: str, use: Use) -> Fault:
    return Fault(
        symbol=symbol,
        kind=Kind.DEPRECATED,
        use=use,
        severity=Severity.REVIEW,
        change=f"`{title}` became deprecated",
        effect="this still works, with a warning, until the upstream removes it",
        assumes_old_is_right=True,
    )
