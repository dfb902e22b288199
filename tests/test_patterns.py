"""Before Python 3.11.5, a possessive repeat of a plain group ends in the wrong place when its last try fails midway.

Debian 12 has such a Python. Repeating an atomic group, as in `(?>ab)*+`, means the same and works on all of them.
"""

import ast
import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent / "m2m"
TOKEN = re.compile(r"\\.|\[\^?(?:\\.|[^\]\\])+\]|(?P<open>\((?:\?>)?)|\)(?P<possessive>(?:[*+?]|\{[\d,]+\})\+)?", re.S)


def repeats_a_plain_group(pattern):
    opened = []
    for token in TOKEN.finditer(pattern):
        if token["open"]:
            opened.append(token["open"])
        elif token[0].startswith(")") and opened and opened.pop() != "(?>" and token["possessive"]:
            return True
    return False


def strings(file):
    for node in ast.walk(ast.parse(file.read_text())):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        values = (part.value for part in parts if isinstance(part, ast.Constant))
        yield "".join(x.decode("latin-1") if isinstance(x, bytes) else x for x in values if isinstance(x, str | bytes))


@pytest.mark.parametrize(("pattern", "found"), [("(?:a[)]b)*+", True), ("(?>(a)b){2,}+", False), (r"(a\)++)", False)])
def test_the_check_itself(pattern, found):
    assert repeats_a_plain_group(pattern) is found


def test_no_pattern_repeats_a_plain_group_possessively():
    files = (file for file in SOURCE.rglob("*.py") if re.search(r"[*+?}]\+", file.read_text()))
    texts = ((file.name, text) for file in files for text in strings(file))
    assert [(name, text) for name, text in texts if repeats_a_plain_group(text)] == []
