"""Whether an import can go once nothing reads its name. Importing a module runs it, which may register or patch."""

import ast
import builtins
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.imports import Binding
from m2m.codemod.editing.source_file import SourceFile
from m2m.semantic.layout import DownstreamLayout
from m2m.semantic.syntax.file_names import FileNames, Function, dotted, last_name
from m2m.semantic.syntax.parse import UnreadableSource

_HARMLESS = sys.stdlib_module_names | {"pytest", "packaging", "typing_extensions"}


@dataclass(frozen=True)
class ImportClause:
    """One name in an import statement."""

    binding: Binding
    line: int
    module: str
    """The module that it loads."""
    path: str | None
    """That module's file, if it is the downstream's."""
    typing_only: bool
    unconditional: bool


@dataclass
class ImportEffects:
    edits: Edits
    _inert: dict[str, bool] = field(default_factory=dict)
    _storing: dict[str, bool] = field(default_factory=dict)
    _loaded: dict[str, list[str]] = field(default_factory=dict)

    def must_stay(self, path: str, gate_names: Collection[str]) -> dict[Binding, ImportClause]:
        """The imports of a file that only the removed code read, and whose modules may do something when loaded.

        `gate_names` are those that the gates themselves were written with. Their modules are there to answer a
        question, so they count as harmless unless their own top level shows an effect.
        """
        old, source = self.edits.originals[path].names, self.edits[path]
        clauses = list(self._clauses(source))
        unused = {c.binding for c in clauses if _reads(old, c.binding) and not _reads(source.names, c.binding)}
        loaded = {clause.module for clause in clauses if clause.unconditional and clause.binding not in unused}
        return {
            clause.binding: clause
            for clause in clauses
            if clause.binding in unused
            and clause.module not in loaded
            and not self._is_harmless(clause, path, clause.binding[1].partition(".")[0] in gate_names)
        }

    def acting_lines(self, path: str) -> set[int]:
        """The lines of the imports that show an effect: nothing reads the name, or the module assigns elsewhere."""
        source = self.edits[path]
        clauses = (clause for clause in self._clauses(source) if clause.unconditional)
        exports = path.endswith("__init__.py")
        return {
            clause.line
            for clause in clauses
            if (clause.path and self._patches(clause.path, set()))
            or not (exports or _reads(source.names, clause.binding) or self._is_harmless(clause, path))
        }

    def _patches(self, path: str, seen: set[str]) -> bool:
        """Whether loading a downstream module, or one that it loads, stores into something that it imported."""
        if path in seen:
            return False
        seen.add(path)
        try:
            if path not in self._storing:
                names = self.edits[path].names
                self._storing[path] = any(_stores_into_import(node, names) for node in _top_level(names.module))
                self._loaded[path] = [c.path for c in self._clauses(self.edits[path]) if c.path and c.unconditional]
        except (SyntaxError, UnreadableSource):
            return True
        return self._storing[path] or any(self._patches(other, seen) for other in self._loaded[path])

    def _is_harmless(self, clause: ImportClause, importer: str, serves_gates: bool = False) -> bool:
        if clause.typing_only:
            return True
        if clause.path is None:
            return serves_gates or clause.module.partition(".")[0] in _HARMLESS
        # A package is loaded before any module in it.
        if clause.path.endswith("__init__.py") and importer.startswith(clause.path.removesuffix("__init__.py")):
            return True
        try:
            if serves_gates:
                return not any(map(_acts, _top_level(self.edits[clause.path].names.module)))
            return self._is_inert(clause.path)
        except (SyntaxError, UnreadableSource):
            return False

    def _is_inert(self, path: str) -> bool:
        """Whether loading a downstream module only defines its own names."""
        if path not in self._inert:
            self._inert[path] = False  # for an import cycle
            source = self.edits[path]
            nodes = _top_level(source.names.module)
            imports = (clause for clause in self._clauses(source) if clause.binding[0] not in source.names.functions)
            self._inert[path] = not any(_acts(node) or _runs_other_code(node, source.names) for node in nodes) and all(
                self._is_harmless(clause, path) for clause in imports
            )
        return self._inert[path]

    def _clauses(self, source: SourceFile) -> Iterator[ImportClause]:
        for scope, parent, node in source.names.places:
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            for alias in node.names:
                module = source.names.imported(node, alias)
                if isinstance(node, ast.ImportFrom) and not self._layout.path_of(module):
                    module = module.rpartition(".")[0]
                typing_only = (
                    isinstance(parent, ast.If) and last_name(parent.test) == "TYPE_CHECKING" and node in parent.body
                )
                binding, path = (scope, alias.asname or alias.name), self._layout.path_of(module)
                yield ImportClause(binding, node.lineno, module, path, typing_only, isinstance(parent, ast.Module))

    @cached_property
    def _layout(self) -> DownstreamLayout:
        return DownstreamLayout(dict.fromkeys(self.edits.originals, ""))


def _reads(names: FileNames, binding: Binding) -> bool:
    scope, name = binding
    return names.may_read(scope, name)


def _top_level(module: ast.Module) -> Iterator[ast.AST]:
    """The nodes that run when a module is loaded."""
    pending: list[ast.AST] = [module]
    while pending:
        yield (node := pending.pop())
        pending += [node.args, *node.decorator_list] if isinstance(node, Function) else ast.iter_child_nodes(node)


def _acts(node: ast.AST) -> bool:
    """Whether a node is there for its effect: a call whose result is dropped, or a store into another object."""
    if isinstance(node, ast.Attribute | ast.Subscript):
        return not isinstance(node.ctx, ast.Load)
    return isinstance(node, ast.AugAssign) or (isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant))


def _stores_into_import(node: ast.AST, names: FileNames) -> bool:
    match node:
        case ast.Attribute(owner, _, ast.Store()) | ast.Subscript(owner, _, ast.Store()):
            return bool(names.resolve(owner))
        case ast.Call(ast.Name("setattr"), [owner, *_]):
            return bool(names.resolve(owner))
    return False


def _runs_other_code(node: ast.AST, names: FileNames) -> bool:
    """Whether a node calls, decorates with or derives from anything outside the standard library."""
    used = [node.func] if isinstance(node, ast.Call) else getattr(node, "decorator_list", [])
    if isinstance(node, ast.ClassDef):
        used = [*used, *node.bases, *(keyword.value for keyword in node.keywords)]

    def is_standard(callee: ast.expr) -> bool:
        origins = names.resolve(callee)
        return all(o.partition(".")[0] in _HARMLESS for o in origins) if origins else hasattr(builtins, dotted(callee))

    return not all(is_standard(each) for each in used if not isinstance(each, ast.Call))
