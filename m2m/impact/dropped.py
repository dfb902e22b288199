"""Imports of a package that the old image had and the new one lacks."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence

from m2m.contracts.model import Kind
from m2m.files import decode_text
from m2m.images.model import ImagePackage
from m2m.impact.model import Finding, Severity, Use
from m2m.source.imports import Import, scan_tree
from m2m.source.trees import Tree

_CATCHES = re.compile(r"\b(ImportError|ModuleNotFoundError|Exception|BaseException)\b")
_INSTALL = re.compile(r"\b(?:pip3?|conda|mamba|micromamba|uv)\b[^\n]{0,200}?\b(?:install|add)\b([^\n]*)")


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
        optional = _optional_lines(downstream.read(path)) if uses else set()
        for line, module in uses:
            package = owners[module]
            findings.append(_finding(path, line, module, package, _mentions(requested, package.name), line in optional))
    return findings


def _finding(path: str, line: int, module: str, package: ImagePackage, where: str | None, optional: bool) -> Finding:
    change = f"the new image drops `{package.name}` {package.before}"
    effect = f"importing `{module}` raises `ModuleNotFoundError`"
    if where:
        effect = f"importing `{module}` now works only if the build installs it, as `{where}` asks"
    elif optional:
        effect = f"the import of `{module}` is guarded, so what needs it is now left out without an error"
    return Finding(
        file=path,
        line=line,
        end_line=line,
        symbol=module,
        kind=Kind.DEPENDENCY,
        use=Use.IMPORT,
        severity=Severity.REVIEW if where or optional else Severity.BREAK,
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
    """By where it is written, the text in which the downstream asks for packages itself."""
    files = downstream.read_many(sorted(path for path in downstream.blobs if not path.endswith(".py")))
    texts = {path: _without_comments(decode_text(data)) for path, data in files.items()}
    commands = _INSTALL.findall(_without_comments(recipe).replace("\\\n", " "))
    return {"pip install": "\n".join(commands), **texts}
