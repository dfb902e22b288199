"""Recognizing a comparison of the upstream's version, such as `Version(lib.__version__) >= Version("1.2")`."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence

from m2m.semantic.gates.lane_version import VERSION_FUNCTION, VERSION_NAME
from m2m.semantic.gates.operations import metadata_reader
from m2m.semantic.syntax.file_names import FileNames, last_name, string


def compared_version(
    node: ast.AST, names: FileNames, packages: Sequence[str], is_upstream: Callable[[str], bool]
) -> str | None:
    """The first version that is written in a condition, if it compares the upstream's version with one.

    `is_upstream` says whether the upstream is installed under a distribution name.
    """
    if not (isinstance(node, ast.Compare) or (isinstance(node, ast.Call) and last_name(node.func) == "startswith")):
        return None
    parts = list(_parts(node, names))
    version = next((text for text in map(_written_version, parts) if re.match(r"v?\d", text)), None)
    return version if version and any(_reads_version(part, names, packages, is_upstream) for part in parts) else None


def _parts(condition: ast.AST, names: FileNames) -> Iterator[ast.AST]:
    """The nodes of a condition, and of the values of the names in it."""
    pending, seen = [condition], set()
    while pending:
        for part in ast.walk(pending.pop()):
            yield part
            if isinstance(part, ast.Name) and part.id in names.values and part.id not in seen:
                seen.add(part.id)
                pending.append(names.values[part.id])


def _reads_version(
    node: ast.AST, names: FileNames, packages: Sequence[str], is_upstream: Callable[[str], bool]
) -> bool:
    if isinstance(node, ast.Call) and node.args and any(map(metadata_reader, names.resolve(node.func))):
        return is_upstream(string(node.args[0]) or "")
    for module, _, name in (origin.rpartition(".") for origin in names.resolve(node)):
        # Deeper in the package, a plain `VERSION` is more often that of a protocol or a file format.
        is_own = module in packages or (module.partition(".")[0] in packages and "_" in name)
        if (is_own and VERSION_NAME.fullmatch(name)) or (module in packages and name == VERSION_FUNCTION):
            return True
    return False


def _written_version(node: ast.AST) -> str:
    if isinstance(node, ast.Tuple):
        numbers = [item.value for item in node.elts if isinstance(item, ast.Constant)]
        return ".".join(str(number) for number in numbers if isinstance(number, int))
    if isinstance(node, ast.Compare):
        operands = (node.left, *node.comparators)
        return "".join(str(n.value) for n in operands if isinstance(n, ast.Constant) and isinstance(n.value, int))
    return string(node) or ""
