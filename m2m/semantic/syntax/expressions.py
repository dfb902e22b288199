"""Turning expressions into terms, and noting the sites in them."""

import ast
import re
from collections.abc import Callable
from typing import Any

from m2m.semantic.syntax import containers, operators
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import (
    CallSite,
    DottedTextSite,
    Guard,
    IndexSite,
    ItemStoreSite,
    NameSite,
    OperatorSite,
    ReadSite,
    ReturnSite,
    Site,
    StoreSite,
    UnpackSite,
)
from m2m.semantic.syntax.terms import OPAQUE, Term
from m2m.util.run_cache import run_cache

Variables = dict[str | Term, Term]
"""What each local name holds. A term as the key is an attribute that `isinstance` has narrowed."""

NONE = t.Literal(None)
UNSEEN = Guard(None)
RECEIVER = "<receiver>"
"""The variable that holds a method's first argument, for a bare `super()`."""
_MODELLED = (ast.BitOr, ast.Add, ast.Div)
_WRITTEN_OUT = frozenset({Term, t.Literal, t.ListOf, t.TupleOf, t.DictOf})
_DOTTED_PATH = re.compile(r"(?:[\w.-]++ *= *)?([A-Za-z_]\w*+(?>[.:][A-Za-z_]\w*+)++)")
_SPELLINGS = frozenset({"super", "dict", "getattr", "setattr"})
_CLASS_NAMES: dict[type, str] = {
    **dict.fromkeys((ast.List, ast.ListComp), "builtins.list"),
    **dict.fromkeys((ast.Set, ast.SetComp), "builtins.set"),
    ast.GeneratorExp: "collections.abc.Iterator",
}
# One term for each name, so that all the functions of a module share what it means.
global_named = run_cache(65536)(t.Global)


