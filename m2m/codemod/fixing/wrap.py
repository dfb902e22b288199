"""Breaking the lines that an edit made too long, with ruff's formatter. Other statements are left as they are."""

import ast
import subprocess
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ruff.__main__ import find_ruff_bin

from m2m.codemod.editing.source_file import SourceFile, UnsafeEdit
from m2m.semantic.syntax.parse import UnreadableSource
from m2m.util.toml import lookup, read_toml

_DEFAULT_WIDTH = 88
_WIDTH_SETTINGS = (("ruff.toml", ()), (".ruff.toml", ()), *(("pyproject.toml", ("tool", t)) for t in ("ruff", "black")))
_LAYOUT = (tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


def line_width(root: Path) -> int:
    """The longest line that the project's settings for ruff or black allow."""
    for name, keys in _WIDTH_SETTINGS:
        with suppress(ValueError, TypeError):
            return int(lookup(read_toml(root / name), *keys, "line-length"))
    return _DEFAULT_WIDTH


def wrapped(original: SourceFile, source: SourceFile, width: int) -> SourceFile:
    """`source`, with each statement formatted that has a new line longer than `width`.

    One process formats the whole file, and only those statements are taken from the result. The file stays as it is if
    ruff fails, or if that would change its meaning.
    """
    known = set(original.lines)
    long = {n for n, line in enumerate(source.lines, 1) if len(line.rstrip()) > width and line not in known}
    statements = _statements(source) if long else ()
    wanted = [lines for lines, ends in statements if any(ends.get(n, 0) > width for n in lines if n in long)]
    if not wanted:
        return source
    command = [find_ruff_bin(), "format", *_options(width, original.module.default_indent), "-"]
    done = subprocess.run(command, input=source.text.encode(), capture_output=True)
    with suppress(SyntaxError, UnreadableSource, UnsafeEdit):
        if not done.returncode:
            result = _with_statements_of(source, source.with_text(done.stdout.decode()), wanted)
            if ast.dump(result.names.module) == ast.dump(source.names.module):
                return result
    return source


def _statements(source: SourceFile) -> Iterator[tuple[range, dict[int, int]]]:
    """The line numbers of each statement or block header, with the column at which its code ends on each line."""
    lines = (line.rstrip("\r\n") + "\n" for line in source.lines)
    first, widths = 0, dict[int, int]()
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(lines.__next__):
            line, column = token.end
            if token.type == tokenize.NEWLINE:
                yield range(first, line + 1), widths
                first, widths = 0, {}
            # A comment may tell a linter about this very line, so it is no reason to break one.
            elif token.type not in _LAYOUT:
                first, widths[line] = first or token.start[0], column


def _with_statements_of(source: SourceFile, formatted: SourceFile, wanted: list[range]) -> SourceFile:
    """`source` with some statements as `formatted` has them. A line that the formatter split into several stays."""
    starts: dict[int, set[int]] = {}
    for own, other in zip(_line_openers(source), _line_openers(formatted), strict=False):
        starts.setdefault(own, set()).add(other)
    theirs = {lines.start: lines for lines, _ in _statements(formatted)}
    pieces = list(source.lines)
    for lines in wanted:
        if len(found := starts.get(lines.start, set())) == 1 and (new := theirs.get(min(found))):
            text = "".join(formatted.lines[new.start - 1 : new.stop - 1])
            if _indent(text) == _indent(pieces[lines.start - 1]):
                pieces[lines.start - 1 : lines.stop - 1] = [text, *[""] * (len(lines) - 1)]
    return source.with_text("".join(pieces))


def _line_openers(source: SourceFile) -> Iterator[int]:
    """The first line of each statement, clause and decorator, in an order that formatting does not change."""
    for node in source.names.nodes:
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            yield node.lineno
            yield from (each.lineno for each in getattr(node, "decorator_list", ()))


def _indent(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def _options(width: int, indent: str) -> list[str]:
    """The file's own style. The project's settings for ruff are not read: they may be for another version of it."""
    style = 'format.indent-style="tab"' if "\t" in indent else f"indent-width={len(indent)}"
    # The oldest target keeps ruff from writing syntax that the project's Python may lack.
    settings = ('format.quote-style="preserve"', 'target-version="py37"', f"line-length={width}", style)
    return ["--isolated", "--no-cache", *(f"--config={setting}" for setting in settings)]
