"""Imports of a package that the old image had and the new one lacks."""

import ast
import re
import tomllib
import warnings
from collections.abc import Iterable, Iterator, Sequence

from packaging.utils import canonicalize_name

from m2m.contracts.model import Kind
from m2m.files import decode_text
from m2m.images.model import ImagePackage
from m2m.impact.model import Finding, Severity, Use
from m2m.source.imports import Import, scan_tree
from m2m.source.trees import Tree

_CATCHES = r"\b(ImportError|ModuleNotFoundError|Exception|BaseException)\b"
_COMMENT = re.compile(r"^[ \t]*#.*\n|[ \t]#.*", re.MULTILINE)
_NAME = re.compile(r"""[\s"']*(\w[\w.-]*)""")
_INSTALL = re.compile(r"\b(?:pip3?|conda|mamba|micromamba|uv)\b[^\n]{0,200}?\b(?:install|add)\b([^\n&|]*)")


def dropped_imports(
    packages: Sequence[ImagePackage], downstream: Tree, paths: Iterable[str], recipe: str
) -> list[Finding]:
    """`recipe` is the text of the anchor's file, which may install a package on top of the image."""
    owners = {module: package for package in packages for module in package.modules if not _own(module, downstream)}
    if not owners:
        return []
    requested = _requested(downstream, recipe)
    findings = []
    for path, scan in scan_tree(downstream, paths).items():
        uses = sorted({(each.line, module) for each in scan.imports for module in _names(each) if module in owners})
        guarded = _guarded_lines(downstream.read(path)) if uses else set()
        for line, module in uses:
            package = owners[module]
            findings.append(_finding(path, line, module, package, requested.get(package.name), line in guarded))
    return findings


def _finding(path: str, line: int, module: str, package: ImagePackage, where: str | None, guarded: bool) -> Finding:
    change = f"the new image drops `{package.name}` {package.before}"
    effect = f"importing `{module}` raises `ModuleNotFoundError`"
    if where:
        effect = f"importing `{module}` now works only if the build installs it, as `{where}` asks"
    elif guarded:
        effect = f"the import of `{module}` is guarded, so what needs it is now left out without an error"
    return Finding(
        file=path,
        line=line,
        end_line=line,
        symbol=module,
        kind=Kind.DEPENDENCY,
        use=Use.IMPORT,
        severity=Severity.REVIEW if where or guarded else Severity.BREAK,
        message=f"{change}; {effect}",
        change=change,
        effect=effect,
    )


def _names(statement: Import) -> Iterator[str]:
    """Every module that the statement may load."""
    parts = statement.module.split(".")
    yield from (".".join(parts[:depth]) for depth in range(1, len(parts) + 1))
    yield from (f"{statement.module}.{name}" for name in statement.names)


def _own(module: str, downstream: Tree) -> bool:
    """Some wheels ship a stray top-level `tests` or `examples`, and the downstream has its own."""
    stem = module.replace(".", "/")
    starts = (f"{stem}/", f"{stem}.py", f"src/{stem}/", f"src/{stem}.py")
    return any(path.startswith(starts) for path in downstream.blobs)


def _requested(downstream: Tree, recipe: str) -> dict[str, str]:
    """The packages that the downstream asks for itself, each with where it does so."""
    commands = " ".join(_INSTALL.findall(_COMMENT.sub("", recipe).replace("\\\n", " ")))
    sources = {"pip install": commands.split()}
    for path in sorted(downstream.blobs):
        if path == "pyproject.toml":
            sources[path] = _dependencies(decode_text(downstream.read(path)))
        elif path == "requirements.txt" or (path.endswith(".txt") and path in commands):
            sources[path] = decode_text(downstream.read(path)).splitlines()
    names = ((_NAME.match(item), where) for where, items in sources.items() for item in items)
    return {canonicalize_name(name[1]): where for name, where in names if name}


def _dependencies(pyproject: str) -> list[str]:
    try:
        return [str(item) for item in tomllib.loads(pyproject)["project"]["dependencies"]]
    except (ValueError, KeyError, TypeError, RecursionError):
        return []


def _guarded_lines(source: bytes) -> set[int]:
    """The lines at which a missing module raises nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        guarded = [statement for node in ast.walk(tree) for statement in _guarded_by(node)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()
    return {line for node in guarded for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)}


def _guarded_by(node: ast.AST) -> Sequence[ast.stmt | ast.expr]:
    match node:
        case ast.Try() if any(_swallows(handler) for handler in node.handlers):
            return node.body
        case ast.With(items=[item]) if re.match(rf"[\w.]*suppress\(.*{_CATCHES}", ast.unparse(item)):
            return node.body
        case ast.If() if re.fullmatch(r"[\w.]*(TYPE_CHECKING|find_spec\(.*\)( is not None)?)", ast.unparse(node.test)):
            return node.body
        case ast.Call(func=ast.Name(id="importorskip") | ast.Attribute(attr="importorskip")):
            return [node]
    return []


def _swallows(handler: ast.ExceptHandler) -> bool:
    catches = handler.type is None or re.search(_CATCHES, ast.unparse(handler.type))
    return bool(catches) and not isinstance(handler.body[-1], ast.Raise)
