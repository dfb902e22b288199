import ast

import pytest

from m2m.semantic.syntax.downgrade import downgrade


@pytest.mark.parametrize(
    "text",
    [
        'x = f"{first(1)} {row["a"]} {last}"\n',
        "x = t'é {first(1)!r:>{width}} and {last=}'\n",
        'x = ("plain "\n     f"{first(row["a"])}"  # note\n     "{ignored}" f"{last}")\n',
        'x = f"""{first(f"{row["a"]}")}\n\n  {\n last\n}"""\n',
    ],
)
def test_the_fields_of_a_newer_string_keep_their_places(text):
    text += "after = 1\n"
    lines = text.encode().split(b"\n")
    names = [node for node in ast.walk(ast.parse(downgrade(text))) if isinstance(node, ast.Name)]
    assert {"first", "last", "after"} <= {node.id for node in names}
    for node in names:
        assert lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode() == node.id
