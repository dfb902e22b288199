"""A name for a place in a file that is not Python: its heading, its table, its keys or its shell function."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

_MARKDOWN = re.compile(r"#{1,6} +(.+)")
_TABLE = re.compile(r"\[+([^\[\]]+)\]+\s*$")
_HEADINGS = {".md": _MARKDOWN, ".toml": _TABLE, ".ini": _TABLE, ".cfg": _TABLE}
_OPENER = re.compile(r"(?:- )?([\w.-]++):(?: +[|>]-?)?$|(?:function )?([\w-]++) ?\(\)")
_MOST_KEYS = 2


def section_of(path: str, lines: Sequence[str], line: int) -> str:
    """Empty where the line lies in nothing that has a name."""
    if heading := _HEADINGS.get(PurePosixPath(path).suffix):
        return next(
            (match[1].strip() for text in reversed(_unfenced(lines[:line])) if (match := heading.match(text))), ""
        )
    names = [match[1] or match[2] for text in _enclosing(lines[:line]) if (match := _OPENER.match(text))]
    return ".".join(reversed(names[:_MOST_KEYS]))


def _unfenced(lines: Sequence[str]) -> list[str]:
    """Without blocks of code, whose comments look like headings."""
    kept, is_code = [], False
    for text in lines:
        is_code ^= text.lstrip().startswith("```")
        if not is_code:
            kept.append(text)
    return kept


def _enclosing(lines: Sequence[str]) -> Iterator[str]:
    """The lines under which the last one is indented, innermost first."""
    depths = [(len(text) - len(text.lstrip()), text.strip()) for text in lines if text.strip()[:1] not in "#"]
    limit = depths[-1][0] if depths else 0
    for depth, text in reversed(depths):
        if depth < limit:
            limit = depth
            yield text
