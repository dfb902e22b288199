"""The upstream's subclasses of a class, for a value that its annotation gives only by the base."""

import re

from m2m.analysis.case import Case
from m2m.analysis.draft import DraftFinding, Protection, protected
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import follow
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.signatures import constructor
from m2m.semantic.inference.values import Class, Subclasses
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t

MAX_SUBCLASSES = 40


@remembered(())
def upstream_subclasses(view: View, cls: Class) -> tuple[Class, ...]:
    """The upstream classes that derive from a class, the nearest first."""
    found = [cls]
    for base in found:
        pattern = rf"^\s*class \w+\([^)]*\b{re.escape(base.name)}\b"
        for module in view.search_upstream(base.name, pattern)[:MAX_SUBCLASSES]:
            others = (Class(module.scope, each) for each in module.outline.classes if each.bases)
            found += [other for other in others if other not in found and base in view.classes.mro(other).classes]
        if len(found) > MAX_SUBCLASSES:
            break
    return tuple(found[1 : MAX_SUBCLASSES + 1])


def allow_for_subclasses(case: Case, call: t.Call, draft: DraftFinding) -> DraftFinding | None:
    """A draft on the arguments of a call, as far as it holds where the callee is a `type[Base]`.

    It is dropped if a subclass that the code names takes the call, and is a review if another one does.
    """
    view = case.new
    values = view.types.of(case.scope, call.callee)
    bases = [value.cls for value in values if isinstance(value, Subclasses)]
    if not bases:
        return draft
    arguments = arguments_of(view, case.scope, call)

    def takes_it(cls: Class) -> bool:
        signature = constructor(view, cls, None)
        return signature is not None and not follow(view, signature, arguments).problems

    if all(map(takes_it, bases)):
        return draft
    named = (value for value in values if isinstance(value, Class) and value not in bases)
    if any(takes_it(cls) for cls in named if not set(bases).isdisjoint(view.classes.mro(cls).classes)):
        return None
    other = next((cls for base in bases for cls in upstream_subclasses(view, base) if takes_it(cls)), None)
    return protected(draft, Protection.SUBCLASS, other.name) if other else draft
