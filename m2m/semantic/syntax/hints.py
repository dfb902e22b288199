"""Quick searches of a function's bare code, which say whether it is worth parsing.

Each may find too much, and the function's sites then settle the question.
"""

import re

from m2m.semantic.syntax.blanking import bare_code_of, code_of
from m2m.semantic.syntax.blocks import header_of
from m2m.util.run_cache import run_cache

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


# Most methods are the same in every version of their class.
@run_cache(16384)
def stored_names(text: str) -> frozenset[tuple[str, str]]:
    """`("", name)` for each attribute that seems to be assigned, and `(method, name)` for each `x.method("name")`."""
    bare_code = bare_code_of(text)
    assigned = [("", name) for pattern in _ASSIGNED for name in pattern.findall(bare_code)]
    return frozenset(assigned + _CALLED_WITH_A_NAME.findall(bare_code))
