"""Uses that fail against one version of the upstream, where no other version shows them working.

Without a version in which a use held, m2m may simply be misreading it. So these rules keep to what is certain:
imports, attributes of modules, and calls with one plain callee.
"""

from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.case import UseSite
from m2m.analysis.draft import Details, DraftFinding, Protection, protected
from m2m.analysis.rules.calls import Refusal, has_adapter
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import callees, follow
from m2m.semantic.inference.values import Func, ModuleValue, Super
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ImportSite, ReadSite


class NotOnLane(Details, frozen=True):
    """A module, or a name in one, that a lane's upstream does not have."""

    rule: ClassVar[str] = "name-not-on-lane"
    module: str
    name: str | None
    """None if the module itself is missing."""

    def change(self) -> str:
        return f"`{self.module}` has no `{self.name}`" if self.name else f"the upstream has no module `{self.module}`"

    def effect(self, raises: str) -> str:
        return f"this raises {raises}"


class RefusedOnLane(Details, frozen=True):
    """A call that does not fit the function as a lane's upstream has it."""

    rule: ClassVar[str] = "call-refused-on-lane"
    function: str
    parameters: tuple[str, ...]
    refusal: Refusal

    def change(self) -> str:
        takes = ", ".join(self.parameters)
        return f"`{self.function}` takes `({takes if len(takes) < 120 else '...'})`"

    def effect(self, raises: str) -> str:
        return f"this call {self.refusal.clause()}, so it raises {raises}"


def drafts(view: View, use_site: UseSite, compiled: bool) -> Iterator[DraftFinding]:
    """What fails at a site. `compiled` says that the upstream has modules which its source does not show."""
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
            case (ModuleValue(module) as owner,) if view.module(module) and view.context.upstream.owns(module):
                if view.types.has(owner, site.term.name) is False:
                    yield from _missing(view, module, site.term.name, Use.ATTRIBUTE, compiled)
    elif isinstance(site, CallSite) and _is_exact(view, use_site, site.term.callee):
        yield from _call(view, use_site, site.term)


def _is_exact(view: View, use_site: UseSite, callee: t.Term) -> bool:
    """Whether the callee is known for sure. A method on an object is not, since a subclass may override it."""
    if isinstance(callee, t.Attribute):
        return all(isinstance(owner, ModuleValue | Super) for owner in view.types.of(use_site.scope, callee.base))
    return isinstance(callee, t.Global | t.Imported)


def _missing(view: View, module: str, name: str | None, use: Use, compiled: bool) -> Iterator[DraftFinding]:
    home = view.module(module)
    symbol = f"{module}.{name}" if name and view.has_module(module) else module
    if view.has_module(module):
        details, error = NotOnLane(module, name), "ImportError" if use is Use.IMPORT else "AttributeError"
    else:
        details, error = NotOnLane(module, None), "ModuleNotFoundError"
    draft = DraftFinding(details=details, symbol=symbol, kind=Kind.REMOVED, use=use, raises=error)
    may_be_module = home is None or (home.path.endswith("__init__.py") and not (name or "")[:1].isupper())
    if may_be_module and (compiled or "._version" in symbol):
        yield protected(draft, Protection.BUILT_MODULE)
    else:
        yield draft


def _call(view: View, use_site: UseSite, call: t.Call) -> Iterator[DraftFinding]:
    match callees(view, use_site.scope, call.callee):
        case [signature] if signature.module.upstream and len(view.types.of(use_site.scope, call.callee)) == 1:
            passage = follow(view, signature, arguments_of(view, use_site.scope, call))
            problems = [problem for problem in passage.problems if not problem.handled]
            if problems and not any(_may_be_another(view, each.func) for each in problems[0].route):
                refusing = problems[0].route[-1]
                yield DraftFinding(
                    symbol=signature.symbol,
                    kind=Kind.SIGNATURE,
                    use=Use.CALL,
                    details=RefusedOnLane(refusing.title, tuple(refusing.names), Refusal.of(problems)),
                    names=tuple(problem.name for problem in problems if problem.name),
                    raises="TypeError",
                )


def _may_be_another(view: View, func: Func | None) -> bool:
    """Whether something else may take the call: a decorator, a subclass, or the class that `__new__` picks."""
    if func is None:
        return False
    picks = func.name == "__init__" and func.receiver is not None and view.classes.method(func.receiver, "__new__")
    return bool(func.launched or has_adapter(func) or "abstractmethod" in func.function.decorator_names or picks)
