"""A module cut into the parts that a record tells apart: functions, methods, classes and other statements."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from m2m.testrun.record.effects import Effects, Function, effects_of, is_plain_decorator, root_of
from m2m.testrun.record.mentions import Mentions, mentions_in
from m2m.testrun.record.untyped import NOT_AT_RUN_TIME, untyped

NAMELESS = "<statements>"
AS_SCRIPT = "<main>"
_KEEPS = re.compile(r"cache|memo|lazy|once|singleton", re.IGNORECASE)


class PartKind(Enum):
    FUNCTION = auto()
    CLASS = auto()
    IMPORT = auto()
    ASSIGNMENT = auto()
    SCRIPT = auto()
    """What runs only where the module is the program."""
    OTHER = auto()


@dataclass
class Part:
    """All statements of a module that bind one name, such as `LIMIT`, `Engine` or `Engine.step`."""

    key: str
    kind: PartKind
    nodes: list[ast.stmt] = field(default_factory=list)
    guards: list[ast.AST] = field(default_factory=list)
    """What decides whether the statements run: the tests of `if`, and what a `try` attempts."""
    branches: list[str] = field(default_factory=list)
    is_deferred: bool = False
    """Whether its module keeps annotations as strings."""

    @property
    def name(self) -> str:
        return self.key.rpartition(".")[2]

    @property
    def owner(self) -> str:
        """The key of its class, if it has one."""
        return self.key.rpartition(".")[0]

    @property
    def functions(self) -> list[Function]:
        return [node for node in self.nodes if isinstance(node, Function)]

    @cached_property
    def text(self) -> tuple[str, ...]:
        """Differs wherever the code does, docstrings aside."""
        nodes = (*self.guards, *self._at_import, *self._bodies, *self._signatures)
        return (*self.branches, *self._kinds, *map(ast.dump, nodes), str(self.is_deferred and self._is_annotated))

    def differs_in_types(self, other: "Part", with_signatures: bool) -> bool:
        """Whether two versions are plain functions that do the same. `with_signatures`: some code reads annotations."""
        if any(each.functions != each.nodes or each.is_decorated for each in (self, other)):
            return False
        mine, theirs = (
            (
                sorted(set(each.branches)),
                set(map(ast.dump, each.guards)),
                with_signatures and each.is_deferred,
                untyped(each.functions, each.is_deferred, with_signatures),
            )
            for each in (self, other)
        )
        return mine == theirs and (self.branches == other.branches or not self.guards)

    @cached_property
    def header(self) -> tuple[str, ...]:
        """Differs where a caller may fail, or be served otherwise, before any of the body runs."""
        parameters = (
            f"{kind} {getattr(each, 'arg', '')}"
            for function in self.functions
            for kind, value in ast.iter_fields(function.args)
            for each in (value if isinstance(value, list) else [value])
        )
        return (*parameters, *self.at_import_text)

    @property
    def at_import_text(self) -> tuple[str, ...]:
        return (*self.branches, *self._kinds, *map(ast.dump, (*self.guards, *self._at_import)))

    @property
    def annotations(self) -> list[tuple[bool, str]]:
        """Those of its functions' parameters and results, as code that inspects them gets them."""
        parameters = (node for each in self.functions for node in ast.walk(each.args) if isinstance(node, ast.arg))
        every = (*(each.annotation for each in parameters), *(each.returns for each in self.functions))
        return [(self.is_deferred, ast.dump(each)) for each in every if each]

    @cached_property
    def docstrings(self) -> list[str | None]:
        return [ast.get_docstring(node) for node in self.nodes if isinstance(node, Function | ast.ClassDef)]

    @cached_property
    def import_mentions(self) -> Mentions:
        """What it reads while its module is imported."""
        # A decorator may act on the annotations, as a class's may on those of its fields.
        typed = self._signatures if self.is_decorated else []
        return mentions_in([*self.guards, *self._at_import, *typed], annotations=self.kind is not PartKind.ASSIGNMENT)

    @cached_property
    def call_mentions(self) -> Mentions:
        """What it reads when it is called. A statement is called only through a lambda or the like in it."""
        if self.kind is PartKind.FUNCTION:
            return mentions_in([*self._bodies, *(function.args for function in self.functions)])
        return self.import_mentions

    @cached_property
    def effects(self) -> Effects:
        return effects_of(self.functions)

    @property
    def is_decorated(self) -> bool:
        """Whether a decorator may do anything with it, such as register it."""
        return not all(is_plain_decorator(each) for function in self.functions for each in function.decorator_list)

    @property
    def is_cached(self) -> bool:
        """Whether a decorator is named like one that keeps its results."""
        return any(_KEEPS.search(ast.unparse(each)) for function in self.functions for each in function.decorator_list)

    @cached_property
    def callees(self) -> set[str]:
        """The variables by way of which it calls something at import."""
        nodes = (node for top in self._at_import for node in ast.walk(top))
        return {root_of(node.func) for node in nodes if isinstance(node, ast.Call)}

    @cached_property
    def handed_over(self) -> set[str]:
        """The variables that it may alter at import, by calling a method of theirs or passing them to a call."""
        nodes = [node for top in self._at_import for node in ast.walk(top)]
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        decorators = (each for node in self.nodes for each in getattr(node, "decorator_list", ()))
        receivers = [each for each in (*(call.func for call in calls), *decorators) if isinstance(each, ast.Attribute)]
        arguments = (each for call in calls for each in (*call.args, *(word.value for word in call.keywords)))
        return set(filter(None, map(root_of, (*receivers, *arguments))))

    @cached_property
    def _at_import(self) -> list[ast.AST]:
        return [inner for node in self.nodes for inner in _run_at_import(node)]

    @cached_property
    def evaluated_types(self) -> Mentions:
        """What its annotations read while its module is imported."""
        return mentions_in([] if self.is_deferred else [*self._signatures, *self._at_import], annotations=True)

    @property
    def _kinds(self) -> list[str]:
        return [type(node).__name__ for node in self.nodes]

    @property
    def _is_annotated(self) -> bool:
        if self.kind is PartKind.CLASS:
            return any(isinstance(node, ast.AnnAssign) for node in self._at_import)
        nodes = (node for top in self.functions for node in ast.walk(top))
        return any(getattr(node, "annotation", None) or getattr(node, "returns", None) for node in nodes)

    @property
    def _bodies(self) -> list[ast.stmt]:
        return [statement for function in self.functions for statement in function.body if not _is_text(statement)]

    @property
    def _signatures(self) -> list[ast.AST]:
        return [each for function in self.functions for each in (function.args, function.returns) if each]


