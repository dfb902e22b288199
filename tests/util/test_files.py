import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from m2m.util.errors import InputError
from m2m.util.files import SavedText, decode_text, read_text

PIECES = [
    "\x1b[32m.\x1b[0m",
    "t[é] FAILED\n",
    "✓",
    "中文",
    "abc1234",
    "\n",
    "ÉTÉ",
    "“x”",
    "🎉",
    "€",
    "# coding: latin-1\n",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
@example("\x1b[31mFAILED\x1b[0m\n", "utf-8")
@example("ab é", "cp1252")
@example("€ “Café”", "cp1252")
@example("é\x81", "latin-1")
def test_text_is_read_as_it_was_written_however_little_it_looks_like_prose(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_a_log_with_a_stray_byte_keeps_its_ascii():
    assert decode_text(b"t.py::a PASSED\r\n\xe2\x82") == "t.py::a PASSED\nâ\N{SINGLE LOW-9 QUOTATION MARK}"


@pytest.mark.parametrize("data", ["a = 1".encode("utf-16-le"), "a = 1".encode("utf-16-be"), "ab".encode("utf-16")[:-1]])
def test_utf_16_that_cannot_be_read_is_named(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    for read in (lambda: read_text(tmp_path / "file"), lambda: SavedText("file", data).text):
        with pytest.raises(InputError, match="UTF-16 that is cut short or has no byte order mark"):
            read()


@pytest.mark.parametrize("text", ["é 中", "Ã©"])
def test_a_text_that_would_not_read_back_is_not_written(text):
    saved = SavedText("pin", "é 1".encode("cp1252"))
    assert saved.replaced_by("é 2") == "é 2".encode("cp1252")
    with pytest.raises(InputError, match="pin cannot hold"):
        saved.replaced_by(text)
