"""Summarizing a module or a function: its definitions, on top of the reading of statements."""

import ast
from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.blocks import header_of, split_functions
from m2m.semantic.syntax.code import (
    CallSite,
    ClassDef,
    ClassSite,
    Function,
    FunctionSite,
    Header,
    Outline,
    Parameter,
    Passing,
    ReturnSite,
    Site,
)
from m2m.semantic.syntax.expressions import RECEIVER, Variables, last_line
from m2m.semantic.syntax.overloads import merged_header
from m2m.semantic.syntax.parse import UnreadableSource, parse, parse_native
from m2m.semantic.syntax.statements import StatementReader
from m2m.semantic.syntax.terms import OPAQUE, Term
from m2m.util.run_cache import run_cache

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
T = TypeVar("T")


def outline_of(text: str) -> Outline:
    """Summarize a module, or raise `UnreadableSource`. A syntax error in a function shows only once that is read."""
    skeleton, functions = split_functions(text)
    try:
        tree = parse_native(skeleton)
    except SyntaxError:
        tree, functions = _parse_whole(text)
    reader = _Reader(functions)
    _guarded(reader, tree.body)
    names = {name: term for name, term in reader.variables.items() if isinstance(name, str)}
    return Outline(names, reader.lines, reader.sites)


def parse_function(text: str) -> FunctionNode:
    """The tree of a function's text, with its `def` on line 1."""
    try:
        # The cut leaves out blank lines at the end, which a last backslash needs.
        node = parse(text.lstrip() + "\n\n").body[0]
    except SyntaxError as error:
        raise UnreadableSource(f"{error.msg} in `{text.lstrip().partition('(')[0]}`") from error
    assert isinstance(node, FunctionNode)
    return node


def _parse_whole(text: str) -> tuple[ast.Module, dict[int, str]]:
    try:
        tree = parse(text)
    except SyntaxError as error:
        raise UnreadableSource(f"{error.msg} at line {error.lineno or 1}") from error
    lines = text.split("\n")
    nodes = (node for node in ast.walk(tree) if isinstance(node, FunctionNode))
    return tree, {node.lineno: "\n".join(lines[node.lineno - 1 : node.end_lineno]) for node in nodes}


def _guarded(reader: "_Reader", body: list[ast.stmt]) -> None:
    try:
        reader.read_block(body)
    except RecursionError as error:
        raise UnreadableSource("it is nested too deeply") from error


# Most functions are the same in every version of their file, so their summaries are shared by text.
@run_cache(8192)
def _header_of_text(text: str) -> Header:
    try:
        node = parse_native(header_of(text).lstrip() + " 0").body[0]
    except SyntaxError:
        node = parse_function(text)
    assert isinstance(node, FunctionNode)
    return _Reader({}).read_header(node)


@run_cache(8192)
def _sites_of_text(text: str) -> list[Site]:
    node, reader = parse_function(text), _Reader({})
    reader.enter(reader.read_header(node), None)
    _guarded(reader, node.body)
    return reader.sites


# A `Function` gets its header and its sites from these four. They are data, so that they can be stored.
class _HeaderOf(msgspec.Struct, eq=False):
    text: str

    def __call__(self) -> Header:
        return _header_of_text(self.text)


class _SitesOf(msgspec.Struct, eq=False):
    text: str

    def __call__(self) -> list[Site]:
        return _sites_of_text(self.text)


class _MergedHeader(msgspec.Struct, eq=False):
    overloads: tuple[Callable[[], Header], ...]

    def __call__(self) -> Header:
        return merged_header([read() for read in self.overloads])


class _Ready(msgspec.Struct, Generic[T], eq=False):
    value: T

    def __call__(self) -> T:
        return self.value


