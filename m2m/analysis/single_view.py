"""Uses that fail in one view, with no other to compare it with.

With no earlier state in which a use held, there is no proof that m2m reads it rightly. So these rules keep to what is
beyond doubt: imports, attributes of modules, and calls with one plain callee.
"""

from collections.abc import Iterator

from m2m.analysis.case import DraftFinding, UseSite, review
from m2m.analysis.rules.calls import complaint, has_adapter
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import callees, follow
from m2m.semantic.inference.values import Func, ModuleValue, Super
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ImportSite, ReadSite


def drafts(view: View, use_site: UseSite, compiled: bool) -> Iterator[DraftFinding]:
    """`compiled` says that the upstream has modules which its source does not show."""
    site, scope = use_site.site, use_site.scope
    if (
        isinstance(site, ImportSite)
        and not site.term.typing_only
        and view.conditions.resolves(scope, site.term) is False
    ):
        name = site.term.name if site.term.name != "*" else None
        yield from _missing(view, site.term.module, name, Use.IMPORT, compiled)
    elif isinstance(site, ReadSite):
        match view.types.of(scope, site.term.base):
            case (ModuleValue(module) as owner,) if view.module(module) and view.world.upstream.owns(module):
                if view.types.has(owner, site.term.name) is False:
                    yield from _missing(view, module, site.term.name, Use.ATTRIBUTE, compiled)
    elif isinstance(site, CallSite) and _is_exact(view, use_site, site.term.callee):
        yield from _call(view, use_site, site.term)


def _is_exact(view: View, use_site: UseSite, callee: t.Term) -> bool:
    """An object may be of a subclass, whose methods take other arguments."""
    if isinstance(callee, t.Attribute):
        return all(isinstance(owner, ModuleValue | Super) for owner in view.types.of(use_site.scope, callee.base))
    return isinstance(callee, t.Global | t.Imported)


def _missing(view: View, module: str, name: str | None, use: Use, compiled: bool) -> Iterator[DraftFinding]:
    home = view.module(module)
    symbol = f"{module}.{name}" if name and view.has_module(module) else module
    if view.has_module(module):
        change, error = f"`{module}` has no `{name}`", "ImportError" if use is Use.IMPORT else "AttributeError"
    else:
        change, error = f"the upstream has no module `{module}`", "ModuleNotFoundError"
    draft = DraftFinding(
        symbol=symbol, kind=Kind.REMOVED, use=use, change=change, effect=f"this raises {error}", raises=error
    )
    may_be_module = home is None or (home.path.endswith("__init__.py") and not (name or "")[:1].isupper())
    if may_be_module and (compiled or "._version" in symbol):
        yield review(draft, f"this raises {error}, unless the upstream's build makes that module")
    else:
        yield draft


def _call(view: View, use_site: UseSite, call: t.Call) -> Iterator[DraftFinding]:
    match callees(view, use_site.scope, call.callee):
        case [signature] if signature.module.upstream and len(view.types.of(use_site.scope, call.callee)) == 1:
            passage = follow(view, signature, arguments_of(view, use_site.scope, call))
            problems = [problem for problem in passage.problems if not problem.handled]
            if problems and not any(_may_be_another(view, each.func) for each in problems[0].route):
                refusing = problems[0].route[-1]
                takes = ", ".join(refusing.names)
                yield DraftFinding(
                    symbol=signature.symbol,
                    kind=Kind.SIGNATURE,
                    use=Use.CALL,
                    change=f"`{refusing.title}` takes `({takes if len(takes) < 120 else '...'})`",
                    effect=f"this call {complaint(problems)}, so it raises TypeError",
                    raises="TypeError",
                )


def _may_be_another(view: View, func: Func | None) -> bool:
    """Whether something else may take the call: a decorator, a subclass, or the class that `__new__` picks."""
    if func is None:
        return False
    picks = func.name == "__init__" and func.receiver is not None and view.classes.method(func.receiver, "__new__")
    return bool(func.launched or has_adapter(func) or "abstractmethod" in func.function.marks or picks)
