"""The checks that a function makes of its arguments before it starts, such as `if size is None: raise ...`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

import msgspec

from m2m.semantic.inference.arguments import Arguments
from m2m.semantic.inference.calls import bind_arguments
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Passing
from m2m.semantic.syntax.parse import UnreadableSource
from m2m.semantic.syntax.summarize import parse_function
from m2m.util.run_cache import run_cache

_UNKNOWN = object()


class Rejection(msgspec.Struct, frozen=True):
    """A `raise` that a call is certain to reach."""

    error: str
    passed: tuple[str, ...]
    left_out: tuple[str, ...]


def rejection(signature: Signature, arguments: Arguments) -> Rejection | None:
    """The check that refuses a call, where the call's literals and the defaults decide it."""
    binding, func = bind_arguments(signature, arguments), signature.func
    if func is None or binding.problems or func.is_generator or not func.function.text:
        return None
    call = _Call()
    if not (arguments.more_keywords or arguments.more_positions or arguments.dropped):
        call.values = {p.name: p.default.value for p in signature.parameters if isinstance(p.default, t.Literal)}
    for key, parameter in binding.landed.items():
        term = (arguments.positional[key] if isinstance(key, int) else arguments.keywords[key]).value.term
        if parameter.passing is Passing.REST_KEYWORDS and key not in arguments.spread:
            call.extras.setdefault(parameter.name, []).append(str(key))
        elif not parameter.is_rest:
            call.passed.add(parameter.name)
            is_certain = key not in arguments.spread
            call.values[parameter.name] = term.value if is_certain and isinstance(term, t.Literal) else _UNKNOWN
    return call.run(_body(func.function.text))


@run_cache(256)
def _body(text: str) -> list[ast.stmt]:
    try:
        return parse_function(text).body
    except UnreadableSource:
        return []


class _Call:
    """The start of one call, for as long as nothing may have returned or changed what is known."""

    def __init__(self) -> None:
        self.values: dict[str, object] = {}
        self.passed: set[str] = set()
        self.extras: dict[str, list[str]] = {}
        """The keywords in the `**kwargs`, by that parameter's name."""
        self._tested: list[str] = []

    def run(self, body: list[ast.stmt]) -> Rejection | None:
        for node in body:
            tested = len(self._tested)
            if isinstance(node, ast.Raise):
                return self._rejection(node) if tested else None
            if isinstance(node, ast.If) and (truth := self._truth(node.test)) is not None:
                if found := self.run(node.body if truth else node.orelse):
                    return found
            del self._tested[tested:]
            if any(isinstance(inner, ast.Return) for inner in ast.walk(node)):
                self.values, self.extras = {}, {}
            self._forget(node)
        return None

    def _rejection(self, node: ast.Raise) -> Rejection:
        raised = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
        error = getattr(raised, "id", getattr(raised, "attr", ""))
        names = list(dict.fromkeys(self._tested))
        left_out = tuple(name for name in names if name in self.values and name not in self.passed)
        return Rejection(error if error[:1].isupper() else "", tuple(n for n in names if n not in left_out), left_out)

    def _forget(self, node: ast.stmt) -> None:
        """Drop what a statement may change."""
        popped = dict(_pops(node))
        for name in (inner for inner in ast.walk(node) if isinstance(inner, ast.Name)):
            if not isinstance(name.ctx, ast.Load):
                self.values.pop(name.id, None)
            if name in popped and name.id in self.extras:
                self.extras[name.id] = [key for key in self.extras[name.id] if key != popped[name]]
            else:
                self.extras.pop(name.id, None)

    def _truth(self, node: ast.expr) -> bool | None:
        for assigned in (inner for inner in ast.walk(node) if isinstance(inner, ast.NamedExpr)):
            self.values.pop(assigned.target.id, None)
        match node:
            case ast.BoolOp(operator, operands):
                decisive, tested = isinstance(operator, ast.Or), len(self._tested)
                truths = []
                for operand in operands:
                    start = len(self._tested)
                    truths.append(self._truth(operand))
                    if truths[-1] is decisive:
                        del self._tested[tested:start]
                        return decisive
                return None if None in truths else not decisive
            case ast.UnaryOp(ast.Not(), operand):
                return None if (truth := self._truth(operand)) is None else not truth
            case ast.Name(name) | ast.Call(ast.Name("len"), [ast.Name(name)]) if self.extras.get(name):
                self._tested += self.extras[name]
                return True
            case ast.Compare(ast.Constant(key), [ast.In()], [ast.Name(name)]) if key in self.extras.get(name, ()):
                self._tested.append(str(key))
                return True
            case ast.Compare(left, [ast.Is() | ast.IsNot() | ast.Eq() | ast.NotEq() as how], [ast.Constant(other)]):
                value = self._value(left)
                same = value is other if isinstance(how, ast.Is | ast.IsNot) else value == other
                return None if value is _UNKNOWN else same is isinstance(how, ast.Is | ast.Eq)
            case ast.Compare(left, [ast.In() | ast.NotIn() as how], [ast.Tuple() | ast.List() | ast.Set() as options]):
                listed = [item.value for item in options.elts if isinstance(item, ast.Constant)]
                value = self._value(left) if len(listed) == len(options.elts) else _UNKNOWN
                return None if value is _UNKNOWN else (value in listed) is isinstance(how, ast.In)
        return None if (value := self._value(node)) is _UNKNOWN else bool(value)

    def _value(self, node: ast.expr) -> object:
        if not isinstance(node, ast.Name) or self.values.get(node.id, _UNKNOWN) is _UNKNOWN:
            return _UNKNOWN
        self._tested.append(node.id)
        return self.values[node.id]


def _pops(node: ast.stmt) -> Iterator[tuple[ast.Name, object]]:
    """Each `name.pop("key")` in a statement."""
    for inner in ast.walk(node):
        match inner:
            case ast.Call(ast.Attribute(ast.Name() as table, "pop"), [ast.Constant(key), *_]):
                yield table, key
