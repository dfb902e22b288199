"""Cutting the functions out of a module's text, so that only those that matter are ever parsed.

Function bodies are most of a large project, and an analysis needs few of the upstream's. The cut is lexical. Where it
goes wrong, what is left does not parse, and the caller parses the whole file instead.
"""

import re
from functools import cache

_NOT_A_NEWLINE = r"""
    [^\n'"\#\\]++
    | \#[^\n]*+
    | \"\"\"(?>[^"\\]++|\\.|"(?!""))*+\"\"\"
    | '''(?>[^'\\]++|\\.|'(?!''))*+'''
    | "(?>[^"\\\n]++|\\.)*+"
    | '(?>[^'\\\n]++|\\.)*+'
    | \\.
    | ['"]
"""
_DEF = r"(?:async[ \t]+)?def[ \t]"
_UP_TO_DEF = re.compile(rf"(?>{_NOT_A_NEWLINE} | \n(?![ \t]*+{_DEF}))*+", re.VERBOSE | re.DOTALL)
_HEAD = re.compile(rf"\n([ \t]*)({_DEF}[ \t]*\w+)")
_END_OF_HEADER = re.compile(r":[ \t]*(?:#[^\n]*)?\n")


@cache
def _block(indent: int) -> re.Pattern[str]:
    """A pattern for a block, which goes on while the next line of code is deeper or closes a bracket."""
    goes_on = rf"\n(?>[ \t]*+(?:\#[^\n]*+)?\n)*+(?:[ \t]{{{indent + 1}}}|[ \t]*+[)\]}}])"
    return re.compile(rf"(?>{_NOT_A_NEWLINE} | {goes_on})*+", re.VERBOSE | re.DOTALL)


@cache
def _shallow_line(indent: int) -> re.Pattern[str]:
    return re.compile(rf"\n[ \t]{{0,{indent}}}+[^\s#)\]}}]")


def split_functions(text: str) -> tuple[str, dict[int, str]]:
    """The module with each outermost function emptied, and those functions' texts by line. No line moves."""
    text = "\n" + text
    kept: list[str] = []
    functions: dict[int, str] = {}
    position = line = 0
    while True:
        start = _end_of(_UP_TO_DEF, text, position)
        head = _HEAD.match(text, start)
        if head is None:
            return ("".join(kept) + text[position:])[1:], functions
        end = _end_of_block(text, head.end(), len(head[1]))
        line += text.count("\n", position, start) + 1
        functions[line] = function = text[start + 1 : end]
        height = function.count("\n")
        kept += (text[position:start], head[0], "():0", "\n" * height)
        position, line = end, line + height


def header_of(function: str) -> str:
    """A function's text up to the colon that probably ends its header."""
    for colon in _END_OF_HEADER.finditer(function):
        header = function[: colon.start() + 1]
        if header.count("(") == header.count(")"):
            return header
    return function


def _end_of_block(text: str, start: int, indent: int) -> int:
    """Where a block ends. Indentation settles that, unless the line that seems to end it may be inside a string."""
    following = _shallow_line(indent).search(text, start)
    end = following.start() if following else len(text)
    while (last := text.rfind("\n", start, end)) >= 0 and text[last:end].strip()[:1] in ("", "#"):
        end = last
    if text.count('"""', start, end) % 2 or text.find("'''", start, end) >= 0 or text[end - 1] == "\\":
        return _end_of(_block(indent), text, start)
    return end


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
