"""Following statements and control flow, to know what each variable holds and what guards each site."""

import ast
from collections.abc import Callable
from typing import Any

from m2m.semantic.syntax import operators
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, Guard, ImportSite, ReadSite, ReturnSite
from m2m.semantic.syntax.expressions import NONE, ExpressionReader, Variables, last_line
from m2m.semantic.syntax.terms import OPAQUE, UNBOUND, Term

_NEVER_RETURN = frozenset({("pytest", "skip"), ("self", "skipTest"), ("sys", "exit")})


class StatementReader(ExpressionReader):
    """Reads a block. The method for each statement returns whether control leaves the block there."""

    def __init__(self) -> None:
        super().__init__()
        self._typing_only = self._in_function = False

    def read_block(self, body: list[ast.stmt]) -> bool:
        left = False
        for node in body:
            left = bool(_READERS.get(type(node), StatementReader._other_statement)(self, node)) or left
        return left

    def read_function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        """Definitions are left to a subclass."""

    def read_class(self, node: ast.ClassDef) -> None:
        """Definitions are left to a subclass."""

    def _other_statement(self, node: ast.stmt) -> bool:
        self._other(node)
        return isinstance(node, ast.Raise | ast.Continue | ast.Break)

    def _expression(self, node: ast.Expr) -> bool:
        if type(node.value) is ast.Constant:
            return False
        term = self.read(node.value)
        call = term.base if isinstance(term, t.Awaited) else term
        if not (self.sites and isinstance(site := self.sites[-1], CallSite) and site.term is call):
            return False
        site.discarded = True
        callee = site.term.callee
        return isinstance(callee, t.Attribute) and (t.leaf(callee.base), callee.name) in _NEVER_RETURN

    def _assign(self, node: ast.Assign) -> None:
        value = self.read(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _annotated(self, node: ast.AnnAssign) -> None:
        value = self.read(node.value) if node.value else UNBOUND
        self.assign(node.target, t.Typed(self.read_annotation(node.annotation, not self._in_function) or OPAQUE, value))

    def _augmented(self, node: ast.AugAssign) -> None:
        before, value = self.read(node.target), self.read(node.value)
        self.operate(node.target, before, f"__i{operators.BINARY[type(node.op)]}__", value)
        if isinstance(node.op, ast.BitOr):
            self.rebind(node.target, t.DictOf(((None, before), (None, value))))
        elif isinstance(node.op, ast.Add) and isinstance(value, t.ListOf | t.TupleOf):
            self.rebind(node.target, t.Operation("Add", (before, value)))
        else:
            self.rebind(node.target, OPAQUE)

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                base = self.operate(target, self.read(target.value), "__delitem__")
                self.rebind(target.value, t.Without(base, self.read(target.slice)))
            elif isinstance(target, ast.Name):
                self.variables.pop(target.id, None)

    def _return(self, node: ast.Return) -> bool:
        value = self.read(node.value) if node.value else NONE
        self.sites.append(ReturnSite(node.lineno, last_line(node), self.guard, value))
        return True

    def _assert(self, node: ast.Assert) -> None:
        condition = self.read(node.test)
        tested = condition
        if isinstance(tested, t.Operation) and tested.operator == "Not":
            tested = tested.operands[0]
        may_be_gate = isinstance(tested, t.Global) or (isinstance(tested, t.Call) and any(map(t.text_of, tested.args)))
        (self.assume if may_be_gate else self.narrow)(node.test, condition, True)

    def _add_import(self, alias: ast.alias, term: t.Imported) -> None:
        line, start, end = alias.lineno, alias.col_offset, alias.end_col_offset
        self.sites.append(ImportSite(line, line, self.guard, term, column=start, end_column=end))

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            term = t.Imported(alias.name, None, self._typing_only)
            self._add_import(alias, term)
            top = alias.name.partition(".")[0]
            bound = term if alias.asname else t.Imported(top, None, self._typing_only)
            self.bind(alias.asname or top, bound, alias.lineno)

    def _import_from(self, node: ast.ImportFrom) -> None:
        module = "." * node.level + (node.module or "")
        for alias in node.names:
            term = t.Imported(module, alias.name, self._typing_only)
            self._add_import(alias, term)
            if alias.name != "*":
                self.bind(alias.asname or alias.name, term, alias.lineno)

    def _if(self, node: ast.If) -> bool:
        condition = self.read(node.test)
        before, guard, typing_only = self.variables, self.guard, self._typing_only
        ends = []
        for body, holds in ((node.body, True), (node.orelse, False)):
            self.variables, self.guard = dict(before), guard
            self._typing_only = typing_only or (holds and t.leaf(condition) == "TYPE_CHECKING")
            self.assume(node.test, condition, holds)
            ends.append((self.read_block(body), self.variables, self.guard))
        self._typing_only = typing_only
        (then_left, then, _), (else_left, otherwise, _) = ends
        if then_left != else_left:
            _, self.variables, self.guard = ends[1 if then_left else 0]
        else:
            self.variables, self.guard = _merge(condition, then, otherwise), guard
        return then_left and else_left

    def _maybe(self, body: list[ast.stmt], before: Variables, guard: Guard | None) -> None:
        """Read a block that may not run, and return to the guard that held before it."""
        self.read_block(body)
        self.variables, self.guard = _merge(OPAQUE, self.variables, before), guard

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        head = (
            self.read(node.test) if isinstance(node, ast.While) else self.iterate(node.iter, type(node) is ast.AsyncFor)
        )
        before, guard = dict(self.variables), self.guard
        if isinstance(node, ast.While):
            self.assume(node.test, head, True)
        else:
            self.assign(node.target, OPAQUE if head is OPAQUE else t.Item(head))
        self._maybe(node.body, before, guard)
        if node.orelse:
            self._maybe(node.orelse, dict(self.variables), guard)

    def _match(self, node: ast.Match) -> None:
        subject = self.read(node.subject)
        outer = guard = self.guard
        for case in node.cases:
            before, matches = dict(self.variables), _matches(subject, case)
            self.guard = Guard(guard, matches)
            guard = Guard(guard, t.Operation("Not", (matches,)))
            for pattern in ast.walk(case.pattern):
                if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                    self.variables[name] = OPAQUE
                elif isinstance(pattern, ast.MatchValue):
                    self.read(pattern.value)
            if isinstance(case.pattern, ast.MatchClass):
                self.rebind(node.subject, t.Narrowed(subject, self.read(case.pattern.cls), True))
            if case.guard:
                self.read(case.guard)
            self._maybe(case.body, before, outer)

    def _with(self, node: ast.With | ast.AsyncWith) -> bool:
        catches: tuple[str, ...] = ()
        for item in node.items:
            manager = self.read(item.context_expr)
            self.operate(item.context_expr, manager, "__enter__" if type(node) is ast.With else "__aenter__")
            if isinstance(manager, t.Call) and t.leaf(manager) in ("suppress", "raises", "assertRaises"):
                catches += tuple(name for arg in manager.args for name in _exception_names(arg))
            if item.optional_vars:
                self.assign(item.optional_vars, t.Entered(manager))
        if not catches:
            return self.read_block(node.body)
        guard, self.guard = self.guard, Guard(self.guard, None, catches)
        self.read_block(node.body)
        self.guard = guard
        return False

    def _try(self, node: ast.Try | ast.TryStar) -> bool:
        before, guard = dict(self.variables), self.guard
        caught = [_exception_names(self.read(handler.type) if handler.type else None) for handler in node.handlers]
        # A handler that always raises again only changes the wording of the failure.
        kept = [names for names, handler in zip(caught, node.handlers, strict=True) if not _raises(handler.body)]
        catches = tuple(name for names in kept for name in names)
        succeeds, left = self._attempt(node.body, catches)
        self.guard = Guard(guard, succeeds) if catches else guard
        left = self.read_block(node.orelse) or left
        result, after = self.variables, self.guard
        for handler, names in zip(node.handlers, caught, strict=True):
            self.variables, self.guard = dict(before), Guard(guard, t.Operation("Not", (succeeds,)), (), names)
            if handler.name:
                caught_type = self.read_annotation(handler.type) or OPAQUE
                self.variables[handler.name] = t.Narrowed(OPAQUE, caught_type, True)
            if not self.read_block(handler.body):
                result = self.variables if left else _merge(succeeds, result, self.variables)
                left, after = False, self.guard if left else guard
        self.variables, self.guard = result, after
        return self.read_block(node.finalbody) or left

    def _attempt(self, body: list[ast.stmt], catches: tuple[str, ...]) -> tuple[Term, bool]:
        """Read a `try` block. Returns the condition that it succeeds, and whether control leaves in it."""
        first, probes = len(self.sites), []
        if catches:
            self.guard = Guard(self.guard, None, catches)
        guard, left = self.guard, False
        for node in body:
            left = self.read_block([node]) or left
            fresh = [site for site in self.sites[first:] if site.guard is guard]
            found: list[Term] = [site.term for site in fresh if isinstance(site, ImportSite)]
            if "AttributeError" in catches:
                found += [site.term for site in fresh if isinstance(site, ReadSite)]
            if found and catches:
                probes += found
                guard = self.guard = Guard(self.guard, t.Resolves(found))
            first = len(self.sites)
        plain = ast.Import | ast.ImportFrom | ast.Assign | ast.Pass
        only_probes = all(isinstance(node, plain) for node in body) or (len(body), catches) == (1, ("AttributeError",))
        succeeds = t.Resolves(probes) if probes else OPAQUE
        return (succeeds if only_probes else t.Operation("And", (succeeds, OPAQUE))), left


def _matches(subject: Term, case: ast.match_case) -> Term:
    match case:
        case ast.match_case(ast.MatchValue(ast.Constant(value)), None):
            return t.Operation("Eq", (subject, t.Literal(value)))
    return OPAQUE


def _raises(body: list[ast.stmt]) -> bool:
    return isinstance(body[-1], ast.Raise)


def _exception_names(term: Term | None) -> tuple[str, ...]:
    if term is None:
        return ("BaseException",)
    return tuple(map(t.leaf, term.items)) if isinstance(term, t.TupleOf) else (t.leaf(term),)


def _merge(condition: Term, then: Variables, otherwise: Variables) -> Variables:
    """The variables after two paths meet. Reuses `then`."""
    differing = [key for key, term in then.items() if otherwise.get(key) is not term]
    for key in differing + [key for key in otherwise if key not in then]:
        if isinstance(key, str):
            then[key] = _either(condition, then.get(key, UNBOUND), otherwise.get(key, UNBOUND))
        else:
            then.pop(key, None)
    return then


def _either(condition: Term, then: Term, otherwise: Term) -> Term:
    # Narrowing ends where the paths meet.
    plain = then.base if isinstance(then, t.Narrowed) else then
    if plain is (otherwise.base if isinstance(otherwise, t.Narrowed) else otherwise):
        return plain
    return t.When(condition, then, otherwise)


_R = StatementReader
_READERS: dict[type, Callable[[StatementReader, Any], bool | None]] = {
    ast.Expr: _R._expression,
    ast.Assign: _R._assign,
    ast.AnnAssign: _R._annotated,
    ast.AugAssign: _R._augmented,
    ast.Delete: _R._delete,
    ast.Return: _R._return,
    ast.Assert: _R._assert,
    ast.Import: _R._import,
    ast.ImportFrom: _R._import_from,
    ast.If: _R._if,
    ast.For: _R._loop,
    ast.AsyncFor: _R._loop,
    ast.While: _R._loop,
    ast.Match: _R._match,
    ast.With: _R._with,
    ast.AsyncWith: _R._with,
    ast.Try: _R._try,
    ast.TryStar: _R._try,
    ast.FunctionDef: lambda reader, node: reader.read_function(node),
    ast.AsyncFunctionDef: lambda reader, node: reader.read_function(node),
    ast.ClassDef: lambda reader, node: reader.read_class(node),
}
