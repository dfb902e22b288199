"""Which branches of the downstream a lane takes.

A gate call, a comparison of versions, `hasattr` and a guarded import have a fixed value on a lane. Every other
condition is unknown, and both of its branches count.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from m2m.semantic.gates import operations, probes
from m2m.semantic.gates.evaluator import Evaluator
from m2m.semantic.gates.lane_version import VERSION_FUNCTION, VERSION_NAME
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Member
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, Function, Guard, ReturnSite

if TYPE_CHECKING:
    from m2m.semantic.inference.view import View

INSPECTORS = frozenset({"signature", "getfullargspec", "getargspec", "co_varnames", "callable", "dir", "vars"})
"""The names with which code looks at what the upstream offers before it uses it."""
# A function that makes more calls than this does more than test the upstream.
_MOST_CALLS_IN_A_TEST = 8


class Conditions:
    def __init__(self, view: View) -> None:
        self.view = view
        self.memo = view.memo
        self.evaluator = Evaluator(view)

    def truth(self, scope: Scope, term: t.Term) -> bool | None:
        """Whether a downstream condition holds on this lane. None if the lane does not decide it."""
        return None if scope.module.upstream or term is t.OPAQUE else self.evaluator.truth(scope, term)

    def allow(self, scope: Scope, guard: Guard | None) -> bool:
        """Whether code under these guards can run on this lane."""
        if guard is None or scope.module.upstream:
            return True
        return not any(link.condition and self.truth(scope, link.condition) is False for link in guard.chain())

    def choose(self, scope: Scope, term: t.When) -> tuple[t.Term, ...]:
        """The sides of a conditional value that this lane may take."""
        if scope.module.upstream and scope.function is None:
            return _without_placeholder(self.view, scope, (term.then, term.otherwise))
        truth = self.truth(scope, term.condition)
        return (term.then, term.otherwise) if truth is None else (term.then if truth else term.otherwise,)

    def resolves(self, scope: Scope, term: t.Term) -> bool | None:
        """Whether an import or an attribute read of the upstream succeeds. None for anything else."""
        return probes.resolves(self.view, scope, term)

    @remembered(False)
    def inspects(self, scope: Scope, term: t.Term) -> bool:
        """Whether a condition that m2m cannot evaluate looks at a signature, or at the upstream's version."""
        return self.truth(scope, term) is None and self._has_inspection(scope, term)

    @remembered(False)
    def _has_inspection(self, scope: Scope, term: t.Term) -> bool:
        return any(self._is_inspection(scope, part) for part in t.parts(term))

    def _is_inspection(self, scope: Scope, part: t.Term) -> bool:
        if isinstance(part, t.Call):
            return self._reads_metadata(scope, part)
        if not isinstance(part, t.Global | t.Imported | t.Attribute | t.Defined):
            return False
        name = t.leaf(part)
        is_version = name == VERSION_FUNCTION or VERSION_NAME.fullmatch(name)
        if name in INSPECTORS or (is_version and self.evaluator.upstream_name(scope, part)):
            return True
        found = self.view.types.binding(scope, part)
        term, home = (found.term, found.scope) if isinstance(found, Member) else (part, scope)
        if home.module.upstream:
            return False
        if isinstance(term, t.Defined):
            return isinstance(term.definition, Function) and self._function_inspects(home, term.definition)
        return term is not part and self._has_inspection(home, term) and not self._is_settled(home, term)

    def _is_settled(self, scope: Scope, term: t.Term) -> bool:
        """Whether a name holds a gate's outcome, which leaves no doubt."""
        fact = self.evaluator.fact(scope, term)
        return fact is not None and isinstance(fact.value, bool)

    def _reads_metadata(self, scope: Scope, call: t.Call) -> bool:
        name = t.text_of(call.args[0]) if call.args else None
        if name is None or not any(map(operations.metadata_reader, self.evaluator.external_names(scope, call.callee))):
            return False
        return self.view.version.is_upstream(name, self.view.context.upstream.packages)

    def _function_inspects(self, scope: Scope, function: Function) -> bool:
        if any(gate.rpartition(".")[2] == function.name for gate in self.view.context.gates):
            return False
        sites = scope.sites(function)
        calls = [site.term for site in sites if isinstance(site, CallSite)]
        results = [site.term for site in sites if isinstance(site, ReturnSite)]
        return len(calls) <= _MOST_CALLS_IN_A_TEST and (
            any(t.leaf(call) in ("signature", "getfullargspec") for call in calls)
            or any(self.inspects(scope.enter(function), result) for result in results)
        )


def _without_placeholder(view: View, scope: Scope, sides: tuple[t.Term, ...]) -> tuple[t.Term, ...]:
    """Of an upstream name that is either imported from another library or a placeholder for it, only the import.

    Code that uses the name needs the real library, so what the placeholder lacks breaks nothing.
    """

    def is_foreign(term: t.Term) -> bool:
        return isinstance(term, t.Imported) and not view.context.upstream.owns(scope.module.absolute(term.module))

    return tuple(side for side in sides if any(map(is_foreign, t.alternatives(side)))) or sides
