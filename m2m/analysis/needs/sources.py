"""The needs of the upstream for each way in which it gets a value: as an argument, an attribute or a result."""

from collections.abc import Iterable

from m2m.analysis.needs.collector import MAX_HOPS, Collector, Needs, Trail
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.inference.values import Class, Func
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Module
from m2m.semantic.syntax import terms as t

_KEPT = Trail(MAX_HOPS - 1)


@remembered({})
def of_argument(view: View, signature: Signature, parameter: str) -> Needs:
    """What a function needs from the argument of a parameter."""
    collector = Collector(view, signature.func.receiver if signature.func else None)
    for func in _implementations(view, signature.func) if signature.func else ():
        collector.parameter(func, parameter, Trail())
    return collector.found


@remembered({})
def of_attribute(view: View, owner: Class | Module, name: str) -> Needs:
    """What a class's inherited methods need from one of its attributes, or the upstream from a module's variable."""
    collector = Collector(view)
    if isinstance(owner, Class):
        collector.attribute(owner, name, (), _KEPT)
    else:
        collector.variable(owner, name, (), _KEPT)
    return collector.found


def of_results(view: View, calls: Iterable[tuple[Func, t.Call]], shared: bool = False) -> Needs:
    """What the functions that make these calls need from their results."""
    collector = Collector(view)
    for func, call in calls:
        collector.result(func, call, Trail(_KEPT.hops, shared=shared))
    return collector.found


def _implementations(view: View, func: Func) -> list[Func]:
    """The function itself or, for an abstract method, its overrides in the same module."""
    owner = func.owner
    if owner is None or "abstractmethod" not in func.function.decorator_names:
        return [func]
    classes = (Class(func.module.scope, definition) for definition in func.module.outline.classes)
    subclasses = (
        cls for cls in classes if func.name in cls.definition.members and view.classes.derives(cls, owner.symbol)
    )
    return [method for cls in subclasses if (method := view.classes.method(cls, func.name))]
