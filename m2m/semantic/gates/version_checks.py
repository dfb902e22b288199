"""Conditions on the upstream's version, such as `Version(lib.__version__) >= Version("1.2")`."""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from packaging.version import Version

from m2m.semantic.syntax.file_names import FileNames, last_name, string

_TEXT_NAMES = ("__version__",)
_TUPLE_NAMES = ("__version_tuple__", "__version_info__", "version_tuple", "version_info")
_METADATA = ("importlib.metadata.version", "importlib_metadata.version")
_PARSERS = ("packaging.version.Version", "packaging.version.parse", "pkg_resources.parse_version")
_PARTS = ("release", "major", "minor", "micro", "base_version", "public")
_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, group: item in group,
    ast.NotIn: lambda item, group: item not in group,
}


@dataclass(frozen=True)
class VersionCheck:
    node: ast.expr
    names: FileNames
    packages: tuple[str, ...]

    @classmethod
    def of(cls, node: ast.AST, names: FileNames, packages: tuple[str, ...]) -> "VersionCheck | None":
        """The check that a node is, if it compares the version of one of `packages` with a written one."""
        if not (isinstance(node, ast.Compare) or (isinstance(node, ast.Call) and last_name(node.func) == "startswith")):
            return None
        check = cls(node, names, packages)
        return check if any(map(check._reader, check._parts())) and check.named() else None

    def named(self) -> list[str]:
        """The versions written in the condition."""
        written = (_written_version(part) for part in self._parts())
        return [text for text in written if re.match(r"v?\d", text)]

    def value(self, version: str) -> bool | None:
        """The outcome where the upstream has this version, or None if the condition is too involved to tell."""
        try:
            return bool(self._evaluate(self.node, version))
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            return None

    def _parts(self) -> Iterator[ast.AST]:
        """The nodes of the condition, and of the values of the names in it."""
        pending, seen = [self.node], set()
        while pending:
            for part in ast.walk(pending.pop()):
                yield part
                if isinstance(part, ast.Name) and part.id in self.names.values and part.id not in seen:
                    seen.add(part.id)
                    pending.append(self.names.values[part.id])

    def _reader(self, node: ast.AST) -> Callable[[str], object] | None:
        """How a node that reads the upstream's version presents it."""
        if isinstance(node, ast.Call) and node.args and set(self.names.resolve(node.func)) & set(_METADATA):
            return str if (string(node.args[0]) or "").replace("-", "_") in self.packages else None
        for name in self.names.resolve(node):
            if name.partition(".")[0] in self.packages and name.endswith(_TEXT_NAMES + _TUPLE_NAMES):
                return str if name.endswith(_TEXT_NAMES) else _as_tuple
        return None

    def _evaluate(self, node: ast.expr | None, version: str) -> Any:
        if node is None:
            return None
        if reader := self._reader(node):
            return reader(version)
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._evaluate(self.names.values[name], version)
            case ast.Tuple(items) | ast.Set(items):
                return tuple(self._evaluate(item, version) for item in items)
            case ast.List(items):
                return [self._evaluate(item, version) for item in items]
            case ast.Slice(lower, upper, None):
                return slice(self._evaluate(lower, version), self._evaluate(upper, version))
            case ast.Subscript(whole, index):
                return self._evaluate(whole, version)[self._evaluate(index, version)]
            case ast.Attribute(whole, part) if part in _PARTS:
                return getattr(self._evaluate(whole, version), part)
            case ast.Compare(left, operators, rights):
                pairs = pairwise(self._evaluate(operand, version) for operand in (left, *rights))
                return all(_COMPARISONS[type(op)](*pair) for op, pair in zip(operators, pairs, strict=True))
            case ast.Call(function, arguments, []):
                return self._call(function, arguments, version)
            case ast.GeneratorExp(ast.Call(ast.Name("int"), [ast.Name()]), [ast.comprehension(_, items, [])]):
                return map(int, self._evaluate(items, version))
        raise ValueError

    def _call(self, function: ast.expr, arguments: list[ast.expr], version: str) -> Any:
        match function, arguments:
            case ast.Name("map"), [ast.Name("int"), items]:
                return map(int, self._evaluate(items, version))
            case ast.Name("tuple" | "int" as name), [argument]:
                return (tuple if name == "tuple" else int)(self._evaluate(argument, version))
            case ast.Attribute(text, "startswith" | "split" as method), _:
                values = [self._evaluate(argument, version) for argument in (text, *arguments)]
                return getattr(str, method)(*values)
            case _, [argument] if set(self.names.resolve(function)) & set(_PARSERS):
                return Version(self._evaluate(argument, version))
        raise ValueError


def _as_tuple(text: str) -> tuple[int | str, ...]:
    version = Version(text)
    return (*version.release, "dev") if version.is_prerelease else version.release


def _written_version(node: ast.AST) -> str:
    if isinstance(node, ast.Tuple):
        numbers = [item.value for item in node.elts if isinstance(item, ast.Constant)]
        return ".".join(str(number) for number in numbers if isinstance(number, int))
    if isinstance(node, ast.Compare):
        operands = (node.left, *node.comparators)
        return "".join(str(n.value) for n in operands if isinstance(n, ast.Constant) and isinstance(n.value, int))
    return string(node) or ""
