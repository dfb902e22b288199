"""From bytes to a syntax tree, for source in any encoding and for syntax newer than the running Python."""

import ast
import io
import tokenize
import warnings

from m2m.util.files import decode_text

MAX_FILE_BYTES = 5_000_000


class UnreadableSource(Exception):
    """A file that cannot be analyzed. The text says why."""


def decode_source(data: bytes) -> str:
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableSource(f"it is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        text = data.decode(encoding)
    except (SyntaxError, UnicodeError, LookupError):
        return decode_text(data)
    if "\0" in text[:4]:
        return decode_text(data)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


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
