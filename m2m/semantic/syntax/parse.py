"""From bytes to a syntax tree, also for syntax that is newer than the running Python."""

import ast
import importlib.util
import warnings

MAX_FILE_BYTES = 5_000_000


class UnreadableSource(Exception):
    """A file that cannot be analyzed. The text says why."""


def decode_source(data: bytes, limited: bool = True) -> str:
    """The text of a Python file, decoded as the interpreter does, with `\\n` for each line end."""
    if limited and len(data) > MAX_FILE_BYTES:
        raise UnreadableSource(f"it is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        return importlib.util.decode_source(data)
    except (SyntaxError, UnicodeError, LookupError) as error:
        remedy = "save it as UTF-8, or name its encoding in a `# coding:` line"
        raise UnreadableSource(
            f"it is not UTF-8, or not in the encoding that it declares ({error}); {remedy}"
        ) from error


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
    """Parse a module in the syntax of any Python 3. Raises SyntaxError if none can read it."""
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
