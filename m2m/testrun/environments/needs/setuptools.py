"""What `tests_require` lists. No build backend reports it, and many older projects have no other list."""

import ast
import configparser
from collections.abc import Iterator
from contextlib import suppress

from m2m.project.lockfiles.requirements_file import RequirementLine
from m2m.semantic.syntax.parse import UnreadableSource, parse_native
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.model import Needs

_KEY = "tests_require"


def setuptools_needs(files: ProjectFiles) -> Needs:
    lines: list[str] = []
    with suppress(SyntaxError, UnreadableSource, configparser.Error):
        config = configparser.ConfigParser(interpolation=None, strict=False)
        config.read_string(files.text("setup.cfg"))
        lines += config.get("options", _KEY, fallback="").split("\n")
        lines += _of_script(parse_native(files.text("setup.py")))
    return Needs(tuple(line.strip() for line in lines if RequirementLine(line.strip()).requirement))


def _of_script(script: ast.Module) -> Iterator[str]:
    assignments = (node for node in script.body if isinstance(node, ast.Assign))
    values = {ast.unparse(node.targets[0]): node.value for node in assignments}
    for node in ast.walk(script):
        if isinstance(node, ast.keyword) and node.arg == _KEY:
            yield from _listed(node.value, values)


def _listed(node: ast.expr, values: dict[str, ast.expr]) -> Iterator[str]:
    """The strings of a list, of a name for one, or of a sum of those. An argument of a call may be a file's name."""
    match node:
        case ast.Constant(value=str(text)):
            yield text
        case ast.Name(id=name) if name in values:
            yield from _listed(values.pop(name), values)
        case ast.List(elts=parts) | ast.Tuple(elts=parts):
            yield from (text for part in parts for text in _listed(part, values))
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            yield from (*_listed(left, values), *_listed(right, values))
