"""One version of a changed file: its lines, its classes and functions, and the code that each lane runs."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from m2m.explain.gates import BranchGates
from m2m.semantic.gates.sites import GateForm, GateSite
from m2m.semantic.syntax.blanking import code_of
from m2m.semantic.syntax.file_names import extent, string
from m2m.semantic.syntax.parse import UnreadableSource, decode_source, parse
from m2m.util.files import decode_text

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom
Phrase = tuple[str, ...]

_CONDITIONS = (ast.Name, ast.Compare, ast.UnaryOp, ast.BoolOp)
_WORD = re.compile(r"[^\W\d]\w*")
# Deeper code is described by its lines, since `ast.unparse` and the walks here recurse.
_DEEPEST = 150


def words(lines: Iterable[str]) -> set[str]:
    """The identifiers in some lines of code, leaving out comments."""
    return {word for line in lines for word in _WORD.findall(line.partition("#")[0])}


def phrases(code: str) -> set[Phrase]:
    """Each run of four words in some code. They stay the same however the code is formatted."""
    found = _WORD.findall(code)
    return set(zip(found, found[1:], found[2:], found[3:], strict=False))


def leaf(node: ast.AST) -> str:
    """The last name of `a.b.c`, `a.b.c(...)` or `a.b.c[...]`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=inner) | ast.Subscript(value=inner) | ast.Await(value=inner):
            return leaf(inner)
    return ""


