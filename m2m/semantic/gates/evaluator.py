"""The gate evaluator: the value that Python would give an expression on one lane."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from m2m.semantic.gates import operations, probes
from m2m.semantic.gates.facts import AfterTag, Fact, TruthOnly, computed, truth_of
from m2m.semantic.gates.lane_version import VERSION_FUNCTION, VERSION_NAME
from m2m.semantic.gates.versions import same_version
from m2m.semantic.inference import values as v
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.signatures import of_function
from m2m.semantic.inference.values import Member
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Function, ReturnSite, is_receiver

if TYPE_CHECKING:
    from m2m.semantic.inference.view import View

Name = t.Global | t.Imported | t.Attribute

# Helper functions and comprehensions are followed this far into one another.
_DEEPEST = 4
_MOST_RETURNS = 3


class Evaluator:
    """Gives None for an expression whose value does not follow from the source."""

    def __init__(self, view: View, given: dict[str | t.Term, Fact | None] | None = None, depth: int = 0) -> None:
        """`given` holds the arguments of a helper function by name, and the item of a comprehension by its term."""
        self.view, self.memo = view, view.memo
        self._given, self._depth = given or {}, depth
        self._answers: dict[t.Term, Fact | None] = {}

    def fact(self, scope: Scope, term: t.Term) -> Fact | None:
        if not self._given:
            return self._remembered_fact(scope, term)
        if term not in self._answers:
            self._answers[term] = self._evaluate(scope, term)
        return self._answers[term]

    def truth(self, scope: Scope, term: t.Term) -> bool | None:
        """Whether a condition holds. None unless the lane decides it."""
        fact = self.fact(scope, term)
        return truth_of(fact) if fact and fact.of_lane else None

    def upstream_name(self, scope: Scope, term: t.Term) -> str | None:
        """The dotted name in the upstream that `a` or `a.b.c` stands for. The upstream's source is not needed."""
        path: list[str] = []
        seen = set()
        while term not in seen:
            seen.add(term)
            if isinstance(term, t.Attribute):
                path.insert(0, term.name)
                term = term.base
            elif isinstance(term, t.Imported) and self.view.context.upstream.owns(name := _dotted(term, path)):
                return name
            elif isinstance(term, t.Global | t.Imported):
                if isinstance(found := self.view.types.binding(scope, term), Member):
                    if found.module.upstream:
                        return ".".join([found.module.name, found.name, *path])
                    scope, term = found.scope, found.term
            elif path and isinstance(term, t.When):
                # After `except ImportError: lib = None`, only the module has attributes.
                options = [option for option in t.alternatives(term) if not t.is_literal(option, None)]
                term = options[0] if len(options) == 1 else term
        return None

    def external_names(self, scope: Scope, term: t.Term) -> list[str]:
        """The dotted names that a callee may have in other libraries or the builtins. Empty if it may be neither."""
        values = self.view.types.of(scope, term) if isinstance(term, Name | t.When) else ()
        names = [value.name for value in values if isinstance(value, v.External)]
        return names if len(names) == len(values) else []

    @remembered(None)
    def _remembered_fact(self, scope: Scope, term: t.Term) -> Fact | None:
        return self._evaluate(scope, term)

    def _evaluate(self, scope: Scope, term: t.Term) -> Fact | None:
        match term:
            case t.EVALUATES_ANNOTATIONS:
                future = scope.module.outline.names.get("annotations")
                return Fact(not (isinstance(future, t.Imported) and future.module == "__future__"), True)
            case t.Literal(value):
                return Fact(value, False)
            case t.Argument(name):
                return self._given.get(name)
            case t.Item():
                return self._given.get(term)
            case t.ListOf((element,), loop) if loop:
                return self._comprehension(scope, element, loop)
            case t.ListOf(items):
                return self._apply(lambda *values: list(values), scope, items)
            case t.TupleOf(items):
                return self._apply(lambda *values: values, scope, items)
            case t.Index(base, key):
                return self._apply(operator.getitem, scope, (base, key))
            case t.Sliced(base, bounds):
                return computed(operator.getitem, self.fact(scope, base), self._apply(slice, scope, bounds))
            case t.Operation(name, operands):
                return self._operation(name, [self.fact(scope, operand) for operand in operands])
            case t.Resolves(terms) if not scope.module.upstream:
                answers = [probes.resolves(self.view, scope, probe) for probe in terms]
                return Fact(False, True) if False in answers else None if None in answers else Fact(True, True)
            case t.When(condition, then, otherwise) if (holds := self.truth(scope, condition)) is not None:
                return _of_lane(self.fact(scope, then if holds else otherwise))
            case t.Typed(_, value):
                return self.fact(scope, value)
            case t.Call():
                return self._call(scope, term)
            case t.Global() | t.Imported() | t.Attribute():
                return self._named(scope, term)
        return None

    def _apply(self, function: Callable[..., Any], scope: Scope, terms: Sequence[t.Term]) -> Fact | None:
        facts = []
        for term in terms:
            if (fact := self.fact(scope, term)) is None:
                return None
            facts.append(fact)
        return computed(function, *facts)

    def _operation(self, name: str, facts: list[Fact | None]) -> Fact | None:
        if name in ("And", "Or"):
            return _boolean(facts, stops_at=name == "Or")
        first, last = facts[0] if facts else None, facts[-1] if facts else None
        if name == "Not":
            return None if first is None or (truth := truth_of(first)) is None else Fact(not truth, first.of_lane)
        if name in ("Is", "IsNot") and first and last and first.value == TruthOnly(True) and last.value is None:
            return Fact(name == "IsNot", first.of_lane)
        return computed(operations.OPERATORS[name], *facts) if name in operations.OPERATORS else None

    def _comprehension(self, scope: Scope, element: t.Term, loop: tuple[t.Term, ...]) -> Fact | None:
        item, *tests = loop
        source = self.fact(scope, item.base) if isinstance(item, t.Item) and self._depth < _DEEPEST else None

        def elements(values: Any) -> Fact:
            facts: list[Fact | None] = []
            for value in values:
                inner = Evaluator(self.view, self._given | {item: Fact(value, False)}, self._depth + 1)
                passed = [truth_of(inner.fact(scope, test)) for test in tests]
                if False not in passed:
                    facts.append(None if None in passed else inner.fact(scope, element))
            if (result := computed(lambda *each: list(each), *facts)) is None:
                raise ValueError("an element is unknown")
            return result

        if source and isinstance(source.value, AfterTag):
            return computed(lambda values: elements(values).value, source)
        made = computed(elements, source)
        return made and Fact(made.value.value, made.of_lane or made.value.of_lane)

    def _call(self, scope: Scope, call: t.Call) -> Fact | None:
        name, terms = t.leaf(call), (*call.args, *(value for _, value in call.keywords))
        if name in ("hasattr", "getattr") and len(terms) >= 2 and (attribute := t.text_of(terms[1])):
            return self._probe(scope, name, terms, attribute)
        if terms and self._is_gate_function(scope, call.callee):
            # The settings vouch for it: it is true on the release that it names, and never on main.
            if (release := self.view.context.version) is None:
                return Fact(False, True)
            text = self._text(scope, terms[0])
            return None if text is None else Fact(same_version(release, text), True)
        if name == VERSION_FUNCTION and not terms and not scope.module.upstream:
            package = (self.upstream_name(scope, call.callee) or "").removesuffix(f".{name}")
            if package in self.view.context.upstream.packages:
                return self.view.version.attribute(package, "__version__")
        if name == "find_spec" and terms and (text := self._text(scope, terms[0])):
            is_known = self.view.files and self.view.context.upstream.owns(text)
            return Fact(TruthOnly(True) if self.view.has_module(text) else None, True) if is_known else None
        if isinstance(call.callee, t.Attribute) and name in operations.STRING_METHODS and not call.keywords:
            if result := self._apply(getattr(str, name), scope, (call.callee.base, *call.args)):
                return result
        if externals := self.external_names(scope, call.callee) if call.args and not call.keywords else []:
            return self._library_call(scope, externals, call.args)
        return self._helper(scope, call)

    def _text(self, scope: Scope, term: t.Term) -> str | None:
        fact = self.fact(scope, term)
        return fact.value if fact and isinstance(fact.value, str) else None

    def _is_gate_function(self, scope: Scope, callee: t.Term) -> bool:
        imported = scope.module.outline.names.get(callee.name, callee) if isinstance(callee, t.Global) else callee
        return any(gate.rpartition(".")[2] in (t.leaf(callee), t.leaf(imported)) for gate in self.view.context.gates)

    def _library_call(self, scope: Scope, names: list[str], args: tuple[t.Term, ...]) -> Fact | None:
        if reader := _only([operations.metadata_reader(name) for name in names]):
            distribution = self._text(scope, args[0]) or ""
            return computed(reader, self.view.version.installed(distribution, self.view.context.upstream.packages))
        match names, args:
            case ["builtins.bool"], [argument]:
                return self._operation("Not", [self._operation("Not", [self.fact(scope, argument)])])
            case ["builtins.any" | "builtins.all" as name], [t.TupleOf(items) | t.ListOf(items, ())] if items:
                either = _boolean([self.fact(scope, item) for item in items], stops_at=name == "builtins.any")
                return self._operation("Not", [self._operation("Not", [either])])
            case ["builtins.any" | "builtins.all" as name], [_]:
                return self._apply(any if name == "builtins.any" else all, scope, args)
            case ["builtins.map"], [callee, items] if each := self._known_function(scope, callee):
                return self._apply(lambda values: list(map(each, values)), scope, [items])
        function = _only([operations.known_function(name) for name in names])
        return self._apply(function, scope, args) if function else None

    def _known_function(self, scope: Scope, term: t.Term) -> Callable[..., Any] | None:
        return _only([operations.known_function(name) for name in self.external_names(scope, term)])

    def _probe(self, scope: Scope, function: str, terms: tuple[t.Term, ...], attribute: str) -> Fact | None:
        """`hasattr`, or `getattr` with a default."""
        read = t.Attribute(terms[0], attribute)
        if function == "getattr" and (version := self._version_attribute(scope, read)):
            return version
        present = probes.has_attribute(self.view, scope, terms[0], attribute)
        if function == "hasattr" or present is None:
            return None if present is None else Fact(present, True)
        if not present:
            return _of_lane(self.fact(scope, terms[-1]))
        return _of_lane(self._object(scope, read) or self._named(scope, read))

    def _helper(self, scope: Scope, call: t.Call) -> Fact | None:
        """The result of a downstream function whose arguments are all known."""
        callee = call.callee
        if not isinstance(callee, Name | t.Defined) or self._depth >= _DEEPEST or self.upstream_name(scope, callee):
            return None
        if isinstance(callee, t.Attribute) and not isinstance(callee.base, t.Global | t.Imported):
            return None
        positional = [self.fact(scope, term) for term in call.args]
        named = {name: self.fact(scope, term) for name, term in call.keywords if name}
        if None in (*positional, *named.values()) or len(named) < len(call.keywords):
            return None
        match self.view.types.of(scope, callee):
            case (v.Func() as func,) if not func.module.upstream:
                given: dict[str | t.Term, Fact | None] = dict(named.items())
                given.update(zip(of_function(func, func.receiver is not None).names, positional, strict=False))
                inner = Evaluator(self.view, given, self._depth + 1) if given else self.view.conditions.evaluator
                return inner._returned(func)
        return None

    def _returned(self, func: v.Func) -> Fact | None:
        """The value of the only `return` that this lane can reach."""
        every = [site for site in func.sites if isinstance(site, ReturnSite)]
        if len(every) > _MOST_RETURNS or func.function.is_async or any(site.yields for site in every):
            return None
        exits = [site for site in every if self._is_reached(func.inner, site)]
        fact = self.fact(func.inner, exits[0].term) if len(exits) == 1 else None
        return _of_lane(fact) if len(every) > 1 else fact

    def _is_reached(self, scope: Scope, site: ReturnSite) -> bool:
        links = site.guard.chain() if site.guard else ()
        return not any(link.condition and self.truth(scope, link.condition) is False for link in links)

    def _named(self, scope: Scope, term: Name) -> Fact | None:
        if version := self._version_attribute(scope, term):
            return version
        if isinstance(term, t.Attribute):
            if term.name in operations.ATTRIBUTES:
                if part := self._apply(operator.attrgetter(term.name), scope, [term.base]):
                    return part
            if is_receiver(term.base):
                return self._own_field(scope, term)
            if not isinstance(term.base, Name):
                return None
        found = self.view.types.binding(scope, term)
        if isinstance(found, Member) and found.name and not isinstance(found.term, t.Defined):
            # The upstream's other constants are settings, which may change at run time. Its version is made of them.
            if scope.module.upstream or not found.module.upstream:
                return self.view.conditions.evaluator.fact(found.scope, found.term)
        return self._object(scope, term)

    def _object(self, scope: Scope, term: t.Term) -> Fact | None:
        """A function, a class or a module is true, and is not None."""
        values = self.view.types.of(scope, term)
        is_object = values and all(isinstance(value, v.Func | v.Class | v.ModuleValue) for value in values)
        return Fact(TruthOnly(True), False) if is_object else None

    def _version_attribute(self, scope: Scope, term: Name) -> Fact | None:
        if scope.module.upstream or not VERSION_NAME.fullmatch(t.leaf(term)):
            return None
        module, _, name = (self.upstream_name(scope, term) or "").rpartition(".")
        return self.view.version.attribute(module, name) if module and VERSION_NAME.fullmatch(name) else None

    def _own_field(self, scope: Scope, term: t.Attribute) -> Fact | None:
        """`self.flag`, where the downstream sets it in one place only."""
        plain = self.view.conditions.evaluator
        match self.view.types.of(scope, term.base):
            case (v.Instance(cls) | (v.Class() as cls),):
                members = self.view.classes.members(cls, term.name)
                first = next(members, None)
                if first is None or first.module.upstream:
                    return None
                getter = first.definition
                if isinstance(getter, Function) and getter.is_property:
                    fact = plain._returned(v.Func(first.scope, getter))
                else:
                    fact = plain.fact(first.scope, first.term)
                return fact if fact and fact.of_lane and next(members, None) is None else None
        return None


def _dotted(imported: t.Imported, path: list[str]) -> str:
    """The whole name, since the import alone may be of a namespace that the upstream shares with others."""
    return ".".join(filter(None, [imported.module, imported.name, *path]))


def _boolean(facts: list[Fact | None], stops_at: bool) -> Fact | None:
    """`and`, which stops at a false operand, or `or`, which stops at a true one."""
    truths = [truth_of(fact) if fact and fact.of_lane else None for fact in facts]
    if stops_at in truths:
        position = truths.index(stops_at)
        return Fact(TruthOnly(stops_at), True) if None in truths[:position] else facts[position]
    return None if None in truths else facts[-1]


def _of_lane(fact: Fact | None) -> Fact | None:
    return fact and Fact(fact.value, True)


def _only(functions: list[Callable[..., Any] | None]) -> Callable[..., Any] | None:
    """The function that all the ways to import a name agree on."""
    return functions[0] if len(set(functions)) == 1 else None
