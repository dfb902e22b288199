"""Whether the upstream has a name on a lane: the answer to `hasattr`, or to an import in a `try` block."""

from __future__ import annotations

from typing import TYPE_CHECKING

from m2m.semantic.inference import values as v
from m2m.semantic.inference.values import Member
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import is_receiver

if TYPE_CHECKING:
    from m2m.semantic.inference.view import View


def resolves(view: View, scope: Scope, term: t.Term) -> bool | None:
    """Whether an import or an attribute read of the upstream succeeds. None for anything else."""
    if isinstance(term, t.Attribute):
        return has_attribute(view, scope, term.base, term.name)
    if not isinstance(term, t.Imported) or not view.context.upstream.owns(term.module) or not view.files:
        return None
    if term.name in (None, "*"):
        return view.has_module(term.module)
    return view.types.has(v.ModuleValue(term.module), term.name or "")


def has_attribute(view: View, scope: Scope, owner: t.Term, name: str) -> bool | None:
    """What `hasattr(owner, name)` gives. None unless the upstream's source decides it."""
    answers = {_has(view, scope, owner, value, name) for value in view.types.of(scope, owner)} if view.files else set()
    return answers.pop() if len(answers) == 1 else None


def exists(view: View, symbol: str) -> bool | None:
    """Whether the upstream has a dotted name, such as `lib.core.Model.step`."""
    module, *names = symbol.split(".")
    while names and view.has_module(f"{module}.{names[0]}"):
        module = f"{module}.{names.pop(0)}"
    owners: v.Values = (v.ModuleValue(module),)
    reader = view.module(module)
    for name in names:
        present = view.types.has(owners[0], name) if len(owners) == 1 else None
        if not present:
            return present
        owners = view.types.attribute(owners[0], name, reader) if reader else ()
    return True


def _has(view: View, scope: Scope, owner: t.Term, value: v.Value, name: str) -> bool | None:
    if isinstance(value, v.ModuleValue):
        return view.types.has(value, name) if view.context.upstream.owns(value.name) else None
    found = view.types.lookup(value, name)
    if isinstance(found, Member) and isinstance(found.term, t.Defined):
        return True if found.module.upstream else None
    present = view.types.has(value, name)
    if isinstance(value, v.Class | v.Super) and value is not v.UNKNOWN and not is_receiver(owner):
        return None if present else present
    # An instance may be of a subclass, or set the field only at times. Only a change tells something.
    baseline = view.baseline
    before = {baseline.types.has(old, name) for old in baseline.types.of(scope, owner)} if baseline else {None}
    return present if present is not None and before == {not present} else None