class Code:
    """A file's content. One that is not Python, or cannot be parsed, has lines and no syntax tree."""

    def __init__(self, path: str, data: bytes, gates: BranchGates | None = None) -> None:
        self.path, self.data, self.gates = path, data, gates
        self.gate_functions = gates.functions if gates else ()
        self.lines: list[str] = []
        self._code_lines: list[str] = []
        self.tree: ast.Module | None = None
        self.nodes: list[ast.AST] = []
        try:
            is_python = path.endswith((".py", ".pyi"))
            text = decode_source(data) if is_python else decode_text(data)
            self.lines = self._code_lines = text.split("\n")
            if is_python:
                tree = parse(text)
                self._code_lines = code_of(text).split("\n")
                self._remove_docstrings(_all_nodes(tree))
                self.tree, self.nodes = tree, _all_nodes(tree)
        except (SyntaxError, UnreadableSource, RecursionError):
            pass
        self.body = self.tree.body if self.tree else []

    def _remove_docstrings(self, nodes: list[ast.AST]) -> None:
        """From the tree, and the `""` that stands for each from the lines of code."""
        for node in nodes:
            for block in (value for _, value in ast.iter_fields(node) if isinstance(value, list)):
                if docstrings := list(filter(_is_docstring, block)):
                    block[:] = [each for each in block if each not in docstrings] or [
                        ast.copy_location(ast.Pass(), docstrings[0])
                    ]
                for line in (each.lineno for each in docstrings):
                    self._code_lines[line - 1] = self._code_lines[line - 1].removesuffix('""').rstrip()

    def text(self, numbers: Iterable[int]) -> list[str]:
        """These lines without comments and docstrings, if the file is Python. Evidence is taken from this."""
        return [self._code_lines[number - 1] for number in numbers if number <= len(self._code_lines)]

    def as_written(self, numbers: Iterable[int]) -> list[str]:
        return [self.lines[number - 1] for number in numbers if number <= len(self.lines)]

    def with_code(self, numbers: Iterable[int]) -> list[int]:
        """Those of these lines that hold code."""
        return [number for number in numbers if "".join(self.text([number])).strip()]

    def shape(self, scope: str, bare: bool = False) -> list[str]:
        """A scope's syntax, without its comments and its layout. If `bare`, also without its signatures' types."""
        return [ast.dump(_without_types(node) if bare else node) for node in self.scopes.get(scope, ())]

    @cached_property
    def words(self) -> set[str]:
        return words(self._code_lines)

    @cached_property
    def phrases(self) -> set[Phrase]:
        return phrases("\n".join(self._code_lines))

    def strings(self, numbers: Iterable[int]) -> set[str]:
        """The string constants that lie on these lines."""
        wanted = set(numbers)
        constants = (node for node in self.nodes if isinstance(node, ast.Constant))
        return {text for node in constants if (text := string(node)) and not wanted.isdisjoint(_lines(node))}

    @cached_property
    def owners(self) -> dict[int, str]:
        """The class, function or method around each line. A nested function belongs to the one around it."""
        return {line: name for name, node in _definitions(self.body, "") for line in extent(node)}

    @cached_property
    def scopes(self) -> dict[str, list[Definition]]:
        """The definitions of each name. Gates may give it one for each lane."""
        scopes: dict[str, list[Definition]] = {}
        for name, node in _definitions(self.body, ""):
            scopes.setdefault(name, []).append(node)
        return scopes

    @cached_property
    def statements(self) -> dict[int, range]:
        """The lines of the simple statement around each line."""
        nodes = (node for node in self.nodes if isinstance(node, ast.stmt))
        return {line: extent(node) for node in nodes if not hasattr(node, "body") for line in extent(node)}

    @cached_property
    def imports(self) -> list[Import]:
        return [node for node in self.nodes if isinstance(node, Import)]

    @cached_property
    def aliases(self) -> dict[str, ast.expr]:
        """The module's names for a gate, as in `IS_OLD = version_is("1.0")`."""
        return {
            target.id: node.value
            for node in self.body
            if isinstance(node, ast.Assign | ast.AnnAssign)
            and node.value
            and (isinstance(node.value, _CONDITIONS) or node.value.lineno in self._site_lines)
            and not isinstance(node.value, ast.IfExp)
            and self._truth(node.value, None) is not None
            for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
            if isinstance(target, ast.Name)
        }

    @cached_property
    def gate_sites(self) -> list[GateSite]:
        return self.gates.find(self.data) if self.gates and self.tree else []

    @cached_property
    def gate_calls(self) -> list[tuple[int, str]]:
        """The line and the version of each call of a gate function."""
        return [(site.line, site.version) for site in self.gate_sites if site.form is GateForm.CALL and site.version]

    def has_gate(self, numbers: Iterable[int]) -> bool:
        """Whether one of these lines holds a gate, or a name for one."""
        numbers = list(numbers)
        names = {*self.gate_functions, *self.aliases}
        return not (self._gate_lines.isdisjoint(numbers) and names.isdisjoint(words(self.text(numbers))))

    @property
    def has_gates(self) -> bool:
        return bool(self._gate_lines)

    def lanes_served(self, numbers: Iterable[int], release: str) -> set[str | None]:
        """The lanes that have a branch of their own in the gates on these lines. None stands for main."""
        wanted, served = set(numbers), set[str | None]()
        for node in self.nodes:
            if isinstance(node, ast.If | ast.IfExp) and not wanted.isdisjoint(_lines(node.test)):
                on_main, on_release = self._truth(node.test, None), self._truth(node.test, release)
                if on_main != on_release:
                    taker = release if on_release or on_main is False else None
                    served |= {release, None} if node.orelse else {taker}
        return served

    @cached_property
    def _site_lines(self) -> set[int]:
        return {site.line for site in self.gate_sites if site.form is not GateForm.PROBE}

    @cached_property
    def _gate_lines(self) -> set[int]:
        """Also the tests that get their value from a gate in another file."""
        tests = (node.test for node in self.nodes if isinstance(node, ast.If | ast.IfExp))
        return self._site_lines | {test.lineno for test in tests if self._truth(test, None) is not None}

    def live(self, nodes: Iterable[ast.AST], release: str | None, nested: bool = True) -> Iterator[ast.AST]:
        """Every node that one lane can reach: main, or else that release. Without `nested`, not inside definitions."""
        for node in nodes:
            truth = self._truth(node.test, release) if isinstance(node, ast.If | ast.IfExp) else None
            if isinstance(node, ast.If) and truth is not None:
                taken = node.body if truth else node.orelse
                yield from self.live(taken, release, nested)
                if taken and isinstance(taken[-1], ast.Return | ast.Raise | ast.Continue):
                    return
            elif isinstance(node, ast.IfExp) and truth is not None:
                yield from self.live([node.body if truth else node.orelse], release, nested)
            else:
                yield node
                if nested or not isinstance(node, Definition):
                    for children in _children(node):
                        yield from self.live(children, release, nested)

    def chosen(self, value: ast.expr, release: str | None) -> ast.expr:
        """The side of `a if gate else b` that a lane takes."""
        while isinstance(value, ast.IfExp) and (truth := self._truth(value.test, release)) is not None:
            value = value.body if truth else value.orelse
        return value

    def _truth(self, test: ast.expr, release: str | None) -> bool | None:
        return self.gates.value(self.path, self.data, test, release) if self.gates else None


def _lines(node: ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and string(node.value) is not None


def _children(node: ast.AST) -> Iterator[list[ast.AST]]:
    """A node's children, block by block. Annotations say nothing about what runs."""
    for field, value in ast.iter_fields(node):
        if field not in ("annotation", "returns"):
            yield [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, ast.AST)]


def _without_types(definition: Definition) -> ast.Module:
    bare = ast.parse(ast.unparse(definition))
    for node in ast.walk(bare):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, Function):
            node.returns = None
    return bare


def _definitions(nodes: Iterable[ast.AST], prefix: str) -> Iterator[tuple[str, Definition]]:
    for node in nodes:
        if isinstance(node, Definition):
            yield prefix + node.name, node
            if isinstance(node, ast.ClassDef):
                yield from _definitions(node.body, f"{prefix}{node.name}.")
        elif not isinstance(node, ast.expr):
            yield from _definitions(ast.iter_child_nodes(node), prefix)


def _all_nodes(tree: ast.AST) -> list[ast.AST]:
    nodes, level = [], [tree]
    for _ in range(_DEEPEST):
        nodes += level
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return nodes
    raise RecursionError
