"""The gate evaluator for commands that start from a place in a file, as `m2m gates` and `m2m describe` do."""

import ast
from collections.abc import Iterable, Sequence
from functools import partial

from m2m.semantic.gates.facts import truth_of
from m2m.semantic.gates.lane_version import LaneVersion
from m2m.semantic.inference.context import AnalysisContext
from m2m.semantic.inference.memo import Reads
from m2m.semantic.inference.view import View
from m2m.semantic.layout import DownstreamLayout, UpstreamLayout, module_name
from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.expressions import Variables
from m2m.semantic.syntax.file_names import Function, Span
from m2m.semantic.syntax.parse import parse
from m2m.semantic.syntax.statements import StatementReader
from m2m.semantic.trees import Tree, blob_id
from m2m.semantic.workspace import Workspace


class DownstreamGates:
    """The values of one downstream's gate calls and version comparisons, on any lane.

    The upstream's source is opened only for a condition that reads its version. So `hasattr` is unknown here.
    """

    def __init__(
        self, workspace: Workspace, downstream: Tree, packages: Sequence[str], functions: Iterable[str]
    ) -> None:
        self._layout = DownstreamLayout(downstream.blobs)
        self._workspace = workspace
        self._modules = workspace.library(workspace.read(self._layout.blobs.values(), downstream.read_blobs))
        self._upstream = UpstreamLayout(tuple(package.strip() for package in packages), ())
        self._functions = frozenset(function.strip() for function in functions)
        self._views: dict[tuple[LaneVersion, bool], View] = {}
        self._terms: dict[tuple[str, bytes], dict[Span, tuple[Scope, t.Term]]] = {}

    def value(self, lane: LaneVersion, path: str, data: bytes, span: Span) -> bool | None:
        """Whether the condition at `span` holds. `data` is the file's content, which may be newer than the tree's."""
        found = self._term_at(path, data, span)
        return self._view(lane, self._functions).conditions.truth(*found) if found else None

    def by_definition(self, lane: LaneVersion, path: str, data: bytes, span: Span) -> bool | None:
        """The same, with a gate function read like any other function. Its result need not depend on the lane."""
        found = self._term_at(path, data, span)
        return truth_of(self._view(lane, frozenset()).conditions.evaluator.fact(*found)) if found else None

    def _view(self, lane: LaneVersion, functions: frozenset[str]) -> View:
        key = lane, bool(functions)
        if key not in self._views:
            context = AnalysisContext(self._modules, self._upstream, self._layout, functions, lane.release, Reads(()))
            self._views[key] = View(context, {}, version=lane)
        return self._views[key]

    def _term_at(self, path: str, data: bytes, span: Span) -> tuple[Scope, t.Term] | None:
        if (path, data) not in self._terms:
            module = Module(
                module_name(path), path, False, data, summarize=partial(self._workspace.outline, blob_id(data))
            )
            reader = _TermsBySpan(module)
            if not module.problem:
                reader.read_block(parse(module.text).body)
            self._terms[path, data] = reader.found
        return self._terms[path, data].get(span)


class _TermsBySpan(StatementReader):
    """Reads a whole file as the analysis does, and keeps the term of every expression."""

    def __init__(self, module: Module) -> None:
        super().__init__()
        self.found: dict[Span, tuple[Scope, t.Term]] = {}
        self._scope = module.scope
        self._outermost = {function.line: function for function in module.outline.functions if function.text}

    def read(self, node: ast.expr) -> t.Term:
        term = super().read(node)
        self.found[Span.of(node)] = self._scope, term
        return term

    def read_function(self, node: Function) -> None:
        self._read_all([*node.decorator_list, *node.args.defaults, *node.args.kw_defaults])
        outer, function = self._scope, self._outermost.get(node.lineno)
        if function:
            # It runs later, so it sees the module's names as they are in the end.
            self._scope = outer.enter(function)
            self._read_body(node.body, _parameters(node.args, has_receiver=True))
        else:
            self._read_body(node.body, self.variables | _parameters(node.args))
        self._scope = outer
        self._define(node.name)

    def read_lambda(self, node: ast.Lambda) -> t.Term:
        self._read_body([ast.Expr(node.body)], self.variables | _parameters(node.args))
        return t.OPAQUE

    def read_class(self, node: ast.ClassDef) -> None:
        self._read_all([*node.decorator_list, *node.bases, *(keyword.value for keyword in node.keywords)])
        self._read_body(node.body, dict(self.variables))
        self._define(node.name)

    def _read_all(self, nodes: Iterable[ast.expr | None]) -> None:
        for node in filter(None, nodes):
            self.read(node)

    def _read_body(self, body: list[ast.stmt], variables: Variables) -> None:
        outer = self.variables, self.guard
        self.variables = variables
        self.read_block(body)
        self.variables, self.guard = outer

    def _define(self, name: str) -> None:
        """The module's own summary knows what a definition at its top level is."""
        self.variables[name] = t.OPAQUE if self._scope.function else t.Global(name)


def _parameters(arguments: ast.arguments, has_receiver: bool = False) -> Variables:
    positional = [*arguments.posonlyargs, *arguments.args]
    others = filter(None, [arguments.vararg, *arguments.kwonlyargs, arguments.kwarg])
    variables: Variables = {parameter.arg: t.OPAQUE for parameter in (*positional, *others)}
    if positional and has_receiver:
        variables[positional[0].arg] = t.Argument(positional[0].arg, None, None, True)
    return variables