class ExpressionReader:
    """Reads in the order of execution, with the variables and guards that hold at the current point."""

    def __init__(self) -> None:
        self.variables: Variables = {}
        self.guard: Guard | None = None
        self.sites: list[Site] = []
        self._attributes: dict[tuple[Term, str], t.Attribute] = {}
        self._mentioned: dict[Term, Guard | None] = {}

    def read(self, node: ast.expr) -> Term:
        return _READERS[type(node)](self, node)

    def read_annotation(self, node: ast.expr | None, evaluated: bool = False) -> Term | None:
        """Of an annotation that Python may evaluate, only the attribute reads are sites: an import covers each name."""
        if node is None:
            return None
        outer = self.sites, self._mentioned
        self.sites, self._mentioned = [], {}
        term, inner = self.read(node), self.sites
        self.sites, self._mentioned = outer
        for site in inner if evaluated else ():
            if type(site) is ReadSite:
                site.guard = Guard(site.guard, t.EVALUATES_ANNOTATIONS)
                self.sites.append(site)
        return term

    def read_lambda(self, node: ast.Lambda) -> Term:
        return OPAQUE

    def bind(self, name: str, value: Term, line: int) -> None:
        self.variables[name] = value

    def assign(self, target: ast.expr, value: Term) -> None:
        if isinstance(target, ast.Name):
            self.bind(target.id, value, target.lineno)
        elif isinstance(target, ast.Attribute):
            base = self.read(target.value)
            self._add(StoreSite(target.lineno, last_line(target), self.guard, base, target.attr, value), target)
            self.variables.pop(self._attributes.get((base, target.attr), OPAQUE), None)
        elif isinstance(target, ast.Subscript):
            base, key = self.read(target.value), self.read(target.slice)
            self.operate(target, base, "__setitem__")
            if value is not OPAQUE and isinstance(base, t.Global | t.Attribute | t.Index | t.Call):
                self._add(
                    ItemStoreSite(target.lineno, last_line(target), self.guard, t.Index(base, key), value), target
                )
            self.rebind(target.value, t.DictOf(((None, base), (key, value))))
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target, value)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, OPAQUE)

    def rebind(self, node: ast.expr, changed: Term) -> None:
        """Follow a change that was made in place to a local dict or list."""
        if isinstance(node, ast.Name) and not isinstance(self.variables.get(node.id), t.Imported | None):
            self.variables[node.id] = changed

    def assume(self, test: ast.expr, condition: Term, holds: bool) -> None:
        """Go on as the code that runs only if `test` came out as `holds`."""
        self.guard = Guard(self.guard, condition if holds else t.Operation("Not", (condition,)))
        self.narrow(test, condition, holds)

    def narrow(self, test: ast.expr, condition: Term, holds: bool) -> None:
        if isinstance(condition, t.Operation):
            if isinstance(test, ast.UnaryOp) and condition.operator == "Not":
                self.narrow(test.operand, condition.operands[0], not holds)
            elif isinstance(test, ast.BoolOp) and holds == (condition.operator == "And"):
                for node, operand in zip(test.values, condition.operands, strict=True):
                    self.narrow(node, operand, holds)
        elif isinstance(test, ast.Call) and isinstance(condition, t.Call) and _is_builtin(condition, "isinstance", 2):
            subject, classes = condition.args
            key = test.args[0].id if isinstance(test.args[0], ast.Name) else _plain(subject)
            if key is not OPAQUE:
                self.variables[key] = t.Narrowed(subject, classes, holds)

    def operate(self, node: ast.expr, term: Term, method: str, other: Term | None = None, builtin: str = "") -> Term:
        """Note that a special method of `term` is called, unless no operand's type can depend on other code."""
        if type(term) not in _WRITTEN_OUT or (other is not None and type(other) not in _WRITTEN_OUT):
            self._add(OperatorSite(node.lineno, last_line(node), self.guard, term, method, other, builtin), node)
        return term

    def iterate(self, node: ast.expr, is_async: bool = False) -> Term:
        """Read what a loop goes over."""
        return self.operate(node, self.read(node), "__aiter__" if is_async else "__iter__")

    def _add(self, site: Site, node: ast.expr) -> None:
        site.column, site.end_column = node.col_offset, node.end_col_offset
        self.sites.append(site)

    def _unpack(self, target: ast.Tuple | ast.List, value: Term) -> None:
        starred = any(isinstance(element, ast.Starred) for element in target.elts)
        if value is not OPAQUE:
            self._add(
                UnpackSite(target.lineno, last_line(target), self.guard, value, len(target.elts), starred), target
            )
        after_star = False
        for position, element in enumerate(target.elts):
            after_star = after_star or isinstance(element, ast.Starred)
            index = position - len(target.elts) if after_star else position
            self.assign(element, OPAQUE if value is OPAQUE else t.Index(value, t.Literal(index)))

    def _other(self, node: ast.AST) -> Term:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.read(child)
        return OPAQUE

    def _constant(self, node: ast.Constant) -> Term:
        term = t.Literal(value := node.value)
        if type(value) is str and ("." in value or ":" in value) and (match := _DOTTED_PATH.fullmatch(value)):
            self._add(DottedTextSite(node.lineno, last_line(node), self.guard, term, match[1]), node)
        return term

    def _name(self, node: ast.Name) -> Term:
        term = self.variables.get(node.id)
        if term is None:
            term = global_named(node.id)
        elif type(term) is not t.Imported and type(term) is not t.Defined:
            return term
        if self._mentioned.get(term, UNSEEN) is not self.guard:
            self._mentioned[term] = self.guard
            self._add(NameSite(node.lineno, node.lineno, self.guard, term), node)
        return term

    def _attribute(self, node: ast.Attribute, called: bool = False) -> Term:
        base = self.read(node.value)
        if base is OPAQUE:
            return OPAQUE
        key = (base, node.attr)
        term = self._attributes.get(key) or self._attributes.setdefault(key, t.Attribute(base, node.attr))
        line = node.end_lineno or node.lineno
        # The site is the attribute's name alone, since what it is read on may start lines before.
        end = node.end_col_offset or 0
        start = end - len(node.attr.encode())
        self.sites.append(ReadSite(line, line, self.guard, term, called, column=start, end_column=end))
        return self.variables.get(term, term)

    def _call(self, node: ast.Call) -> Term:
        func, read = node.func, self.read
        callee = self._attribute(func, called=True) if type(func) is ast.Attribute else read(func)
        args = tuple(map(read, node.args))
        keywords = tuple([(keyword.arg, read(keyword.value)) for keyword in node.keywords]) if node.keywords else ()
        if callee is OPAQUE:
            return OPAQUE
        call = t.Call(callee, args, keywords, tuple(map(_label, node.args)))
        if type(callee) is t.Global and callee.name in _SPELLINGS:
            if special := self._builtin(node, call, callee.name):
                return special
        if type(callee) is t.Global and len(args) == 1 and callee.name in operators.BUILTINS:
            self.operate(node, args[0], operators.BUILTINS[callee.name], None, callee.name)
        self._add(CallSite(node.lineno, node.end_lineno or node.lineno, self.guard, call), node)
        if isinstance(func, ast.Attribute) and func.attr in containers.MUTATORS and isinstance(callee, t.Attribute):
            self.rebind(func.value, containers.after_mutation(callee, call))
        return call

    def _builtin(self, node: ast.Call, call: t.Call, name: str) -> Term | None:
        """The builtins that only spell a receiver, a dict, a read or a store in another way."""
        if name == "super" and not call.args:
            return t.Call(call.callee, (self.variables.get(RECEIVER, OPAQUE),))
        if name == "dict" and len(call.args) <= 1:
            return t.DictOf(containers.entries_of(call), node.lineno)
        if name not in ("getattr", "setattr") or len(call.args) < 2 or (attribute := t.text_of(call.args[1])) is None:
            return None
        if _is_builtin(call, "getattr", 2):
            term = t.Attribute(call.args[0], attribute)
            self._add(ReadSite(node.lineno, last_line(node), self.guard, term), node)
            return term
        if _is_builtin(call, "setattr", 3):
            self._add(StoreSite(node.lineno, last_line(node), self.guard, call.args[0], attribute, call.args[2]), node)
            return NONE
        return None

    def _subscript(self, node: ast.Subscript) -> Term:
        base, part = self.operate(node, self.read(node.value), "__getitem__"), node.slice
        if type(part) is ast.Slice:
            bounds = tuple([self.read(bound) if bound else NONE for bound in (part.lower, part.upper, part.step)])
            return OPAQUE if base is OPAQUE else t.Sliced(base, bounds)
        key = self.read(part)
        if base is OPAQUE:
            return OPAQUE
        term = t.Index(base, key)
        if type(key) is t.Literal:
            self._add(IndexSite(node.lineno, last_line(node), self.guard, term), node)
        return term

    def _tuple(self, node: ast.Tuple) -> Term:
        return t.TupleOf(tuple(map(self.read, node.elts)))

    def _list(self, node: ast.List | ast.Set) -> Term:
        return t.ListOf(tuple(map(self.read, node.elts)), (), _CLASS_NAMES[type(node)])

    def _dict(self, node: ast.Dict) -> Term:
        pairs = zip(node.keys, node.values, strict=True)
        return t.DictOf(
            tuple([(self.read(key) if key else None, self.read(value)) for key, value in pairs]), node.lineno
        )

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Term:
        outer = self.variables, self.guard
        self.variables = dict(self.variables)
        clauses: list[Term] = []
        for loop in node.generators:
            clauses.append(t.Item(self.iterate(loop.iter, bool(loop.is_async))))
            self.assign(loop.target, clauses[-1])
            for test in loop.ifs:
                clauses.append(self.read(test))
                self.assume(test, clauses[-1], True)
        if isinstance(node, ast.DictComp):
            key = containers.picked_keys(self.read(node.key), clauses[1:])
            term: Term = t.DictOf(((key, self.read(node.value)),))
        else:
            loops = tuple(clauses) if len(node.generators) == 1 else (OPAQUE,)
            term = t.ListOf((self.read(node.elt),), loops, _CLASS_NAMES[type(node)])
        self.variables, self.guard = outer
        return term

    def _conditional(self, node: ast.IfExp) -> Term:
        condition, outer, branches = self.read(node.test), (self.variables, self.guard), []
        for branch, holds in ((node.body, True), (node.orelse, False)):
            self.variables = dict(self.variables)
            self.assume(node.test, condition, holds)
            branches.append(self.read(branch))
            self.variables, self.guard = outer
        return t.When(condition, *branches)

    def _boolean(self, node: ast.BoolOp) -> Term:
        outer, operands = (self.variables, self.guard), []
        self.variables = dict(self.variables)
        for value in node.values:
            operands.append(self.read(value))
            self.assume(value, operands[-1], isinstance(node.op, ast.And))
        inner = self.variables
        self.variables, self.guard = outer
        if len(inner) > len(self.variables):  # `:=` binds for what follows
            self.variables.update({k: v for k, v in inner.items() if isinstance(k, str) and k not in self.variables})
        return t.Operation(type(node.op).__name__, tuple(operands))

    def _unary(self, node: ast.UnaryOp) -> Term:
        operand = self.read(node.operand)
        if isinstance(node.op, ast.USub) and isinstance(operand, t.Literal) and isinstance(operand.value, int):
            return t.Literal(-operand.value)
        if type(node.op) in operators.UNARY:
            self.operate(node, operand, operators.UNARY[type(node.op)])
        return t.Operation("Not", (operand,)) if isinstance(node.op, ast.Not) else OPAQUE

    def _binary(self, node: ast.BinOp) -> Term:
        operands = (self.read(node.left), self.read(node.right))
        self.operate(node, operands[0], f"__{operators.BINARY[type(node.op)]}__", operands[1])
        return t.Operation(type(node.op).__name__, operands) if type(node.op) in _MODELLED else OPAQUE

    def _formatted(self, node: ast.JoinedStr) -> Term:
        pieces = [piece.value if isinstance(piece, ast.FormattedValue) else piece for piece in node.values]
        return t.Operation("Join", tuple(map(self.read, pieces)))

    def _compare(self, node: ast.Compare) -> Term:
        sides = [self.read(node.left), *[self.read(side) for side in node.comparators]]
        for n, op in enumerate(map(type, node.ops)):
            if op in operators.ORDERINGS:
                self.operate(node, sides[n], operators.ORDERINGS[op], sides[n + 1])
            elif op is ast.In or op is ast.NotIn:
                self.operate(node, sides[n + 1], "__contains__")
        links = [t.Operation(type(op).__name__, (sides[n], sides[n + 1])) for n, op in enumerate(node.ops)]
        return links[0] if len(links) == 1 else t.Operation("And", tuple(links))

    def _walrus(self, node: ast.NamedExpr) -> Term:
        value = self.read(node.value)
        self.assign(node.target, value)
        return value

    def _await(self, node: ast.Await) -> Term:
        value = self.read(node.value)
        # A call that is awaited stays the last site, and `async-changed` checks it.
        if type(value) is not t.Call:
            self.operate(node, value, "__await__")
        calls = t.alternatives(value)
        for site in self.sites:
            if isinstance(site, CallSite) and site.term in calls:
                site.awaited = True
        return t.Awaited(value)

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> Term:
        value = self.read(node.value) if node.value else NONE
        value = t.Item(self.operate(node, value, "__iter__")) if isinstance(node, ast.YieldFrom) else value
        self.sites.append(ReturnSite(node.lineno, last_line(node), self.guard, value, yields=True))
        return OPAQUE


