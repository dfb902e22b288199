import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from m2m.report import markdown
from m2m.report.words import one_line, spans
from tests.support.reports import Rendered

PIECES = [
    *"\\`*_[]()<>|~&$#!@:;-+=. \n\t\ra1é",
    *("__init__", "<lambda>", "<!--", "-->", "&amp;", "&#124;", "``", "\\|", "\n\n", "1. ", "[x](y)", "[^1]", ":tada:"),
    *("@someone", "Fixes #12", "GH-12", "a/b#12", "https://github.com/a/b/pull/1", "www.example.com", "a@example.com"),
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map("".join)


def visible(text):
    return text.replace(markdown.ZERO_WIDTH_SPACE, "").strip()


def words_of(sentence):
    return "".join(text for text, _ in spans(one_line(sentence)))


@pytest.mark.parametrize(
    ("write", "expect"), [(markdown.escape, one_line), (markdown.code, one_line), (markdown.prose, words_of)]
)
@settings(max_examples=400)
@given(text=TEXTS)
@example(text="int | None")
@example(text="a\\|b`")
def test_any_text_stays_text_in_a_cell_and_in_a_list(write, expect, text):
    table = Rendered(f"| a | b | c |\n|---|---|---|\n| left | {write(text)} | right |\n")
    assert [[visible(cell) for cell in row] for row in table.rows[1:]] == [["left", visible(expect(text)), "right"]]
    assert set(table.tags) <= {"table", "thead", "tbody", "tr", "th", "td", "code"}

    item = Rendered(f"- {write(text)}\n")
    assert visible(item.text) == visible(expect(text))
    assert [tag for tag in item.tags if tag != "code"] == ["ul", "li"]
    assert not re.search(r"@\w|#\d|\bGH-\d|://|<!--", item.text)


@given(text=TEXTS)
def test_any_label_and_path_make_exactly_one_link(text):
    page = Rendered(f"| a |\n|---|\n| {markdown.link(f'x{text}', f'https://example.com/{text}')} |\n")
    assert len(page.links) == 1
    assert visible(page.rows[1][0]) == visible(one_line(f"x{text}"))


def test_only_a_web_address_becomes_a_link():
    assert markdown.link("label", "javascript:alert(1)") == "label"


def test_an_image_pin_can_be_copied():
    assert markdown.code("base:1@sha256:ab") == "`base:1@sha256:ab`"


def test_plain_names_stay_readable_in_the_source():
    assert markdown.prose("get_value in `a_b.py` (v1.0)") == "get_value in `a_b.py` (v1.0)"
