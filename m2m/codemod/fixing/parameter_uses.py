"""What a function does with a parameter, in a form that can be compared across a rename."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from m2m.analysis.changes.bodies import tree_of
from m2m.analysis.changes.notices import is_notice
from m2m.semantic.syntax.code import Function
from m2m.semantic.syntax.file_names import last_name
from m2m.util.run_cache import run_cache


class ParameterUse(NamedTuple):
    """The code around one mention."""

    exact: str
    """With the mention left out."""
    loose: str
    """With the name left out everywhere. Empty for `self.size = size` and `f(size=size)`, which then say nothing."""


def uses(functions: Iterable[Function], name: str, attributes: bool = False) -> set[ParameterUse]:
    """With `attributes`, an attribute of that name counts too."""
    return {use for each in functions if name in each.text for use in _uses(each.text, name, attributes)}


def are_alike(before: set[ParameterUse], after: set[ParameterUse]) -> bool | None:
    """Whether most uses on each side have a partner. None where all just hand the value on under its own name."""
    shares = []
    for own, others in ((before, after), (after, before)):
        exact, loose = {use.exact for use in others}, {use.loose for use in others} - {""}
        telling = [use for use in own if use.loose or use.exact in exact]
        shares.append((sum(use.exact in exact or use.loose in loose for use in telling), len(telling)))
    if not any(total for _, total in shares):
        return None
    return all(matched and 2 * matched >= total for matched, total in shares) and any(2 * m > n for m, n in shares)


@run_cache(1024)
def _uses(text: str, name: str, attributes: bool) -> list[ParameterUse]:
    tree = tree_of(text)
    variable, word = (
        re.compile(rf"{start}\b{name}\b{end}") for start, end in ((r"""(?<![.'"])""", "(?!=[^=])"), ("", ""))
    )
    found = []
    for path in (path for line in (tree.body if tree else ()) for path in _mentions([line], name, attributes)):
        code, hands_on = _around(path, name)
        found.append(ParameterUse(variable.sub("?", code), "" if hands_on else word.sub("?", code)))
    return found


def _mentions(path: list[ast.AST], name: str, attributes: bool) -> Iterator[list[ast.AST]]:
    """The way down to each read of the name, outside warnings."""
    match path[-1]:
        case ast.Name(word, ast.Load()) if word == name:
            yield path
        case ast.Attribute(_, word, ast.Load()) if word == name and attributes:
            yield path
        case node if not is_notice(node):
            for child in ast.iter_child_nodes(node):
                yield from _mentions([*path, child], name, attributes)


def _around(path: list[ast.AST], name: str) -> tuple[str, bool]:
    """The code that shows what a mention is for, and whether it only hands the value on under the same name."""
    match path[::-1]:
        case [_, ast.keyword(label), ast.Call(callee), *_]:
            return f"{last_name(callee)}({label}={name})", label == name
        case [mention, ast.Call(callee, args), *_] if mention in args:
            return f"{last_name(callee)}({'_, ' * args.index(mention)}{name})", False
        case [_, ast.Assign([target]) | ast.AnnAssign(target), *_]:
            return f"{ast.unparse(target)} = {name}", last_name(target).strip("_") == name.strip("_")
    statement = next(node for node in reversed(path) if isinstance(node, ast.stmt))
    # A test such as `if flag:` says little without the first thing that depends on it.
    return "\n".join(ast.unparse(statement).split("\n")[:2]), False
