"""Breaking the lines that an edit made too long, much as black and ruff would."""

import ast
import io
import re
import tokenize
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from m2m.codemod.editing.source_file import SourceFile
from m2m.semantic.syntax.parse import UnreadableSource
from m2m.util.toml import read_toml

_DEFAULT_WIDTH = 88
_WIDTH_SETTINGS = (("ruff.toml", ()), (".ruff.toml", ()), *(("pyproject.toml", ("tool", t)) for t in ("ruff", "black")))
_HUG = re.compile(r"\s*([^#\r\n]*[^#,\r\n])\s*[\r\n]\s*(\)[^\r\n]*)\s*")
_HEAD = re.compile(r"from \S+ import |return |[^=(\[{]+ = ")


@dataclass(frozen=True)
class _Token:
    text: str
    start: int
    end: int
    depth: int
    """How many brackets of this line are open around it."""


def line_width(root: Path) -> int:
    """The project's own limit."""
    for name, keys in _WIDTH_SETTINGS:
        with suppress(OSError, ValueError, KeyError, TypeError):
            table = read_toml(root / name)
            for key in keys:
                table = table[key]
            return int(table["line-length"])
    return _DEFAULT_WIDTH


def wrapped(original: SourceFile, source: SourceFile, width: int) -> SourceFile:
    """Lines that `original` has too stay as they are, and so does one whose meaning a break would change."""
    known, indent = set(original.lines), original.module.default_indent
    long = [n for n, line in enumerate(source.lines) if len(line.rstrip()) > width and line not in known]
    starts = _statement_starts(source) if long else set()
    for number in reversed(long):
        lines, end = list(source.lines), number + 1
        text = lines[number].rstrip("\r\n")
        # A call whose arguments have one line to themselves is laid out anew.
        if text.endswith("(") and (hug := _HUG.fullmatch("".join(lines[end : end + 2]))):
            text, end = text + hug[1] + hug[2], end + 2
        pieces = _split(text, number + 1 not in starts, width, indent)
        ending = lines[end - 1][len(lines[end - 1].rstrip("\r\n")) :]
        lines[number:end] = [original.module.default_newline.join(pieces) + ending]
        if len(pieces) > 1 and _means_the_same(trial := source.with_text("".join(lines)), source):
            source = trial
    return source


def _statement_starts(source: SourceFile) -> set[int]:
    with suppress(SyntaxError, UnreadableSource):
        return {node.lineno for node in source.names.nodes if isinstance(node, ast.stmt)} | {
            number for number, line in enumerate(source.lines, 1) if line.lstrip().startswith("@")
        }
    return set()


def _means_the_same(one: SourceFile, other: SourceFile) -> bool:
    with suppress(SyntaxError, UnreadableSource):
        return ast.dump(one.names.module) == ast.dump(other.names.module)
    return False


def _split(line: str, bracketed: bool, width: int, indent: str) -> list[str]:
    text = line.lstrip()
    margin, tokens = line[: len(line) - len(text)], _tokens(text)
    # A comment may speak to a linter about this very line, so it is no reason to break one.
    if not tokens or len(margin) + tokens[-1].end <= width:
        return [line]
    top = [token for token in tokens if token.depth == 0]
    commas = [token.end for token in top[:-1] if token.text == ","]
    keywords = [token.start for token in top[1:] if token.text in ("if", "else")]
    if bracketed and (cuts := commas or keywords):
        parts = [text[start:end].strip() for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]
        parts[-1] += "," if commas and tokens[-1].text != "," and tokens[-1].end == len(text) else ""
        return [piece for part in parts for piece in _split(margin + part, True, width, indent)]
    bounds = _body(text, top, bare=not bracketed and (bool(keywords) or text.startswith("from ")))
    if not bracketed and (bounds is None or len(margin + bounds[0]) > width):
        bounds = _body(text, top, bare=True)
    if bounds is None:
        return [line]
    head, body, tail = bounds
    inner = margin + indent + body
    if text.startswith("from "):
        return [margin + head, *(f"{margin}{indent}{name.strip()}," for name in body.split(",")), margin + tail]
    return [margin + head, *_split(inner, True, width, indent), margin + tail]


def _body(text: str, top: Sequence[_Token], bare: bool) -> tuple[str, str, str] | None:
    """The line up to a bracket, what is inside it, and the rest: the last bracket, or a definition's first.

    With `bare`, new brackets go around the statement's value.
    """
    if bare and (head := _HEAD.match(text)) and text[head.end()] != "(":
        return f"{head[0]}(", text[head.end() : top[-1].end], f"){text[top[-1].end :]}"
    pairs = [(a, b) for a, b in pairwise(top) if a.text in "([{" and b.start > a.end]
    if not pairs:
        return None
    opening, closing = pairs[0 if re.match(r"(async )?def ", text) else -1]
    return text[: opening.end], text[opening.end : closing.start].strip(), text[closing.start :]


def _tokens(text: str) -> list[_Token]:
    """Empty unless the line closes the brackets and strings that it opens. An f-string is never looked into."""
    tokens, depth = [], 0
    try:
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            kind = tokenize.tok_name[token.type]
            depth -= kind == "FSTRING_END" or (kind == "OP" and token.string in ")]}")
            if depth < 0:
                return []
            if token.string.strip() and kind != "COMMENT":
                tokens.append(_Token(token.string, token.start[1], token.end[1], depth))
            depth += kind == "FSTRING_START" or (kind == "OP" and token.string in "([{")
    except (tokenize.TokenError, SyntaxError):
        return []
    return tokens
