"""The reference pages against the command line, the report and the API, in both directions."""

import inspect
import re

import msgspec
import pytest

from m2m import api
from m2m.report.model import Report
from m2m.util.errors import Exit
from tests.docs.commands import COMMANDS, options_of
from tests.docs.pages import ROOT, code_in, page

REFERENCE = page("docs/reference/commands.md")
JSON = page("docs/reference/json.md")
PYTHON = page("docs/reference/python-api.md")


def first_column(rows):
    return {name for first, *_ in rows for name in code_in(first)}


def test_commands_and_options():
    [shared], [rows] = REFERENCE.tables("Shared option"), REFERENCE.tables("Command")
    common = {option.split()[0] for option in first_column(shared)} | {"--help", "-y"}
    stated = {code_in(name)[0]: set(code_in(own)) for name, _, own in rows}
    assert stated == {f"m2m {name}": options_of(command) - common for name, command in COMMANDS.items()}


def test_exit_codes():
    [rows] = REFERENCE.tables("Exit")
    assert [int(code) for code, _ in rows] == list(Exit)


def test_variables():
    [rows] = REFERENCE.tables("Variable")
    # The standalone modules run in a lane's interpreter, where they read what m2m itself has set.
    source = "".join(path.read_text() for path in (ROOT / "m2m").rglob("*.py") if path.parent.name != "standalone")
    read = set(re.findall(r'environ\.get\("((?:M2M|GITHUB)_\w+)', source))
    stated = {re.split(r"[=*]", name)[0] for name in first_column(rows)}
    assert read <= stated
    assert {name for name in stated if name not in source} == {"COLUMNS"}  # the standard library reads that one


def test_the_keys_of_a_report_and_of_a_finding():
    tables = JSON.tables("Key", "Content")
    assert list(map(first_column, tables)) == [set(kind.__struct_encode_fields__) for kind in (Report, api.Finding)]


def test_enumerated_values():
    [rows] = JSON.tables("Key", "Values")
    definitions = msgspec.json.schema(Report)["$defs"]
    for key, values in rows:
        assert set(code_in(values)) == set(definitions[key.strip("`").title()]["enum"])


def test_the_python_api():
    [rows] = PYTHON.tables("Name", "Is")
    assert {name.partition("(")[0] for name in first_column(rows)} == set(api.__all__)
    for name, _, parameters in (name.partition("(") for name in first_column(rows) if "(" in name):
        assert re.findall(r"\w+", parameters) == list(inspect.signature(getattr(api, name)).parameters)


@pytest.mark.usefixtures("example")
def test_the_python_example(capsys):
    [block] = [block for block in PYTHON.blocks if block.info == "python"]
    exec(block.text, {})
    assert "plugin/batching.py:1: " in capsys.readouterr().out
