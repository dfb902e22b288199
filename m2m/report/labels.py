"""Short summaries for a terminal: a column of labels, and notes."""

import textwrap
from collections.abc import Iterable

from m2m.report.words import one_line


def labelled(rows: list[tuple[str, str]], width: int) -> list[str]:
    margin = max(len(label) for label, _ in rows) + 2
    return [line for label, text in rows for line in _wrap(label.ljust(margin), text, width)]


def noted(notices: Iterable[str], width: int) -> list[str]:
    lines = [line for notice in notices for line in _wrap("note: ", notice, width)]
    return ["", *lines] if lines else []


def _wrap(lead: str, text: str, width: int) -> list[str]:
    # A path or a URL stays whole, so that it can be copied.
    return textwrap.wrap(
        one_line(text),
        width,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )
