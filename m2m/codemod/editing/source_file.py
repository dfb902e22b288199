"""One Python file in its own encoding, and the ways to change it."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

from m2m.semantic.syntax.file_names import FileNames, Span
from m2m.semantic.syntax.parse import decode_source, parse

if TYPE_CHECKING:
    import libcst as cst


class UnsafeEdit(Exception):
    """An edit that cannot be made without risk. Its text is the reason, as a clause for the user."""


@dataclass(frozen=True)
class SourceFile:
    """A file's bytes. Each change gives a new value, with the same encoding, byte order mark and line ends."""

    path: str
    data: bytes

    @cached_property
    def encoding(self) -> str:
        return tokenize.detect_encoding(io.BytesIO(self.data).readline)[0]

    @cached_property
    def text(self) -> str:
        try:
            text = self.data.decode(self.encoding)
        except (SyntaxError, UnicodeError, LookupError) as error:
            raise UnsafeEdit("the file is not in an encoding that Python reads") from error
        if text.encode(self.encoding) != self.data:
            raise UnsafeEdit("the file's encoding would not survive an edit")
        return text

    @cached_property
    def lines(self) -> list[str]:
        """The lines with their line ends. Unlike `str.splitlines`, it breaks only where Python does."""
        return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", self.text)

    @cached_property
    def names(self) -> FileNames:
        return FileNames(parse(decode_source(self.data)), self.path)

    @cached_property
    def module(self) -> "cst.Module":
        import libcst as cst

        try:
            module = cst.parse_module(self.text)
        except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError) as error:
            raise UnsafeEdit("the file cannot be parsed for editing") from error
        if module.code != self.text:
            raise UnsafeEdit("the file's formatting would not survive an edit")
        return module

    def at(self, span: Span) -> str:
        start, end = self._offsets(span)
        return self.text[start:end]

    def with_text(self, text: str) -> "SourceFile":
        try:
            return SourceFile(self.path, text.encode(self.encoding))
        except UnicodeEncodeError as error:
            raise UnsafeEdit(f"the new code cannot be written in {self.encoding}") from error

    def with_spans(self, replacements: Mapping[Span, str]) -> "SourceFile":
        """Put new text in place of some expressions."""
        pieces: list[str] = []
        done = 0
        for span in sorted(replacements):
            self._check_place(span)
            start, end = self._offsets(span)
            if start < done:
                raise UnsafeEdit("it overlaps another edit")
            pieces += self.text[done:start], replacements[span]
            done = end
        return self.with_text("".join(pieces) + self.text[done:])

    def transformed(self, transformer: "cst.CSTTransformer") -> "SourceFile":
        import libcst as cst

        try:
            return self.with_text(self.module.visit(transformer).code)
        except (cst.CSTValidationError, RecursionError) as error:
            raise UnsafeEdit("the result would not be valid Python") from error

    def checked_against(self, original: "SourceFile") -> "SourceFile":
        """This source, unless the edits since `original` have stopped it from compiling."""
        if not self._compiles() and original._compiles():
            raise UnsafeEdit("the result would not compile")
        return self

    def _compiles(self) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(self.data, self.path, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
        return True

    def _check_place(self, span: Span) -> None:
        """Refuse a span that does not hold its expression.

        The parser misplaces some expressions in f-strings, and on lines with syntax newer than itself.
        """
        try:
            found = ast.dump(parse(f"({self.at(span)})").body[0])
        except (SyntaxError, IndexError):
            found = ""
        if found not in (ast.dump(ast.Expr(node)) for node in self._expressions.get(span, ())):
            raise UnsafeEdit("its place in the file is not certain")

    @cached_property
    def _expressions(self) -> dict[Span, list[ast.expr]]:
        found: dict[Span, list[ast.expr]] = {}
        for node in self.names.nodes:
            if isinstance(node, ast.expr):
                found.setdefault(Span.of(node), []).append(node)
        return found

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.lines))]

    def _offsets(self, span: Span) -> tuple[int, int]:
        def offset(line: int, column: int) -> int:
            before = self.lines[line - 1].encode()[:column].decode(errors="ignore")
            return self._line_starts[line - 1] + len(before)

        return offset(span.line, span.column), offset(span.end_line, span.end_column)