class Parts:
    """The parts of one module, by key. Raises `SyntaxError` for source that this Python cannot parse."""

    def __init__(self, source: bytes) -> None:
        self.by_key: dict[str, Part] = {}
        self._lines: dict[int, list[str]] = {}
        self.sources: dict[str, str] = {}
        """The top-level package from which each imported name comes. Empty for a relative import."""
        self._add_all(parse(source).body, "", [], "")
        for part in self.by_key.values():
            part.is_deferred = self.sources.get("annotations") == "__future__"

    def at(self, line: int) -> list[str]:
        """The keys of the innermost parts that hold a line."""
        return self._lines.get(line, [])

    def _add_all(self, body: Iterable[ast.stmt], owner: str, guards: list[ast.AST], branch: str) -> None:
        for node in body:
            if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'" and not node.orelse:
                self._add({AS_SCRIPT: node}, node, PartKind.SCRIPT, guards, branch)
            elif isinstance(node, ast.If | ast.Try):
                self._add_branches(node, owner, guards, branch)
            elif isinstance(node, Function | ast.ClassDef):
                kind = PartKind.CLASS if isinstance(node, ast.ClassDef) else PartKind.FUNCTION
                self._add({owner + node.name: node}, node, kind, guards, branch)
                if isinstance(node, ast.ClassDef):
                    self._add_all(node.body, f"{owner}{node.name}.", [], "")
            elif owner or _is_text(node):
                continue
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self._add(dict(self._imports(node)), node, PartKind.IMPORT, guards, branch)
            elif names := _assigned(node):
                self._add(dict.fromkeys(names, node), node, PartKind.ASSIGNMENT, guards, branch)
            elif name := self._altered(node):
                self._add({name: node}, node, PartKind.ASSIGNMENT, guards, branch)
            else:
                self._add({NAMELESS: node}, node, PartKind.OTHER, guards, branch)

    def _altered(self, node: ast.stmt) -> str:
        """The object, made in this module, of which a statement sets an attribute or an item, or calls a method."""
        match node:
            case ast.Assign(targets=[target]) | ast.Expr(value=ast.Call(func=ast.Attribute() as target)):
                part = self.by_key.get(root_of(target))
            case _:
                return ""
        is_made_here = part and isinstance(getattr(part.nodes[0], "value", None), ast.Call | ast.Dict | ast.List)
        return part.key if part and (is_made_here or part.is_decorated) else ""

    def _add_branches(self, node: ast.If | ast.Try, owner: str, guards: list[ast.AST], branch: str) -> None:
        own: list[ast.AST]
        if isinstance(node, ast.If):
            own = [node.test]
            blocks = [[] if ast.unparse(node.test) in NOT_AT_RUN_TIME else node.body, node.orelse]
        else:
            own = [inner for each in node.body for inner in _run_at_import(each)]
            own += [handler.type for handler in node.handlers if handler.type]
            blocks = [node.body, node.orelse, node.finalbody, *(handler.body for handler in node.handlers)]
        for number, block in enumerate(blocks):
            self._add_all(block, owner, [*guards, *own], f"{branch}{number}")

    def _imports(self, node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, ast.stmt]]:
        """Each name with a statement of its own, so that adding one name does not change the others."""
        for alias in node.names:
            if isinstance(node, ast.Import):
                name, top = alias.asname or alias.name.partition(".")[0], alias.name.partition(".")[0]
                yield name, ast.Import([alias])
            else:
                name, top = alias.asname or alias.name, "" if node.level else (node.module or "").partition(".")[0]
                yield name, ast.ImportFrom(node.module, [alias], node.level)
            self.sources[name] = top

    def _add(
        self, bound: dict[str, ast.stmt], whole: ast.stmt, kind: PartKind, guards: list[ast.AST], branch: str
    ) -> None:
        for key, node in bound.items():
            part = self.by_key.setdefault(key, Part(key, kind))
            part.kind = min(part.kind, kind, key=lambda each: each.value)
            part.nodes.append(node)
            part.guards += guards
            part.branches.append(branch)
        first = min(each.lineno for each in (whole, *getattr(whole, "decorator_list", ())))
        self._lines |= {line: list(bound) for line in range(first, (whole.end_lineno or first) + 1)}


def parse(source: bytes) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (ValueError, RecursionError) as error:
        raise SyntaxError(str(error)) from error


def _assigned(node: ast.stmt) -> list[str]:
    """The names that a statement binds, if that is all it does."""
    if not isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return []
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    flat = [each for target in targets for each in getattr(target, "elts", [target])]
    return [each.id for each in flat] if all(isinstance(each, ast.Name) for each in flat) else []


def _run_at_import(node: ast.stmt) -> Iterator[ast.AST]:
    if isinstance(node, Function):
        yield from (*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults))
    elif isinstance(node, ast.ClassDef):
        yield from (*node.decorator_list, *node.bases, *node.keywords)
        yield from (each for each in node.body if not isinstance(each, Function | ast.ClassDef) and not _is_text(each))
    else:
        yield node


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
