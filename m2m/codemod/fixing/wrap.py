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

    ruff takes one range at a time, so each such statement costs a process. A file that has none costs nothing.
    """
    known = set(original.lines)
    long = {n for n, line in enumerate(source.lines, 1) if len(line.rstrip()) > width and line not in known}
    if long:
        options = _options(width, original.module.default_indent)
        for lines in reversed(list(_long_statements(source, long, width))):
            source = _formatted(source, lines, options)
    return source


def _long_statements(source: SourceFile, long: set[int], width: int) -> Iterator[range]:
    """The line numbers of each statement, or block header, whose code passes `width` on one of the `long` lines."""
    lines = (line.rstrip("\r\n") + "\n" for line in source.lines)
    first, too_long = 0, False
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(lines.__next__):
            line, column = token.end
            if token.type == tokenize.NEWLINE:
                if too_long:
                    yield range(first, line + 1)
                first, too_long = 0, False
            # A comment may tell a linter about this very line, so it is no reason to break one.
            elif token.type not in _LAYOUT:
                first, too_long = first or token.start[0], too_long or (line in long and column > width)


def _options(width: int, indent: str) -> list[str]:
    """The file's own style. The project's settings for ruff are not read: they may be for another version of it."""
    style = 'format.indent-style="tab"' if "\t" in indent else f"indent-width={len(indent)}"
    # The oldest target keeps ruff from writing syntax that the project's Python may lack.
    settings = ('format.quote-style="preserve"', 'target-version="py37"', f"line-length={width}", style)
    return ["--isolated", "--no-cache", *(f"--config={setting}" for setting in settings)]


def _formatted(source: SourceFile, lines: range, options: list[str]) -> SourceFile:
    """The file with some lines formatted. It stays as it is if ruff fails, or changes other lines or the meaning."""
    before, after = "".join(source.lines[: lines.start - 1]), "".join(source.lines[lines.stop - 1 :])
    last_column = len(source.lines[lines[-1] - 1].rstrip("\r\n")) + 1
    command = [find_ruff_bin(), "format", *options, f"--range={lines.start}:1-{lines[-1]}:{last_column}", "-"]
    done = subprocess.run(command, input=source.text.encode(), capture_output=True)
    text = done.stdout.decode()
    if not done.returncode and text.startswith(before) and text.endswith(after):
        with suppress(SyntaxError, UnreadableSource, UnsafeEdit):
            result = source.with_text(text)
            if ast.dump(result.names.module) == ast.dump(source.names.module):
                return result
    return source