def last_line(node: ast.expr | ast.stmt) -> int:
    return node.end_lineno or node.lineno


def _is_builtin(call: t.Call, name: str, arguments: int) -> bool:
    return isinstance(call.callee, t.Global) and call.callee.name == name and len(call.args) == arguments


def _plain(term: Term) -> Term:
    return _plain(term.base) if isinstance(term, t.Narrowed) else term


def _label(node: ast.expr) -> str:
    return node.id if type(node) is ast.Name else node.attr if type(node) is ast.Attribute else ""


_R = ExpressionReader
_READERS: dict[type, Callable[[ExpressionReader, Any], Term]] = {
    **dict.fromkeys(ast.expr.__subclasses__(), _R._other),
    ast.Constant: _R._constant,
    ast.Name: _R._name,
    ast.Attribute: _R._attribute,
    ast.Call: _R._call,
    ast.Subscript: _R._subscript,
    ast.Tuple: _R._tuple,
    ast.List: _R._list,
    ast.Set: _R._list,
    ast.Dict: _R._dict,
    ast.ListComp: _R._comprehension,
    ast.SetComp: _R._comprehension,
    ast.GeneratorExp: _R._comprehension,
    ast.DictComp: _R._comprehension,
    ast.IfExp: _R._conditional,
    ast.BoolOp: _R._boolean,
    ast.UnaryOp: _R._unary,
    ast.BinOp: _R._binary,
    ast.Compare: _R._compare,
    ast.JoinedStr: _R._formatted,
    ast.NamedExpr: _R._walrus,
    ast.Yield: _R._yield,
    ast.YieldFrom: _R._yield,
    ast.Lambda: lambda reader, node: reader.read_lambda(node),
    ast.Await: _R._await,
    ast.Starred: lambda reader, node: t.Starred(reader.iterate(node.value)),
}
