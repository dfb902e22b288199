import pytest

from m2m.codemod.editing.source_file import SourceFile
from m2m.codemod.fixing.wrap import line_width, wrapped

AROUND = "# coding: latin-1\nclass  A :\n>def f( self ):\n>>x=[1,'é']\n{}\n>>return  the_old_and_long_line( 1 )"
CASES = {
    "a call": (">>load('é', name=\"b\", cached=True)", ">>load(\n>>>'é',\n>>>name=\"b\",\n>>>cached=True,\n>>)"),
    "a header": (">>if is_loaded(the_name, cached=1):\n>>>z=1", ">>if is_loaded(\n>>>the_name, cached=1\n>>):\n>>>z=1"),
    "a comment": (">>load( 1 )  # type: ignore[call-arg, misc]",) * 2,
    "formatting is off": (">>load(the_name, the_size, cached=True)  # fmt: skip",) * 2,
}


@pytest.mark.parametrize(("indent", "end"), [("    ", "\n"), ("  ", "\r\n"), ("\t", "\n")])
@pytest.mark.parametrize(("edited", "expected"), CASES.values(), ids=CASES)
def test_only_the_edited_statement_is_wrapped_in_the_file_s_own_style(edited, expected, indent, end):
    def saved(statement):
        return SourceFile("a.py", AROUND.format(statement).replace(">", indent).replace("\n", end).encode("latin-1"))

    width = 20 + 3 * len(indent.expandtabs(4))
    assert wrapped(saved(">>pass"), saved(edited), width).text == saved(expected).text


def test_every_long_statement_is_wrapped():
    source = SourceFile("a.py", b"f(aaaa, bbbb)\nx=1\ng(cccc, dddd)\n")
    assert (
        wrapped(SourceFile("a.py", b"x=1\n"), source, 12).text
        == "f(\n    aaaa,\n    bbbb,\n)\nx=1\ng(\n    cccc,\n    dddd,\n)\n"
    )


def test_the_width_is_the_project_s(tmp_path):
    assert line_width(tmp_path) == 88
    (tmp_path / "pyproject.toml").write_text("[tool.black]\nline-length = 100\n", encoding="utf-16")
    assert line_width(tmp_path) == 100
