"""What retired gates leave behind for a person to tidy."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.source_file import SourceFile
from m2m.codemod.gates.aliases import new_constants
from m2m.codemod.gates.skip_marks import MARKS
from m2m.semantic.gates.versions import bare_version
from m2m.semantic.layout import module_name
from m2m.semantic.syntax.file_names import Function, assignment, last_name
from m2m.semantic.syntax.parse import UnreadableSource


class Leftover(msgspec.Struct, frozen=True, order=True):
    """A place in the downstream, with the reason for which it is listed."""

    file: str
    line: int
    text: str
    reason: str = ""


def leftovers(edits: Edits, version: str) -> list[Leftover]:
    return [
        *_comments(edits, version),
        *_constants(edits),
        *_fixed_conditions(edits),
        *_unread(edits),
        *_orphans(edits),
    ]


def _comments(edits: Edits, version: str) -> Iterator[Leftover]:
    mention = re.compile(rf"#.*(?<![\d.]){re.escape(bare_version(version))}(?!\.?\d).*")
    for path in edits.paths:
        for number, line in enumerate(edits[path].lines, 1):
            if found := mention.search(line):
                yield Leftover(path, number, found[0].strip(), f"a comment still speaks of {bare_version(version)}")


def _constants(edits: Edits) -> Iterator[Leftover]:
    for path in edits.paths:
        for alias, line in new_constants(edits.originals[path], edits[path]).items():
            yield Leftover(path, line, alias.name, f"`{alias.name}` is now always {alias.value}")


def _fixed_conditions(edits: Edits) -> Iterator[Leftover]:
    """Where a gate became a plain `True` or `False`, and what depends on it was not simplified."""
    for path in edits.paths:
        old = {(scope, ast.unparse(node)) for scope, _, node in edits.originals[path].names.places if _fixed(node)}
        for scope, _, node in edits[path].names.places:
            if (value := _fixed(node)) and (scope, text := ast.unparse(node)) not in old:
                yield Leftover(path, value.lineno, text.partition("\n")[0], f"this is now always {value.value!r}")


def _fixed(node: ast.AST) -> ast.Constant | None:
    match node:
        case ast.FunctionDef(body=[ast.Return(value)] | [ast.Expr(ast.Constant()), ast.Return(value)]):
            pass
        case ast.NamedExpr(value=value) | ast.match_case(guard=value):
            pass
        case ast.Call(function, [value, *_]) if last_name(function) in MARKS:
            pass
        case _:
            return None
    return value if isinstance(value, ast.Constant) and isinstance(value.value, bool) else None


def _unread(edits: Edits) -> Iterator[Leftover]:
    """The local variables, and the private names of a module, that only the removed code read."""
    for path in edits.paths:
        old, new = edits.originals[path].names, edits[path].names
        for scope, _, node in new.places:
            if not isinstance(node, ast.stmt):
                continue
            name = node.name if isinstance(node, Function | ast.ClassDef) else (assignment(node) or ("",))[0]
            own = bool(name) and (scope in new.functions or (not scope and name.startswith("_")))
            if own and not new.may_read(scope, name) and old.may_read(scope, name):
                yield Leftover(path, node.lineno, name, f"only the removed code read `{name}`")


def _orphans(edits: Edits) -> Iterator[Leftover]:
    """The modules that only the removed code imported."""
    dropped = _imported(edits.originals[path] for path in edits.paths) - _imported(edits[path] for path in edits.paths)
    for path in edits.originals:
        if not path.endswith("__init__.py") and _is_among(path, dropped):
            stem = module_name(path).rpartition(".")[2].encode()
            if not _is_among(path, _imported(source for source in edits if stem in source.data)):
                yield Leftover(path, 1, module_name(path), "nothing imports this module any more")


def _is_among(path: str, names: set[str]) -> bool:
    parts = module_name(path).split(".")
    return any(".".join(parts[start:]) in names for start in range(max(len(parts) - 1, 1)))


def _imported(sources: Iterable[SourceFile]) -> set[str]:
    """Each dotted name that is imported, with the packages above it."""
    names = set()
    for source in sources:
        with suppress(SyntaxError, UnreadableSource):
            for node in source.names.nodes:
                if isinstance(node, ast.Import | ast.ImportFrom):
                    names |= {source.names.imported(node, alias) for alias in node.names}
    return {name.rsplit(".", cut)[0] for name in names for cut in range(name.count(".") + 1)}