class _Reader(StatementReader):
    def __init__(self, texts: dict[int, str]) -> None:
        super().__init__()
        self.lines: dict[str, int] = {}
        self._texts = texts
        self._owner: ClassDef | None = None
        self._around_class: Variables = {}
        self._overloads: dict[tuple[ClassDef | None, str], list[Callable[[], Header]]] = {}

    def bind(self, name: str, value: Term, line: int) -> None:
        self.variables[name] = value
        self.lines[name] = line

    def read_header(self, node: FunctionNode | ast.Lambda) -> Header:
        args = node.args
        positional = [(a, Passing.POSITION) for a in args.posonlyargs] + [(a, Passing.EITHER) for a in args.args]
        padded: list[ast.expr | None] = [*[None] * (len(positional) - len(args.defaults)), *args.defaults]
        listed = [(arg, passing, default) for (arg, passing), default in zip(positional, padded, strict=True)]
        listed += [(args.vararg, Passing.REST, None)] if args.vararg else []
        listed += [(a, Passing.KEYWORD, default) for a, default in zip(args.kwonlyargs, args.kw_defaults, strict=True)]
        listed += [(args.kwarg, Passing.REST_KEYWORDS, None)] if args.kwarg else []
        parameters = tuple(
            Parameter(arg.arg, passing, self.read_annotation(arg.annotation, True), self._default(default))
            for arg, passing, default in listed
        )
        return Header(parameters, None if isinstance(node, ast.Lambda) else self.read_annotation(node.returns, True))

    def _default(self, node: ast.expr | None) -> Term | None:
        return self.read(node) if node else None

    def enter(self, header: Header, nested: Function | None) -> None:
        self._in_function = True
        for position, parameter in enumerate(header.parameters):
            annotation = None if parameter.is_rest else parameter.annotation
            first = position == 0 and not parameter.is_rest
            self.variables[parameter.name] = t.Argument(parameter.name, annotation, nested, first)
            if first and (nested is None or nested.owner):
                self.variables[RECEIVER] = self.variables[parameter.name]

    def read_function(self, node: FunctionNode) -> None:
        decorators = tuple(self.read(decorator) for decorator in node.decorator_list)
        is_async = isinstance(node, ast.AsyncFunctionDef)
        if text := self._texts.get(node.lineno):
            readers = _HeaderOf(text), _SitesOf(text)
            end = node.lineno + text.count("\n")
            function = Function(node.name, node.lineno, end, is_async, decorators, self._owner, *readers, text)
        else:
            function = self._nested(node, node.name, is_async, decorators)
        if decorators and "overload" in function.decorator_names:
            self._join_overloads(function)
        self.sites.append(FunctionSite(function.line, function.end_line, self.guard, function))
        self._decorate(node, decorators, t.Defined(function))
        if self._owner:
            self._owner.methods.append(function)
        # These decorators add to the definition that came before, and do not replace it.
        if function.decorator_names.isdisjoint(("setter", "deleter")) or node.name not in self.variables:
            self.bind(node.name, t.Defined(function), node.lineno)

    def _join_overloads(self, function: Function) -> None:
        """Give an overload the header of all so far. The last one keeps the name, unless a real `def` follows."""
        readers = self._overloads.setdefault((self._owner, function.name), [])
        readers.append(function.read_header)
        if len(readers) > 1:
            function.read_header = _MergedHeader(tuple(readers))

    def _decorate(self, node: FunctionNode, decorators: tuple[Term, ...], function: Term) -> None:
        """Record each decorator as a call. Only the innermost is given the function itself."""
        for written, decorator in zip(node.decorator_list, decorators, strict=True):
            if isinstance(decorator, t.Attribute | t.Imported) and not self._owner:
                call = t.Call(decorator, (function if decorator is decorators[-1] else OPAQUE,))
                self.sites.append(CallSite(written.lineno, last_line(written), self.guard, call))

    def read_lambda(self, node: ast.Lambda) -> Term:
        function = self._nested(node, "<lambda>", False, ())
        self.sites.append(FunctionSite(function.line, function.end_line, self.guard, function))
        return t.Defined(function)

    def _nested(
        self, node: FunctionNode | ast.Lambda, name: str, is_async: bool, decorators: tuple[Term, ...]
    ) -> Function:
        header = self.read_header(node)
        sites: list[Site] = []
        owner = None if isinstance(node, ast.Lambda) else self._owner
        function = Function(
            name, node.lineno, last_line(node), is_async, decorators, owner, _Ready(header), _Ready(sites)
        )
        outer = self.variables, self.guard, self.sites, self.lines, self._owner, self._in_function
        self.variables = dict(self._around_class if self._owner else self.variables)
        self.sites, self.lines, self._owner = sites, {}, None
        self.enter(header, function)
        if isinstance(node, ast.Lambda):
            sites.append(ReturnSite(node.lineno, last_line(node), self.guard, self.read(node.body)))
        else:
            self.read_block(node.body)
        self.variables, self.guard, self.sites, self.lines, self._owner, self._in_function = outer
        return function

    def read_class(self, node: ast.ClassDef) -> None:
        decorators = tuple(self.read(decorator) for decorator in node.decorator_list)
        bases = tuple(self.read(base) for base in node.bases)
        keywords = {keyword.arg or "": self.read(keyword.value) for keyword in node.keywords}
        definition = ClassDef(node.name, node.lineno, last_line(node), bases, keywords, decorators, self._owner)
        self.sites.append(ClassSite(definition.line, definition.end_line, self.guard, definition))
        outer = self.variables, self.guard, self.lines, self._owner, self._around_class
        if self._owner is None:
            self._around_class = self.variables
        self.variables, self.lines, self._owner = dict(self._around_class), definition.lines, definition
        self.read_block(node.body)
        definition.members = {name: self.variables.get(name, OPAQUE) for name in definition.lines}
        definition.end_line = max([definition.end_line, *(method.end_line for method in definition.methods)])
        self.variables, self.guard, self.lines, self._owner, self._around_class = outer
        self.bind(node.name, t.Defined(definition), node.lineno)
