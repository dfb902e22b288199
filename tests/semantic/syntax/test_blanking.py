import argparse
import ast
import dataclasses
import inspect
import io
import tokenize

import pytest

from m2m.semantic.syntax.blanking import bare_code_of, code_of


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("x = 1  # it's y = 2\n# z\n", "x = 1\n\n"),
        ('x = "# kept"\n', None),
        ('r"""a\nb"""  # c\nx = 1', '""\n\nx = 1'),
        ("def f():\n    # (\n    'doc'", 'def f():\n\n    ""'),
        ('def f(): "doc"\n', 'def f(): ""\n'),
        ('x: "Job"\n', None),
        ('f(\n    "a"\n    "b"\n)\n', None),
        ('x = \\\n    "a"\n', None),
        ('"a".join(x)\n', None),
        ('f"{run()}"\n', None),
    ],
)
def test_code_drops_only_comments_and_docstrings(text, code):
    assert code_of(text) == (code or text)


@pytest.mark.parametrize(
    ("text", "bare"),
    [
        ('log("call self.hook() first")', 'log("")'),
        ('x = """\nimport lib\n"""', 'x = "\n\n"'),
        ('log(f"no {self.size!r} in {{self.hook()}}")', 'log(f"{self.size!r}")'),
        ('patch("lib.core:Job", \'size\', "dict[str, Job | None]")', None),
    ],
)
def test_bare_code_keeps_only_strings_that_could_name_something(text, bare):
    assert bare_code_of(text) == (bare or text)


@pytest.mark.parametrize("module", [argparse, dataclasses, tokenize])
def test_code_agrees_with_the_parser_on_real_modules(module):
    text = inspect.getsource(module)
    tree, code = ast.parse(text), code_of(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str):
            node.value.value = ""
    assert ast.dump(ast.parse(code)) == ast.dump(tree)
    assert code.count("\n") == bare_code_of(text).count("\n") == text.count("\n")
    assert tokenize.COMMENT not in {token.type for token in tokenize.generate_tokens(io.StringIO(code).readline)}
