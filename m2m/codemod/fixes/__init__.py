"""A file for each kind of mechanical fix. Every file here is loaded.

A fix is a function from a `Task` to a `Fix`, marked with `@fixes` and the rules whose findings it handles. It returns
None for a finding that it does not apply to. It raises `UnsafeEdit`, with the reason, for one that a person must fix.
"""

from functools import cache

from m2m.codemod.fixing.model import Fix
from m2m.codemod.fixing.task import Fixer, Task
from m2m.util.discovery import declared_in


def propose(task: Task) -> Fix | None:
    """The first fix that is offered for a finding, among those registered for its rule."""
    return next(filter(None, (fixer.propose(task) for fixer in _fixers(task.finding.rule))), None)


@cache
def _fixers(rule: str) -> list[Fixer]:
    registered = (fixer for fixer in declared_in(__name__, Fixer) if rule in fixer.rules)
    return sorted(registered, key=lambda fixer: -fixer.priority)
