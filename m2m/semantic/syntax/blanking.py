"""Source text without the parts that are written for people, so that a search of it finds only code.

No line moves. The scan is lexical, which is many times quicker than `tokenize` and works for any Python version.
"""

import re

# A comment or a string. Each alternative starts with one literal character, which lets `re` skip ahead quickly.
_TOKEN = re.compile(
    r"""(
        \#[^\n]*+
      | "(?: ""(?>[^"\\]++|\\.|"(?!""))*+"{3} | (?>[^"\\\n]++|\\.)*+" )
      | '(?: ''(?>[^'\\]++|\\.|'(?!''))*+'{3} | (?>[^'\\\n]++|\\.)*+' )
    )""",
    re.VERBOSE | re.DOTALL,
)
_BEFORE_DOCSTRING = re.compile(r"[ \t\f]*+(?:(?:(?:async|def|class)\b|\)).*:[ \t]*+)?([rRuUbB]{0,2})")
_AFTER_DOCSTRING = re.compile(r"[ \t]*+(?:\n|\Z)")
# A name, a dotted path such as `pkg.module:Class`, or a quoted annotation such as `dict[str, Job | None]`.
_NAME_LIKE = re.compile(r"""["']++(?>[\w.:/\[\]-]++|, ?| ?\| ?)*+["']*+""")
_FORMAT_PREFIX = re.compile(r"(?<!\w)(?:[fFtT][rR]?|[rR][fFtT])\Z")
_FIELD_OR_NEWLINE = re.compile(r"\{\{|(\{(?>[^{}]++|\{[^{}]*+\})*+\}|\n)")


def code_of(text: str) -> str:
    """The text without comments, and with `""` for each docstring. It still parses, and does the same."""
    return "".join(_pieces(text))


def bare_code_of(text: str) -> str:
    """`code_of`, with messages and other free text emptied too. It is for searching, and may not parse.

    Strings that could name something stay, and so do the `{fields}` of an f-string.
    """
    pieces = _pieces(text)
    for n in range(1, len(pieces), 2):
        if (string := pieces[n]) and not _NAME_LIKE.fullmatch(string):
            formatted = "{" in string and _FORMAT_PREFIX.search(pieces[n - 1][-3:])
            kept = "".join(_FIELD_OR_NEWLINE.findall(string)) if formatted else "\n" * string.count("\n")
            pieces[n] = f'"{kept}"'
    return "".join(pieces)


def _pieces(text: str) -> list[str]:
    """Code at the even positions and strings at the odd ones, with comments and docstrings taken out."""
    pieces = _TOKEN.split(text)
    depth = counted = 0
    for n in range(1, len(pieces), 2):
        if pieces[n][0] == "#":
            pieces[n - 1], pieces[n] = pieces[n - 1].rstrip(" \t"), ""
        elif _ends_its_line(pieces, n) and (prefix := _statement_prefix(pieces[n - 1], first=n == 1)) is not None:
            # Inside brackets, a string on a line of its own is an argument or an item.
            code, counted = "".join(pieces[counted:n:2]), n + 1
            depth = max(0, depth + sum(map(code.count, "([{")) - sum(map(code.count, ")]}")))
            if not depth:
                pieces[n - 1] = pieces[n - 1].removesuffix(prefix)
                pieces[n], pieces[n + 1] = '""', "\n" * pieces[n].count("\n") + pieces[n + 1]
    return pieces


def _ends_its_line(pieces: list[str], n: int) -> bool:
    rest = _AFTER_DOCSTRING.match(pieces[n + 1])
    return rest is not None and ("\n" in rest[0] or n + 2 == len(pieces) or pieces[n + 2][0] == "#")


def _statement_prefix(before: str, first: bool) -> str | None:
    """The prefix, such as `r`, of a string that follows this code. None if no statement can start there."""
    earlier, newline, line = before.rpartition("\n")
    starts = (newline or first) and not earlier.endswith("\\") and _BEFORE_DOCSTRING.fullmatch(line)
    return starts[1] if starts else None
