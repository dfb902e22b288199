"""Long code and comments, shortened for a sentence without cutting a word or a sentence in two."""

import re

from m2m.report.words import one_line, quote

LONGEST = 80
_LONGEST_COMMENT = 300
_TOKEN = re.compile(r"\w+\s*|\W\s*")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[A-Z])")
_TOKENS_AROUND = 3


def code(text: str) -> str:
    """Code in backticks. If it is long, `…` stands for what is in its brackets, or else for its last words."""
    text = one_line(text)
    for depth in (2, 1):
        text = text if len(text) <= LONGEST else _without_brackets(text, depth)
    if len(text) > LONGEST:
        text = ("".join(_TOKEN.findall(text[:LONGEST])[:-1]) or text[:LONGEST]).rstrip() + " …"
    return quote(text)


def contrast(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """The same texts, with the first of each side cut to where they differ if shortening would hide that."""
    if not (old and new) or max(len(old[0]), len(new[0])) <= LONGEST:
        return old, new
    sides = [_TOKEN.findall(texts[0]) for texts in (old, new)]
    head = _same_start(*sides)
    tail = _same_start(*(side[head:][::-1] for side in sides))
    if sum(map(len, sides[0][max(head - _TOKENS_AROUND, 0) : head])) <= LONGEST // 2:
        head = max(head - _TOKENS_AROUND, 0)
    tail = max(tail - _TOKENS_AROUND, 0)
    was, now = (
        "… " * bool(head) + "".join(side[head : len(side) - tail]).strip() + " …" * bool(tail) for side in sides
    )
    return [was, *old[1:]], [now, *new[1:]]


def first_sentences(text: str) -> str:
    """As many whole sentences as fit. Empty if not even the first does."""
    kept = ""
    for sentence in _SENTENCE_END.split(text):
        if len(kept) + len(sentence) > _LONGEST_COMMENT:
            break
        kept = f"{kept} {sentence}".strip()
    return kept


def _same_start(one: list[str], other: list[str]) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _without_brackets(text: str, depth: int) -> str:
    """The text with `…` for whatever lies in that many brackets. If they do not pair up, it stays as it is."""
    kept, level = "", 0
    for character in text:
        level -= character in ")]}"
        if level < depth:
            kept += character
        elif not kept.endswith("…"):
            kept += "…"
        level += character in "([{"
    return text if level else kept
