"""The project's own gate function: how a gate is spelled, and where it is imported from."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.imports import ImportSpec
from m2m.codemod.editing.source_file import SourceFile, UnsafeEdit
from m2m.codemod.gates.lane_values import gate_number
from m2m.semantic.gates.versions import same_version
from m2m.semantic.layout import DownstreamLayout, is_test, module_name
from m2m.semantic.syntax.file_names import Function, bound_name
from m2m.semantic.syntax.parse import UnreadableSource

_IMPORTS_ASKED = 9


@dataclass(frozen=True)
class _Scopes:
    """Where one file binds the gate function."""

    functions: dict[int, list[Function]]
    """Those around each line, the outermost first."""
    binding: set[Function]
    top: list[ast.stmt]

    @classmethod
    def of(cls, source: SourceFile, binds: Callable[[ast.AST], bool]) -> "_Scopes":
        every = [function for functions in source.names.functions.values() for function in functions]
        around: dict[int, list[Function]] = {}
        for function in every:
            for line in range(function.lineno + 1, (function.end_lineno or 0) + 1):
                around.setdefault(line, []).append(function)
        binding = {function for function in every if any(map(binds, ast.walk(function)))}
        return cls(around, binding, list(filter(binds, source.names.module.body)))


@dataclass
class GateFunction:
    files: Edits
    functions: tuple[str, ...]
    tag: str
    _scopes: dict[str, _Scopes] = field(default_factory=dict)

    @cached_property
    def name(self) -> str:
        return self.functions[0].strip().rpartition(".")[2]

    @cached_property
    def condition(self) -> str:
        """The code of a test that is true only on the release lane, spelled as most existing gates are."""
        pattern = re.compile(rf"\b{re.escape(self.name)}\(([\"'])([\w.+!-]+)\1\)".encode())
        calls = (match for source in self.files for match in pattern.finditer(source.data))
        written = Counter(match[0].decode() for match in calls if same_version(match[2].decode(), self.tag))
        return written.most_common(1)[0][0] if written else f'{self.name}("{gate_number(self.tag)}")'

    def needed_import(self, source: SourceFile, line: int) -> ImportSpec | None:
        """What a file must import to have a gate at a line. It raises where no import would do."""
        if source.path not in self._scopes:
            self._scopes[source.path] = _Scopes.of(source, self._binds)
        scopes = self._scopes[source.path]
        around = scopes.functions.get(line, [])
        for function in reversed(around):
            if function in scopes.binding:
                if any(self._binds(node) and node.lineno < line for node in function.body):
                    return None
                raise UnsafeEdit(f"`{function.name}` binds `{self.name}` itself, and not before this line")
        if any(around or node.lineno < line for node in scopes.top):
            return None
        if source.path in self._imported_first:
            raise UnsafeEdit(f"this runs before `{self.name}` is defined, so it cannot have a gate")
        return ImportSpec(self._module, self.name)

    def _binds(self, node: ast.AST) -> bool:
        if isinstance(node, ast.ImportFrom):
            return self.name in map(bound_name, node.names)
        return isinstance(node, ast.FunctionDef) and node.name == self.name

    @cached_property
    def _layout(self) -> DownstreamLayout:
        return DownstreamLayout(self.files.tree.blobs)

    @cached_property
    def _module(self) -> str:
        """The gate function's module: as the settings give it, as most files import it, or where it is defined."""
        if module := self.functions[0].strip().rpartition(".")[0]:
            return module
        imports: Counter[str] = Counter()
        homes = []
        for source in (source for source in self.files if self.name.encode() in source.data):
            for node in filter(self._binds, _run_at_import(source)):
                if isinstance(node, ast.ImportFrom):
                    imports[node.module or ""] += not node.level
                elif not is_test(source.path):
                    homes.append(source.path)
            if imports.total() >= _IMPORTS_ASKED:
                break
        if imports.total():
            return imports.most_common(1)[0][0]
        if len(homes) != 1:
            raise UnsafeEdit(f"it is not clear where `{self.name}` comes from: give `gates.equals` its dotted name")
        return self._import_name(homes[0])

    def _import_name(self, path: str) -> str:
        folders = path.split("/")[:-1]
        inits = ("/".join([*folders[: n + 1], "__init__.py"]) for n in range(len(folders)))
        packages = (n for n, init in enumerate(inits) if init in self._layout.blobs)
        root = folders[: next(packages, folders[:1] == ["src"])]
        return module_name(path, "".join(f"{folder}/" for folder in root))

    @cached_property
    def _imported_first(self) -> set[str]:
        """The files that run while the gate function's module is being imported, and so cannot import from it."""
        found: set[str] = set()
        pending = [self._module]
        while pending:
            path = self._layout.path_of(pending.pop())
            if path and path not in found:
                found.add(path)
                pending += self._imports_of(self.files[path])
        return found

    def _imports_of(self, source: SourceFile) -> Iterator[str]:
        for node in _run_at_import(source):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for name in (source.names.imported(node, alias) for alias in node.names):
                    # The packages around the gate function's module have been started before it.
                    parents = (name.rsplit(".", up)[0] for up in range(name.count(".") + 1))
                    yield from (parent for parent in parents if not self._module.startswith(f"{parent}."))


def _run_at_import(source: SourceFile) -> Iterator[ast.stmt]:
    """The statements outside functions, but for those that only a type checker reads."""
    with suppress(SyntaxError, UnreadableSource):
        pending: list[ast.AST] = list(source.names.module.body)
        while pending:
            node = pending.pop()
            if isinstance(node, ast.stmt):
                yield node
            if isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test):
                pending += node.orelse
            elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
                pending += ast.iter_child_nodes(node)
