"""A summary of what a piece of code does on one lane: its calls, parameters, imports and so on."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from m2m.explain.code import Code, Definition, Function, Import, leaf

_UNREMARKABLE = {*dir(builtins), "cast", "self", "cls"}
_ABSENT = object()


@dataclass
class CodeFacts:
    """Two versions of some code are compared by these. A dict whose values are None is a set in source order."""

    exists: bool = False
    bases: dict[str, None] = field(default_factory=dict)
    decorators: dict[str, None] = field(default_factory=dict)
    parameters: dict[str, None] = field(default_factory=dict)
    returns: set[int] = field(default_factory=set)
    """How many values each `return` gives."""
    results: dict[str, None] = field(default_factory=dict)
    unpacks: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """Into how many names each callee's result goes."""
    calls: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each callee, its arguments as written, by keyword or else by their own text."""
    spellings: dict[str, str] = field(default_factory=dict)
    """How to name each callee."""
    imports: dict[str, str] = field(default_factory=dict)
    """The module that each name comes from; empty for `import module`."""
    reads: dict[str, None] = field(default_factory=dict)
    assigns: dict[str, str] = field(default_factory=dict)
    checks: dict[str, None] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)
    """The names that are only its own variables."""


def gather(
    code: Code, nodes: Iterable[ast.AST], release: str | None, definition: Definition | None = None
) -> CodeFacts:
    """The facts of some nodes, which `Code.live` has walked for the same lane."""
    reader = _Reader(code, release)
    if definition:
        reader.header(definition)
    for node in nodes:
        reader.note_names(node)
        reader.note(node)
    return reader.finish()


def by_lane(
    before: CodeFacts, main: CodeFacts, release_before: CodeFacts, release: CodeFacts
) -> tuple[CodeFacts, CodeFacts]:
    """Split what an edit changes in two.

    The first facts differ from `before` by what changes on both lanes. The second differ from `main` wherever the edit
    sets the release apart.
    """
    sides = (before, main, release_before, release)
    pairs = {each.name: _split([getattr(side, each.name) for side in sides]) for each in fields(CodeFacts)}
    shared, apart = (CodeFacts(**{name: pair[n] for name, pair in pairs.items()}) for n in (0, 1))
    shared.spellings = apart.spellings = release.spellings | before.spellings | main.spellings
    return shared, apart


def _split(sides: list[Any]) -> tuple[Any, Any]:
    before, main, release_before, release = sides
    if not all(isinstance(side, dict) for side in sides):
        is_untouched = (before, release_before) == (main, release)
        return main if main == release else before, main if is_untouched else release
    pairs = {key: _split([side.get(key, _ABSENT) for side in sides]) for key in before | main | release}
    shared, apart = ({key: pair[n] for key, pair in pairs.items() if pair[n] is not _ABSENT} for n in (0, 1))
    return shared, apart


class _Reader:
    def __init__(self, code: Code, release: str | None) -> None:
        self.code, self.release, self.facts = code, release, CodeFacts()
        self.held: dict[str, str] = {}
        self.unpacked: set[str] = set()
        self.members: set[str] = set()
        self.passed_over: set[ast.AST] = set()
        self.keywords: dict[str, dict[str, str]] = {}
        """What each variable that holds a dict would pass as `**variable`."""

    def header(self, node: Definition) -> None:
        facts = self.facts
        facts.exists = True
        facts.names.add(node.name)
        facts.decorators = dict.fromkeys(map(leaf, node.decorator_list))
        if isinstance(node, ast.ClassDef):
            facts.bases = dict.fromkeys(map(leaf, node.bases))
            facts.names.update(facts.bases)
            return
        given = node.args
        stars = [f"{mark}{arg.arg}" for mark, arg in (("*", given.vararg), ("**", given.kwarg)) if arg]
        named = [arg.arg for arg in (*given.posonlyargs, *given.args, *given.kwonlyargs)]
        facts.parameters = dict.fromkeys(name for name in named + stars if name not in ("self", "cls"))
        inner = (each for part in node.body for each in ast.walk(part) if isinstance(each, Function))
        self.passed_over.update(
            each for function in inner for each in ast.walk(function) if isinstance(each, ast.Return)
        )

    def note_names(self, node: ast.AST) -> None:
        match node:
            case ast.Name(id=name, ctx=context):
                self.facts.names.add(name)
                if isinstance(context, ast.Store):
                    self.facts.variables.add(name)
            case ast.Attribute(attr=name) | ast.keyword(arg=str(name)) | ast.arg(arg=name):
                self.members.add(name)
            case ast.Constant(value=str(text)) | ast.alias(name=text) | ast.ImportFrom(module=str(text)):
                parts = text.split(".")
                self.members.update(parts if all(part.isidentifier() for part in parts) else ())

    def note(self, node: ast.AST) -> None:
        facts = self.facts
        match node:
            case ast.Call():
                self._call(node)
            case ast.Attribute(attr=name, ctx=ast.Load()) if node not in self.passed_over:
                owner = leaf(node.value)
                facts.reads[name if owner in ("", "self") else f"{owner}.{name}"] = None
                self.passed_over.add(node.value)
            case ast.Attribute():
                self.passed_over.add(node.value)
            case (
                ast.Assign(targets=[target, *_], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value)
            ):
                self._assignment(target, self._plain(value))
            case ast.Return(value=ast.expr() as value) if node not in self.passed_over:
                value = self._plain(value)
                facts.results[ast.unparse(value)] = None
                if not (isinstance(value, ast.Call | ast.Constant) or self._is_result(value)):
                    facts.returns.add(len(value.elts) if isinstance(value, ast.Tuple) else 1)
            case ast.Assert(test=test):
                facts.checks[ast.unparse(test)] = None
            case _ if isinstance(node, Import):
                module = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""
                facts.imports.update(
                    (each.name, module) for each in node.names if each.name not in self.code.gate_functions
                )

    def finish(self) -> CodeFacts:
        facts = self.facts
        for name, callee in self.held.items():
            if name not in self.unpacked:
                facts.unpacks[callee].add(1)
        self._spread_keywords()
        facts.variables -= {*self.members, *self.code.aliases}
        facts.names = (facts.names | self.members) - _UNREMARKABLE - {*self.code.gate_functions, *self.code.aliases}
        return facts

    def _spread_keywords(self) -> None:
        """Count the entries of a dict as arguments of the call that gets it. Gated arguments are often passed so."""
        facts = self.facts
        for name, keywords in self.keywords.items():
            for arguments in facts.calls.values():
                if arguments.pop(f"**{name}", None):
                    arguments |= keywords
                    facts.assigns = {k: v for k, v in facts.assigns.items() if k.partition("[")[0] != name}
                    facts.calls.get("dict", {}).clear()

    def _note_keywords(self, target: ast.expr, value: ast.expr) -> None:
        match target, value:
            case ast.Name(id=name), _ if (found := _keywords(value)) is not None:
                self.keywords.setdefault(name, {}).update(found)
            case ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=str(key))), _ if name in self.keywords:
                self.keywords[name][key] = _keyword(key, value)

    def _call(self, node: ast.Call) -> None:
        self.passed_over.add(node.func)
        callee = leaf(node)
        if isinstance(node.func, ast.Attribute) and callee == "update" and leaf(node.func.value) in self.keywords:
            self._note_keywords(node.func.value, node.args[0] if node.args else node)
            return
        if callee == "assertEqual":
            self.facts.checks[" == ".join(map(ast.unparse, node.args))] = None
        elif callee.startswith("assert"):
            self.facts.checks[ast.unparse(node)] = None
        elif (
            callee
            and callee not in self.code.gate_functions
            and (callee in ("dict", "__init__") or callee not in _UNREMARKABLE)
        ):
            # The calls of one name share their facts, so an owner is named only if they all have it.
            spelling = _spelling(node.func)
            self.facts.spellings[callee] = (
                spelling if self.facts.spellings.get(callee, spelling) == spelling else callee
            )
            arguments = self.facts.calls.setdefault(callee, {})
            for argument in node.args:
                # A call among the arguments has facts of its own.
                text = f"{leaf(argument)}(...)" if isinstance(argument, ast.Call) else ast.unparse(argument)
                arguments[text.removeprefix("self.")] = text
            arguments |= _given_keywords(node)

    def _assignment(self, target: ast.expr, value: ast.expr) -> None:
        if leaf(target) in self.code.aliases:
            return
        self._note_keywords(target, value)
        callee = leaf(value) if isinstance(value, ast.Call | ast.Await) else ""
        if isinstance(target, ast.Tuple | ast.List):
            if isinstance(value, ast.Name) and value.id in self.held:
                self.unpacked.add(value.id)
                callee = self.held[value.id]
            if callee:
                self.facts.unpacks[callee].add(len(target.elts))
            return
        if isinstance(target, ast.Name) and callee:
            self.held[target.id] = callee
        self.facts.assigns.setdefault(ast.unparse(target), ast.unparse(value))

    def _is_result(self, value: ast.expr) -> bool:
        """Whether it is a variable that holds what a call gave, which may be any number of values."""
        return isinstance(value, ast.Name) and value.id in self.held and self.held[value.id] not in _UNREMARKABLE

    def _plain(self, value: ast.expr) -> ast.expr:
        value = self.code.chosen(value, self.release)
        return (
            value.args[1] if isinstance(value, ast.Call) and leaf(value) == "cast" and len(value.args) == 2 else value
        )


def _spelling(callee: ast.expr) -> str:
    """How to name a callee. A name of one word, such as `apply`, means little without its owner."""
    name, owner = leaf(callee), leaf(callee.value) if isinstance(callee, ast.Attribute) else ""
    if owner == "super":
        return f"super().{name}"
    if isinstance(callee, ast.Subscript):
        return f"{name}[...]"
    return f"{owner}.{name}" if owner not in ("", "self") and name.isalpha() and name.islower() else name


def _keywords(value: ast.expr) -> dict[str, str] | None:
    """The entries of a dict that is written out, as keyword arguments."""
    if isinstance(value, ast.Call) and leaf(value) in ("dict", "update") and not value.args:
        return _given_keywords(value)
    if not isinstance(value, ast.Dict) or not all(isinstance(key, ast.Constant) for key in value.keys):
        return None
    keys = [str(key.value) for key in value.keys if isinstance(key, ast.Constant)]
    return {key: _keyword(key, each) for key, each in zip(keys, value.values, strict=True)}


def _given_keywords(call: ast.Call) -> dict[str, str]:
    return {k.arg or ast.unparse(k): _keyword(k.arg, k.value) if k.arg else ast.unparse(k) for k in call.keywords}


def _keyword(name: str, value: ast.expr) -> str:
    return name if leaf(value) == name else f"{name}={ast.unparse(value)}"
