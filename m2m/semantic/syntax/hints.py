"""Quick searches of a function's bare code, which say whether it is worth parsing.

Each may find too much, and the function's sites then settle the question.
"""

import re

from m2m.semantic.syntax.blanking import code_of
from m2m.semantic.syntax.blocks import header_of

_REST = re.compile(r"\*\s*\w")
_ASSIGNED = (
    re.compile(r"\.(\w++)(?=[ \t]*+=[^=]|:[ \t]*+\S|(?>,\s*+[\w.*]++)*+,?\s*+[)\]]?\s?=\s)"),
    re.compile(r" as \w+\.(\w+)"),
    re.compile(r"setattr_*\(\s*(?:\w+,\s*)?[\"'](\w+)"),
)
_CALLED_WITH_A_NAME = re.compile(r"\.(\w++)\(\s*+[\"'](\w++)[\"']")


def may_take_rest(text: str) -> bool:
    """Whether a function's header seems to have `*args` or `**kwargs`."""
    header = header_of(text)
    return _REST.search(header_of(code_of(text)) if "#" in header else header) is not None


def assigned_attributes(bare_code: str) -> set[str]:
    """The attribute names that seem to be assigned, on any object."""
    return {name for pattern in _ASSIGNED for name in pattern.findall(bare_code)}


def names_given_to_methods(bare_code: str) -> set[tuple[str, str]]:
    """The method and the name of each call such as `x.method("name", ...)`."""
    return set(_CALLED_WITH_A_NAME.findall(bare_code))
