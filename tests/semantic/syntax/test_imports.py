import ast
import sysconfig
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2m.semantic.syntax.imports import Import, importers, scan
from m2m.semantic.trees import Tree


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import a.b as c, d", [Import("a.b", 1), Import("d", 1)]),
        ("x = 1\r\nfrom a import (b,  # c, (d)\r\n  e as f,\r\n)", [Import("a", 2, ("b", "e"))]),
        ("from . import a\nfrom ..b import*", [Import("top.pkg", 1, ("a",)), Import("top.b", 2, ("*",))]),
        ("if x: import a; from b \\\n import c", [Import("a", 1), Import("b", 1, ("c",))]),
        ("'''\nimport a\n'''\n# import b\nx = 'import c'\nyield from d\nimport e", [Import("e", 7)]),
        ("importlib.import_module(\n 'a.b')", [Import("a.b", 2)]),
        ("\ufeffimport caf\u00e9\ntype X[T] = future syntax", [Import("caf\u00e9", 1)]),
    ],
)
def test_imports_are_found_in_each_spelling(source, expected):
    assert list(scan(source.encode(), "top/pkg/mod.py").imports) == expected


@pytest.mark.parametrize(
    ("source", "computed"),
    [("import_module(name)", True), ("import_module('a.' + b)", True), ("import_module('a')", False)],
)
def test_a_computed_import_is_flagged(source, computed):
    assert scan(source.encode()).computed is computed


def test_strings_that_could_name_a_module_are_kept():
    assert scan(b"patch('a.b.c'); load('d.e:F'); say('two words')").mentions == {"a.b.c", "d.e"}


def test_importers_lists_each_line_by_top_level_module():
    tree = Tree.of_files({"a.py": b"import x.y, x.z\n\nfrom x import w\n", "setup.cfg": b"import x"})
    assert importers(tree) == {"x": [("a.py", 1), ("a.py", 3)]}


def test_the_scan_agrees_with_the_parser():
    for path in sorted(Path(sysconfig.get_path("stdlib"), "asyncio").glob("*.py")):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        lines = {node.lineno for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)}
        assert {each.line for each in scan(path.read_bytes()).imports} == lines, path


@given(st.lists(st.sampled_from(["from", "import", " ", ".", "a", "(", ")", ",", "\\", "\n", "'", '"""', "#", "*"])))
def test_any_text_can_be_scanned(pieces):
    text = "".join(pieces)
    assert all(1 <= each.line <= text.count("\n") + 1 for each in scan(text.encode(), "a.py").imports)
