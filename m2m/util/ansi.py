"""Removing a terminal's escape codes from text."""

import re

# rich's `Text.from_ansi` is not enough. Some tools that fetch logs write the escape character as `^[`, and some CI
# services put a time stamp in an escape code of its own (the second alternative).
_ESCAPE = re.compile(r"(?:\x1b|\^\[)\[[0-9;?]*+[@-~]|\x1b[_\]][^\x07\x1b\n]*+\x07")


def strip_ansi(text: str) -> str:
    """The text without its colours, cursor moves and other escape codes."""
    return _ESCAPE.sub("", text)
