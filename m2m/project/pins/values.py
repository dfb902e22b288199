"""Finding a value in a text, outside its comments."""

import re
from bisect import bisect_left, bisect_right
from pathlib import PurePosixPath

Span = tuple[int, int]

WHOLE_FILE = re.compile(r"([^\s#]\S*)")
"""The pattern of a one-line file."""

# A quoted string is matched first, so that a `#` inside it starts no comment.
_LINE_COMMENT = re.compile(r"""(?<!\w)(?:"[^"\n]*"|'[^'\n]*')|(?<!\S)(?P<comment>(?P<mark>\#|//).*)""")
_MARKUP_COMMENT = re.compile(r"(?P<comment>(?P<mark><!--).*?(?:-->|\Z))", re.DOTALL)
_MARKUP = {".htm", ".html", ".markdown", ".md", ".xml"}


def find_values(text: str, pattern: re.Pattern[str], file: str) -> list[Span]:
    """The start and end of each match of the pattern's group, outside comments. Every line end matches `\\n`."""
    plain = text.replace("\r\n", "\n").replace("\r", "\n")
    dropped = [match.start() - count for count, match in enumerate(re.finditer("\r\n", text))]
    syntax = _MARKUP_COMMENT if PurePosixPath(file).suffix.lower() in _MARKUP else _LINE_COMMENT
    comments = [match for match in syntax.finditer(plain) if match["comment"]]
    spans = []
    for match in pattern.finditer(plain):
        value = (match[1] or "").strip()
        start = plain.index(value, match.start(1)) if value else 0
        if value and not _only_cited(match, start, comments):
            end = start + len(value)
            spans.append((start + bisect_left(dropped, start), end + bisect_left(dropped, end)))
    return spans


def replace_values(text: str, values: dict[Span, str]) -> str:
    """The text with a new value in each span."""
    pieces, position = [], 0
    for (start, end), value in sorted(values.items()):
        pieces += [text[position:start], value]
        position = end
    return "".join(pieces) + text[position:]


def _only_cited(match: re.Match[str], start: int, comments: list[re.Match[str]]) -> bool:
    """Whether the value at `start` is in a comment. A pattern that includes the comment's mark may match there."""
    before = bisect_right(comments, start, key=lambda comment: comment.start())
    if not before or start >= (comment := comments[before - 1]).end():
        return False
    spelled_out = re.search(rf"(?<![:^]){re.escape(comment['mark'])}", match.re.pattern)
    return not (spelled_out and match.start() <= comment.start())
