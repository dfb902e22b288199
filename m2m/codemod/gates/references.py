"""How the other files of the downstream depend on one name of a module."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import PurePosixPath

from m2m.codemod.editing.source_file import SourceFile
from m2m.semantic.layout import module_name
from m2m.semantic.syntax.file_names import Span, bound_name, string
from m2m.semantic.syntax.parse import UnreadableSource


class How(Enum):
    IMPORTS = auto()
    """`from module import name`"""
    READS = auto()
    """`module.name`"""
    REPLACES = auto()
    """It assigns the name, or gives it as a string, as a mock does."""
    UNKNOWN = auto()
    """It has `from module import *` or cannot be parsed, and the name is in its text."""


@dataclass(frozen=True)
class NameReference:
    path: str
    line: int
    how: How
    span: Span | None = None
    binding: tuple[str, str] | None = None
    """The scope and the local name of an import."""


def references(sources: Iterable[SourceFile], path: str, name: str) -> list[NameReference]:
    module, folder = module_name(path), PurePosixPath(path).parent
    found: list[NameReference] = []
    for source in sources:
        if source.path == path or name.encode() not in source.data:
            continue
        # Only a relative import reaches a module without spelling its name.
        if module.rpartition(".")[2].encode() in source.data or PurePosixPath(source.path).is_relative_to(folder):
            try:
                found += _references(source, module, name)
            except (SyntaxError, UnreadableSource):
                found.append(NameReference(source.path, 1, How.UNKNOWN))
    return found


def _references(source: SourceFile, module: str, name: str) -> Iterator[NameReference]:
    names = source.names

    def means(candidates: list[str], target: str) -> bool:
        return any(f".{target}".endswith(f".{candidate}") for candidate in candidates if "." in candidate)

    def is_module(node: ast.expr) -> bool:
        return means([f"{origin}.{name}" for origin in names.resolve(node)], f"{module}.{name}")

    for scope, _, node in names.places:
        match node:
            case ast.ImportFrom(names=aliases):
                for alias in aliases:
                    if means([names.imported(node, alias)], f"{module}.{name}"):
                        yield NameReference(source.path, node.lineno, How.IMPORTS, binding=(scope, bound_name(alias)))
                    elif means([names.imported(node, alias)], f"{module}.*"):
                        yield NameReference(source.path, node.lineno, How.UNKNOWN)
            case ast.Attribute(owner, attribute, context) if attribute == name and is_module(owner):
                how = How.READS if isinstance(context, ast.Load) else How.REPLACES
                yield NameReference(source.path, node.lineno, how, Span.of(node))
            case ast.Call(_, [owner, second, *_]) if string(second) == name and is_module(owner):
                yield NameReference(source.path, node.lineno, How.REPLACES)
            case ast.Constant(str(text)) if means([text], f"{module}.{name}"):
                yield NameReference(source.path, node.lineno, How.REPLACES)
