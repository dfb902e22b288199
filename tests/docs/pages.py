"""The project's Markdown pages, as a reader's browser would take them apart."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
MANUAL = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))]


@dataclass(frozen=True)
class Block:
    info: str
    """What follows the opening fence."""
    text: str


class Page:
    def __init__(self, text):
        self.tokens = MarkdownIt("commonmark").enable("table").parse(text)
        self.inline = [child for token in self.tokens for child in token.children or ()]

    @property
    def blocks(self):
        return [Block(token.info.strip(), token.content) for token in self.tokens if token.type == "fence"]

    @property
    def spans(self):
        return [token.content for token in self.inline if token.type == "code_inline"]

    @property
    def links(self):
        targets = (token.attrs.get("href") or token.attrs.get("src") for token in self.inline)
        return [target for target in targets if target]

    @property
    def anchors(self):
        """As GitHub makes them from headings."""
        found = set()
        for opening, heading in pairwise(self.tokens):
            if opening.type == "heading_open":
                words = "".join(child.content for child in heading.children).lower()
                slug = re.sub(r"[^\w -]", "", words).replace(" ", "-")
                names = (f"{slug}-{number}" if number else slug for number in range(len(found) + 1))
                found.add(next(name for name in names if name not in found))
        return found

    def tables(self, *header):
        """The rows of each table whose header starts with these cells. A cell is its Markdown source."""
        tables = []
        for before, token in pairwise(self.tokens):
            if token.type == "table_open":
                tables.append([])
            elif token.type == "tr_open":
                tables[-1].append([])
            elif before.type in ("th_open", "td_open"):
                tables[-1][-1].append(token.content)
        return [rows for first, *rows in tables if tuple(first[: len(header)]) == header]


@cache
def page(name):
    return Page((ROOT / name).read_text())


def code_in(cell):
    return re.findall(r"`([^`]+)`", cell)
