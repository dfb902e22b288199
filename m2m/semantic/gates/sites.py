"""The places in one file that ask which version of the upstream is there."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from packaging.utils import canonicalize_name

from m2m.semantic.gates.comparisons import compared_version
from m2m.semantic.syntax.file_names import FileNames, Span, last_name, string
from m2m.semantic.syntax.parse import decode_source, parse

_MAY_COMPARE = re.compile(rb"__version|version_tuple|version_info|\bVERSION\b")
_MAY_READ_METADATA = re.compile(rb"importlib[._]metadata|from importlib import.*metadata|pkg_resources")
_MAY_PROBE = re.compile(rb"hasattr|ImportError|ModuleNotFoundError")
_GATES = (ast.Call, ast.Compare, ast.Try)
_CHOOSERS = (ast.If, ast.IfExp, ast.BoolOp, ast.UnaryOp, ast.Assign, ast.AnnAssign, ast.Return)
_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError")


class GateForm(StrEnum):
    CALL = "call"
    """A call of a function in `gates.equals`."""
    COMPARISON = "comparison"
    """A condition on `__version__` or on a version tuple."""
    PROBE = "probe"
    """`hasattr`, or an import under `except ImportError`. It names no version."""


@dataclass(frozen=True, kw_only=True)
class GateSite:
    form: GateForm
    span: Span
    text: str
    """The gate as code on one line."""
    scope: str
    """The class or function around it, such as `Runner.step`."""
    version: str | None = None
    """The version that it names, where the file tells."""
    argument: Span | None = None
    """Where a call's version stands."""
    symbols: tuple[str, ...] = ()
    """The upstream names that a probe asks for."""
    path: str = ""
    source: bytes = field(default=b"", compare=False, repr=False)
    """The file that it stands in, for those who evaluate it."""

    @property
    def line(self) -> int:
        return self.span.line


def find_gates(
    source: bytes,
    functions: Sequence[str],
    packages: Sequence[str] = (),
    is_upstream: Callable[[str], bool] | None = None,
) -> list[GateSite]:
    """The gates in a file, in order. Without `packages`, only the calls of `functions` are looked for.

    `is_upstream` says whether the upstream is installed under a distribution name; by default, under a package's.

    Raises SyntaxError or UnreadableSource, but only for a file that may hold a gate: no other is parsed.
    """
    wanted = tuple(function.strip().rpartition(".")[2] for function in functions)
    upstream = tuple(package for package in packages if package.encode() in source)
    calls = any(function.encode() in source for function in wanted)
    compares, probes = (bool(upstream and hint.search(source)) for hint in (_MAY_COMPARE, _MAY_PROBE))
    compares = compares or bool(packages and _MAY_READ_METADATA.search(source))
    if not (calls or compares or probes):
        return []
    names = FileNames(parse(decode_source(source)))
    is_upstream = is_upstream or (lambda name: canonicalize_name(name) in map(canonicalize_name, packages))
    sites = []
    for scope, parent, node in names.places:
        # A value that is thrown away decides nothing.
        if not isinstance(node, _GATES) or isinstance(parent, ast.Expr):
            continue
        if calls:
            sites.append(_call(node, scope, names, wanted))
        if (
            compares
            and isinstance(node, ast.expr)
            and (version := compared_version(node, names, packages, is_upstream))
        ):
            span, text = Span.of(node), _code(node)
            sites.append(GateSite(form=GateForm.COMPARISON, span=span, text=text, scope=scope, version=version))
        # Nor does `hasattr` in an assertion or an argument.
        if probes and (isinstance(node, ast.Try) or isinstance(parent, _CHOOSERS)):
            sites.append(_probe(node, scope, names, upstream))
    return sorted(filter(None, sites), key=lambda site: site.span)


def _call(node: ast.AST, scope: str, names: FileNames, functions: tuple[str, ...]) -> GateSite | None:
    if not isinstance(node, ast.Call):
        return None
    spellings = {last_name(node.func), *(origin.rpartition(".")[2] for origin in names.resolve(node.func))}
    if spellings.isdisjoint(functions):
        return None
    arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
    argument = arguments[0] if len(arguments) == 1 else None
    version = string(names.values.get(argument.id) if isinstance(argument, ast.Name) else argument)
    place = Span.of(argument) if argument else None
    return GateSite(
        form=GateForm.CALL, span=Span.of(node), text=_code(node), scope=scope, version=version, argument=place
    )


def _probe(node: ast.AST, scope: str, names: FileNames, packages: tuple[str, ...]) -> GateSite | None:
    def of_upstream(symbols: list[str]) -> tuple[str, ...]:
        return tuple(symbol for symbol in symbols if "." in symbol and symbol.partition(".")[0] in packages)

    match node:
        case ast.Call(ast.Name("hasattr"), [owner, ast.Constant(str(name))]):
            symbols = of_upstream([f"{origin}.{name}" for origin in names.resolve(owner)[:1]])
            span, text = Span.of(node), _code(node)
        case ast.Try(body, handlers) if any(map(_catches_import_error, handlers)):
            imports = [statement for statement in body if isinstance(statement, ast.Import | ast.ImportFrom)]
            clauses = [(line, alias) for line in imports for alias in line.names if not getattr(line, "level", 0)]
            symbols = of_upstream([names.imported(*clause).removesuffix(".*") for clause in clauses])
            span, text = Span(node.lineno, node.col_offset, node.lineno, 0), f"try: import {', '.join(symbols)}"
        case _:
            return None
    return GateSite(form=GateForm.PROBE, span=span, text=text, scope=scope, symbols=symbols) if symbols else None


def _catches_import_error(handler: ast.ExceptHandler) -> bool:
    return handler.type is not None and any(last_name(node) in _IMPORT_ERRORS for node in ast.walk(handler.type))


def _code(node: ast.AST) -> str:
    text = ast.unparse(node)
    return text if '"' in text else text.replace("'", '"')
