"""A function, a class or an object that the upstream gets through a decorator or an attribute, and no longer fits."""

from collections.abc import Iterator

from m2m.analysis.case import Case
from m2m.analysis.draft import DraftFinding, review
from m2m.analysis.needs.decorated import of_decorated
from m2m.analysis.needs.sources import of_attribute
from m2m.analysis.site_check import WhichSites, checks
from m2m.analysis.stand_in_misfits import Handover, is_own, stand_in_misfits
from m2m.semantic.inference import values as v
from m2m.semantic.inference.classes import declaring
from m2m.semantic.inference.values import Class, Func
from m2m.semantic.inference.view import View
from m2m.semantic.layout import is_test
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassSite, FunctionSite, StoreSite

_MAY_BE_OWN = (t.Defined, t.Global, t.Imported, t.Call, t.Attribute, t.Typed)


@checks(FunctionSite)
def decorated_function(case: Case, site: FunctionSite) -> Iterator[DraftFinding]:
    if site.function.decorators:
        yield from _decorated(case, Func(case.scope, site.function), site.function.decorators)


@checks(ClassSite)
def decorated_class(case: Case, site: ClassSite) -> Iterator[DraftFinding]:
    yield from _decorated(case, Class(case.scope, site.definition), site.definition.decorators)


def _decorated(case: Case, own: Func | Class, decorators: tuple[t.Term, ...]) -> Iterator[DraftFinding]:
    for term in decorators:
        before = _decorator(case.old, case.scope, term)
        if before and (after := _decorator(case.new, case.scope, term)):
            with_arguments = isinstance(term, t.Call)
            old, new = of_decorated(case.old, before, with_arguments), of_decorated(case.new, after, with_arguments)
            handover = Handover(before.symbol, "decorator", before.name, old, new, may_bind=_is_method(own))
            # A decorator further in may give this one a function with other parameters.
            yield from (review(f, when=term is not decorators[-1]) for f in stand_in_misfits(case, own, handover))


def _is_method(own: Func | Class) -> bool:
    return isinstance(own, Func) and own.owner is not None


def _decorator(view: View, scope: Scope, term: t.Term) -> Func | Class | None:
    values = view.types.of(scope, term.callee if isinstance(term, t.Call) else term)
    return next((value for value in values if isinstance(value, Func | Class) and value.module.upstream), None)


@checks(ClassSite)
def class_attributes(case: Case, site: ClassSite) -> Iterator[DraftFinding]:
    """A class or an object that a subclass sets in its body, for the inherited code to use."""
    cls = Class(case.scope, site.definition)
    if not site.definition.bases or case.old.classes.mro(cls).classes == case.new.classes.mro(cls).classes:
        return
    for name, term in site.definition.members.items():
        if not (isinstance(term, t.Defined) and term.definition in site.definition.methods):
            yield from _assigned(case, cls, cls, name, term, may_bind=True)


@checks(StoreSite, WhichSites.ALWAYS)
def on_an_object(case: Case, site: StoreSite) -> Iterator[DraftFinding]:
    """A value that is assigned to an attribute of an instance. One on a module or a class is a patch."""
    # A test fills in only what the one method that it calls will read.
    if not isinstance(site.value, _MAY_BE_OWN) or is_test(case.scope.module.path):
        return
    for old, new in case.pairs(site.base):
        if isinstance(old, v.Instance) and isinstance(new, v.Instance):
            changed = case.old.classes.mro(old.cls).classes != case.new.classes.mro(new.cls).classes
            if changed and not case.old.classes.method(old.cls, site.name):
                yield from _assigned(case, old.cls, new.cls, site.name, site.value, may_bind=False)


def _assigned(case: Case, old: Class, new: Class, name: str, term: t.Term, may_bind: bool) -> Iterator[DraftFinding]:
    bases = case.old.classes.mro(old).upstream
    home = next(filter(None, (declaring(case.old, base, name, None) for base in bases)), None)
    if home is None or case.old.classes.method(home, name):
        return
    for value in (value for value in case.new.types.of(case.scope, term) if is_own(case.new, value)):
        needs = of_attribute(case.old, old, name), of_attribute(case.new, new, name)
        handover = Handover(f"{home.symbol}.{name}", "attribute", name, *needs, may_bind=may_bind)
        yield from stand_in_misfits(case, value, handover)
