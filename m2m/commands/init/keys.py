"""Telling whose version or commit a value is, from the key, list or command that it stands in."""

import re

from m2m.commands.init.checkout import normalize

_ITEM = r"""["']?[\w.+-]+["']?"""
# `key: `, `KEY=`, `key[extra]==`, `${KEY:-`, or `key: [one, two, `.
_KEY = re.compile(rf"""([\w.-]+)(?:\[[\w,-]+\])?["']?\s*(?:==?|:-?)\s*(?:\[\s*(?:{_ITEM}\s*,\s*)*)?["']?$""")
_LIST_LINE = re.compile(rf"""\s*-\s+(?:{_ITEM}|["'])?\s*""")
_REF_WORDS = r"(?:_(?:tag|ref|rev|revision|release|branch|version|ver|commit|sha|hash|main)s?)*"
# A bound or a past version does not move with the pin.
_BOUND = re.compile(r"(?:^|_)(?:min|minimum|max|maximum|old|oldest|prev|previous|legacy|first|since)_")


def belongs_to(names: list[str], lead: str, rest: str) -> bool:
    """Whether a value is that of the project with these names. `lead` is the text before it, `rest` its line's end."""
    *earlier, before = lead.replace("\r", "").split("\n")
    name = f"(?:{'|'.join(map(re.escape, names))})"
    if re.search(r"""(?<!\S)(?:--branch|-b)[ =]["']?$""", before):
        return re.search(rf"""/{name}(?:_git)?(?![^\s"'])""", normalize(before + rest)) is not None
    key = _key(earlier, before)
    return re.search(rf"(?:^|_){name}{_REF_WORDS}$", key) is not None and not _BOUND.search(key)


def _key(earlier: list[str], before: str) -> str:
    """The name that a value is assigned to, which in YAML may stand on an earlier line."""
    if _LIST_LINE.fullmatch(before):
        before = next((line for line in reversed(earlier) if not _LIST_LINE.fullmatch(line)), "")
    key = match[1] if (match := _KEY.search(before[-200:])) else ""
    if key == "default":  # of a workflow's input
        key = next((line for line in reversed(earlier) if line.strip() and _indent(line) < _indent(before)), "")
    elif key == "ref":  # of a checkout step
        siblings = re.findall(r"repository:\s*\S+/(\S+)|^\s*-\s", "\n".join(earlier), re.MULTILINE)
        key = siblings[-1] if siblings else ""
    return normalize(key.strip(" :\"'"))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
