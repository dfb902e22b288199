"""Conditions whose value is fixed on a lane: gates, version comparisons, `hasattr` and guarded imports.

Every other condition is unknown, and both of its branches count.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from m2m.semantic.gates.facts import (
    Fact,
    UpstreamVersionFact,
    comparable,
    method_of_version,
    numbers_of,
    part_of_version,
)
from m2m.semantic.gates.versions import same_version
from m2m.semantic.inference import values as v
from m2m.semantic.inference.classes import is_receiver
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.signatures import of_function
from m2m.semantic.inference.values import Absent, Member
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Function, Guard, ReturnSite

if TYPE_CHECKING:
    from m2m.semantic.inference.view import View

_VERSION_NAME = re.compile(r"_*version(_info|_tuple)?_*", re.IGNORECASE)
_ABOUT_VERSIONS = re.compile("version", re.IGNORECASE)
INSPECTORS = frozenset({"signature", "getfullargspec", "getargspec", "co_varnames", "callable", "dir", "vars"})
_NEWER_THAN_ANY_RELEASE = (1_000_000,)
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Is": operator.is_,
    "IsNot": operator.is_not,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "In": lambda item, items: item in items,
    "NotIn": lambda item, items: item not in items,
}


class Conditions:
    def __init__(self, view: View) -> None:
        self.view = view
        self.memo = view.memo

    def truth(self, scope: Scope, term: t.Term) -> bool | None:
        fact = None if scope.module.upstream or term is t.OPAQUE else self._fact(scope, term)
        return bool(fact.value) if fact and fact.of_lane else None

    def allow(self, scope: Scope, guard: Guard | None) -> bool:
        """Whether code under these guards can run on this lane."""
        if guard is None or scope.module.upstream:
            return True
        return not any(link.condition and self.truth(scope, link.condition) is False for link in guard.chain())

    def choose(self, scope: Scope, term: t.When) -> tuple[t.Term, ...]:
        truth = self.truth(scope, term.condition)
        return (term.then, term.otherwise) if truth is None else (term.then if truth else term.otherwise,)

    @remembered(False)
    def inspects(self, scope: Scope, term: t.Term) -> bool:
        """Whether a condition that m2m cannot evaluate looks at a signature, or at the upstream's version."""
        return self.truth(scope, term) is None and any(self._is_inspection(scope, part) for part in t.parts(term))

    def _is_inspection(self, scope: Scope, part: t.Term) -> bool:
        if not isinstance(part, t.Global | t.Imported | t.Attribute | t.Defined):
            return False
        name = t.leaf(part)
        if name in INSPECTORS or (_VERSION_NAME.fullmatch(name) and self._is_upstream(scope, part)):
            return True
        found = self.view.types.binding(scope, part) if not isinstance(part, t.Attribute) else None
        term, home = (found.term, found.scope) if isinstance(found, Member) else (part, scope)
        if isinstance(term, t.Defined):
            text = term.definition.text if isinstance(term.definition, Function) else ""
            return text.count("\n") < 12 and ("signature(" in text or "getfullargspec(" in text)
        return term is not part and not home.module.upstream and self.inspects(home, term)

    def resolves(self, scope: Scope, term: t.Term) -> bool | None:
        """Whether an import or an attribute read of the upstream succeeds. None for anything else."""
        if isinstance(term, t.Attribute):
            return self._has(scope, term.base, term.name)
        if not isinstance(term, t.Imported) or not self.view.world.upstream.owns(term.module):
            return None
        if term.name in (None, "*"):
            return self.view.has_module(term.module)
        return self.view.types.has(v.ModuleValue(term.module), term.name or "")

    @remembered(None)
    def _fact(self, scope: Scope, term: t.Term) -> Fact | None:
        match term:
            case t.EVALUATES_ANNOTATIONS:
                future = scope.module.outline.names.get("annotations")
                return Fact(not (isinstance(future, t.Imported) and future.module == "__future__"), True)
            case t.Literal(value):
                return Fact(value, False)
            case t.TupleOf(items) | t.ListOf(items) if all(isinstance(item, t.Literal) for item in items):
                return Fact(tuple(item.value for item in items if isinstance(item, t.Literal)), False)
            case t.Operation(name, operands):
                return self._operation(name, [self._fact(scope, operand) for operand in operands])
            case t.Resolves(probes):
                answers = [self.resolves(scope, probe) for probe in probes]
                return Fact(False, True) if False in answers else None if None in answers else Fact(True, True)
            case t.When() if len(chosen := self.choose(scope, term)) == 1:
                fact = self._fact(scope, chosen[0])
                return fact and Fact(fact.value, True)
            case t.Typed(_, value):
                return self._fact(scope, value)
            case t.Call():
                return self._call(scope, term)
            case t.Index(base) | t.Sliced(base) | t.Item(base) | t.ListOf((base,)):
                return part_of_version(self._fact(scope, base), term)
            case t.Global() | t.Imported() | t.Attribute():
                return self._named(scope, term)
        return None

    def _operation(self, name: str, facts: list[Fact | None]) -> Fact | None:
        known = [fact for fact in facts if fact]
        if name in ("And", "Or"):
            decisive = name == "Or"
            if any(fact.of_lane and bool(fact.value) is decisive for fact in known):
                return Fact(decisive, True)
            return Fact(not decisive, True) if len(known) == len(facts) and all(f.of_lane for f in known) else None
        if len(known) < len(facts) or not known:
            return None
        if name == "Not":
            return Fact(not known[0].value, known[0].of_lane)
        try:
            left, right = comparable(known[0].value, known[-1].value)
            return Fact(_COMPARISONS[name](left, right), any(fact.of_lane for fact in known))
        except (KeyError, TypeError):
            return None

    def _call(self, scope: Scope, call: t.Call) -> Fact | None:
        name, world = t.leaf(call), self.view.world
        terms = (*call.args, *(value for _, value in call.keywords))
        if name in ("hasattr", "getattr") and len(terms) >= 2 and (attribute := t.text_of(terms[1])):
            return self._probe(scope, name, terms, attribute)
        facts = [self._fact(scope, term) for term in terms[:2]]
        text = facts[0].value if facts and facts[0] and isinstance(facts[0].value, str) else None
        if text is not None and any(gate.rpartition(".")[2] == name for gate in world.gates):
            return Fact(world.version is not None and same_version(world.version, text), True)
        if text is not None and world.upstream.owns(text.replace("-", "_").lower()):
            if name == "find_spec":
                return Fact(self.view.has_module(text) or None, True)
            return self._version(text.replace("-", "_").lower()) if name == "version" else None
        if isinstance(call.callee, t.Attribute) and name in ("split", "startswith", "strip", "lstrip", "partition"):
            return method_of_version(self._fact(scope, call.callee.base), name, text)
        if name in ("any", "all") and len(terms) == 1:
            return self._operation("Or" if name == "any" else "And", [self._fact(scope, x) for x in _items(terms[0])])
        if not call.keywords and all(isinstance(term, t.Literal | t.TupleOf) for term in terms):
            if (fact := self._helper(scope, call)) or not terms:
                return fact
        if re.search(r"parse|version|^(tuple|int|map|list|bool)$", name, re.IGNORECASE):
            last = facts[-1] if name == "map" else facts[0]
            return (
                last
                if last and (text is not None or name == "bool" or isinstance(last.value, UpstreamVersionFact | int))
                else None
            )
        return None

    def _probe(self, scope: Scope, function: str, terms: tuple[t.Term, ...], attribute: str) -> Fact | None:
        present = self._has(scope, terms[0], attribute)
        if function == "hasattr" or present is None:
            return None if present is None else Fact(present, True)
        if not present:
            default = self._fact(scope, terms[-1])
            return default and Fact(default.value, True)
        read = t.Attribute(terms[0], attribute)
        if all(isinstance(value, v.Func | v.Class) for value in self.view.types.of(scope, read)):
            return Fact(True, True)
        fact = self._named(scope, read)
        return fact and Fact(fact.value, True)

    def _has(self, scope: Scope, owner: t.Term, name: str) -> bool | None:
        answers = {self._has_on(scope, owner, value, name) for value in self.view.types.of(scope, owner)}
        return answers.pop() if len(answers) == 1 else None

    def _has_on(self, scope: Scope, owner: t.Term, value: v.Value, name: str) -> bool | None:
        if isinstance(value, v.ModuleValue):
            return self.view.types.has(value, name) if self.view.world.upstream.owns(value.name) else None
        found = self.view.types.lookup(value, name)
        if isinstance(found, Member) and isinstance(found.term, t.Defined):
            return True if found.module.upstream else None
        present = self.view.types.has(value, name)
        if isinstance(value, v.Class | v.Super) and value is not v.UNKNOWN and not is_receiver(owner):
            return None if present else present
        # An instance may be of a subclass, or set the field only at times. Only a change tells something.
        baseline = self.view.baseline
        before = {baseline.types.has(old, name) for old in baseline.types.of(scope, owner)} if baseline else {None}
        return present if present is not None and before == {not present} else None

    def _helper(self, scope: Scope, call: t.Call) -> Fact | None:
        """A downstream function, called with literals, that only returns a fact."""
        if not isinstance(call.callee, t.Global | t.Imported | t.Defined | t.Attribute) or self._is_upstream(
            scope, call.callee
        ):
            return None
        if isinstance(call.callee, t.Attribute) and not isinstance(call.callee.base, t.Global | t.Imported):
            return None
        match self.view.types.of(scope, call.callee):
            case (v.Func() as func,):
                return self._returned(func, call.args)
        return None

    def _returned(self, func: v.Func, args: tuple[t.Term, ...]) -> Fact | None:
        text = func.function.text
        if func.module.upstream or text.count("return") > 3 or (args and not _ABOUT_VERSIONS.search(text)):
            return None
        every = [site for site in func.sites if isinstance(site, ReturnSite)]
        exits = [site for site in every if self.allow(func.inner, site.guard)]
        if len(exits) != 1:
            return None
        term = exits[0].term
        if args:
            given = dict(zip(of_function(func, func.receiver is not None).names, args, strict=False))
            found = (part for part in t.parts(term) if isinstance(part, t.Argument) and part.name in given)
            term = t.substituted(term, {part: given[part.name] for part in found})
        fact = self._fact(func.inner, term)
        return fact and Fact(fact.value, fact.of_lane or (len(every) > 1 and not args))

    def _named(self, scope: Scope, term: t.Global | t.Imported | t.Attribute) -> Fact | None:
        name = t.leaf(term)
        if isinstance(term, t.Attribute):
            if name in ("release", "base_version", "public", "major", "minor", "micro"):
                return part_of_version(self._fact(scope, term.base), term)
            if is_receiver(term.base):
                return self._own_field(scope, term)
            if not isinstance(term.base, t.Global | t.Imported | t.Attribute):
                return None
        found = self.view.types.binding(scope, term)
        if _VERSION_NAME.fullmatch(name) and isinstance(found, Member) and found.module.upstream:
            return self._version(found.module.name, found)
        if name == "__version__" and found is not Absent.MISSING and self._is_upstream(scope, term):
            return self._version("")
        if isinstance(found, Member) and not found.module.upstream and not isinstance(found.term, t.Defined):
            return self._fact(found.scope, found.term)
        values = self.view.types.of(scope, term)
        return Fact(True, False) if all(isinstance(x, v.Func | v.Class | v.ModuleValue) for x in values) else None

    def _own_field(self, scope: Scope, term: t.Attribute) -> Fact | None:
        """`self.flag`, where the downstream sets it in one place only."""
        match self.view.types.of(scope, term.base):
            case (v.Instance(cls) | (v.Class() as cls),):
                members = self.view.classes.members(cls, term.name)
                first = next(members, None)
                if first is None or first.module.upstream:
                    return None
                getter = first.definition
                if isinstance(getter, Function) and getter.is_property:
                    fact = self._returned(v.Func(first.scope, getter), ())
                else:
                    fact = self._fact(first.scope, first.term)
                return fact if fact and fact.of_lane and next(members, None) is None else None
        return None

    def _is_upstream(self, scope: Scope, term: t.Term) -> bool:
        while isinstance(term, t.Attribute):
            term = term.base
        term = scope.module.outline.names.get(term.name, term) if isinstance(term, t.Global) else term
        return isinstance(term, t.Imported) and self.view.world.upstream.owns(term.module)

    def _version(self, package: str, member: Member | None = None) -> Fact:
        """The release's version, else the one in the upstream's source, else one above every release."""
        if self.view.world.version is not None:
            return Fact(UpstreamVersionFact(numbers_of(self.view.world.version)), True)
        found = member or self.view.names.lookup(package or self.view.world.upstream.packages[0], "__version__")
        origin = self.view.names.origin(found) if isinstance(found, Member) else None
        written = (
            self._fact(origin.scope, origin.term) if origin and isinstance(origin.term, t.Literal | t.TupleOf) else None
        )
        return Fact(UpstreamVersionFact(numbers_of(written.value if written else "") or _NEWER_THAN_ANY_RELEASE), True)


def _items(term: t.Term) -> list[t.Term]:
    """Those of a literal, or of a comprehension over one."""
    items = term.items if isinstance(term, t.ListOf | t.TupleOf) else (t.OPAQUE,)
    for loop in (part for item in items for part in t.parts(item) if isinstance(part, t.Item)):
        if isinstance(loop.base, t.ListOf | t.TupleOf):
            return [t.substituted(items[0], {loop: value}) for value in loop.base.items]
    return list(items)
