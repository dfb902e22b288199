"""A symbol in use that became deprecated."""

import re
from collections.abc import Iterator
from typing import ClassVar

from msgspec.structs import replace

from m2m.analysis.case import Case
from m2m.analysis.draft import Details, DraftFinding
from m2m.analysis.rules.calls import signature_pairs
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Severity, Use
from m2m.semantic.inference.decorators import Effect, wrappings
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.inference.values import Class, Func, Member, ModuleValue
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ClassDef, ClassSite, Function, Guard, ImportSite, Passing, ReadSite, Site

_DEPRECATED = re.compile(r"eprecat|^FutureWarning$|Remov\w*Warning$")


class Deprecated(Details, frozen=True):
    """The downstream uses something that now warns that it is deprecated."""

    rule: ClassVar[str] = "deprecated"
    name: str
    keyword: str = ""
    """Set where only passing this keyword is deprecated."""
    by_position: bool = False
    """Whether it is passing `keyword` by position that is deprecated."""

    def change(self) -> str:
        if self.by_position:
            return f"`{self.name}` now takes `{self.keyword}` by keyword, and by position only through a decorator"
        return f"`{self.name}{f'({self.keyword}=...)' if self.keyword else ''}` became deprecated"

    def effect(self, raises: str) -> str:
        return "this still works, with a warning, until the upstream removes it"


@checks(ImportSite)
def imported(case: Case, site: ImportSite) -> Iterator[DraftFinding]:
    module = case.scope.module.absolute(site.term.module)
    if site.term.name and case.old.context.upstream.owns(module):
        yield from _served_with_a_warning(case, module, site.term.name, Use.IMPORT)
    before, after = (view.module(module) for view in (case.old, case.new))
    if before and after and before is not after and "warn" in after.text:
        if _warned(after.outline.sites, None) and not _warned(before.outline.sites, None):
            yield _draft(module, module, Use.IMPORT)


@checks(ClassSite)
def subclassed(case: Case, site: ClassSite) -> Iterator[DraftFinding]:
    for old, new in (pair for base in site.definition.bases for pair in case.pairs(base)):
        if isinstance(old, Class) and isinstance(new, Class) and new.module.upstream:
            if _is_marked(new.definition) and not _is_marked(old.definition):
                yield replace(_draft(old.symbol, old.name, Use.SUBCLASS), lines=(case.scope.line(site.line),) * 2)


@checks(ReadSite)
def read(case: Case, site: ReadSite) -> Iterator[DraftFinding]:
    name = site.term.name
    if name not in case.delta.words and case.delta.words.isdisjoint(("deprecated", "warn")):
        return
    for old, new in case.pairs(site.term.base):
        if isinstance(old, ModuleValue):
            yield from _served_with_a_warning(case, old.name, name, Use.ATTRIBUTE)
        elif not site.called:
            before, after = case.old.types.lookup(old, name), case.new.types.lookup(new, name)
            if isinstance(before, Member) and isinstance(after, Member) and isinstance(after.definition, Function):
                was = isinstance(before.definition, Function) and _warns(Func(before.scope, before.definition))
                if before.module.upstream and _warns(Func(after.scope, after.definition)) and not was:
                    yield _draft(before.symbol, name, Use.ATTRIBUTE)


@checks(CallSite)
def called(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    for old, new in signature_pairs(case, case.scope, site.term.callee):
        if not new.module.upstream or old.source == new.source:
            continue
        symbol = old.symbol.removesuffix(".__init__")
        if _is_deprecated(new) and not _is_deprecated(old):
            yield _draft(symbol, old.title, Use.CALL)
        elif name := _no_longer_by_position(case, site.term, old, new):
            yield replace(_draft(symbol, old.title, Use.CALL), details=Deprecated(old.title, name, by_position=True))
        elif old.func and new.func and "warn" in new.func.function.text != old.func.function.text:
            for name in (name for name, _ in site.term.keywords if name):
                if _warned(new.func.sites, name) and not _warned(old.func.sites, name):
                    yield _draft(symbol, old.title, Use.CALL, name)


def _no_longer_by_position(case: Case, call: t.Call, old: Signature, new: Signature) -> str | None:
    """The first parameter that the call passes by position, and that only a decorator now takes in that way."""
    if not (new.func and new.func.function.decorators) or old.takes_the_same(new) or new.rest(Passing.REST):
        return None
    before, after = (sum(p.passing < Passing.KEYWORD for p in side.parameters) for side in (old, new))
    if not after < len(call.args) <= before or old.names[: len(call.args)] != new.names[: len(call.args)]:
        return None
    is_taken = any(Effect.NAMES_POSITIONS in each.effects for each in wrappings(case.new, new.func))
    return new.names[after] if is_taken else None


def _served_with_a_warning(case: Case, module: str, name: str, use: Use) -> Iterator[DraftFinding]:
    """A finding if the module's `__getattr__` now serves the name, and speaks of deprecation."""
    before, after = case.old.names.lookup(module, name), case.new.names.lookup(module, name)
    if isinstance(before, Member) and isinstance(after, Member) and after.scope.function and not before.scope.function:
        if "eprecat" in after.scope.function.code:
            yield _draft(case.old.names.origin(before).symbol, f"{module}.{name}", use)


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
    """Whether every call of the function gives a deprecation warning."""
    if _is_marked(func.function):
        return True
    return "warn" in func.function.text and _warned(func.sites, None)


def _warned(sites: list[Site], parameter: str | None) -> bool:
    """Whether these sites always give a deprecation warning or, with `parameter`, do so when it is passed."""
    calls = (site for site in sites if isinstance(site, CallSite) and "warn" in t.leaf(site.term).lower())
    return any(any(map(_says_deprecated, t.parts(site.term))) and _asks_for(site.guard, parameter) for site in calls)


def _asks_for(guard: Guard | None, parameter: str | None) -> bool:
    if parameter is None or guard is None:
        return parameter is None and guard is None
    match guard.condition:
        case t.Argument(name) | t.Operation("IsNot", (t.Argument(name), _)):
            return name == parameter
        case t.Operation("In", (t.Literal(key), t.Argument())):
            return key == parameter
    return False


def _says_deprecated(term: t.Term) -> bool:
    return _DEPRECATED.search(t.text_of(term) or t.leaf(term)) is not None


def _draft(symbol: str, title: str, use: Use, keyword: str = "") -> DraftFinding:
    return DraftFinding(
        symbol=symbol,
        kind=Kind.DEPRECATED,
        use=use,
        severity=Severity.REVIEW,
        details=Deprecated(title, keyword),
        assumes_old_is_right=True,
    )
