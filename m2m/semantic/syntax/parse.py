"""From bytes to a syntax tree, also for syntax newer than the running Python."""

import ast
import io
import tokenize
import warnings

MAX_FILE_BYTES = 5_000_000


class UnreadableSource(Exception):
    """A file that cannot be analyzed. The text says why."""


def decode_source(data: bytes) -> str:
    """The text of a Python file, by Python's own rules for its encoding and line ends."""
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableSource(f"it is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        # `importlib.util.decode_source` would refuse a stray byte in a comment, which an import accepts.
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read()
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise UnreadableSource("it is not UTF-8, and has no coding line that fits it") from error


def parse_native(text: str) -> ast.Module:
    try:
        if "\\" not in text:
            return ast.parse(text)
        # An invalid escape in the analyzed code is not for m2m to warn about.
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (RecursionError, MemoryError) as error:
        raise UnreadableSource("it is nested more deeply than Python's parser allows") from error
    except ValueError as error:
        raise SyntaxError(str(error)) from error


def parse(text: str) -> ast.Module:
    """Raises SyntaxError only if no Python can read the text."""
    try:
        return parse_native(text)
    except SyntaxError as error:
        if "too many" in error.msg or "null bytes" in error.msg:
            raise
        from m2m.semantic.syntax.downgrade import downgrade

        older = downgrade(text)
        if older is None:
            raise
        return parse_native(older)
