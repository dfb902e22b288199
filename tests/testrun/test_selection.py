import re
import sys

import pytest

from m2m.commands.inputs import stage_of
from m2m.model.changes import Kind
from m2m.model.findings import Finding, Severity, Use
from m2m.testrun.planning import plan_range
from tests.support.verdicts import by_name

LIB = {
    "lib/__init__.py": "",
    "lib/front.py": "from . import back",
    "lib/back.py": "",
    "lib/still.py": "",
    "lib/lazy.py": "import importlib\ndef load(name): return importlib.import_module(name)",
}
BACK = {"lib/back.py": "NEW = 1"}


def selected(pair, files, change=BACK, edits=None, findings=(), settings=""):
    pair.start(LIB, files, settings)
    pair.change("Change", change)
    project = pair.project
    span = project.range(None, None)
    project.move_anchor(span)
    pair.downstream.write(edits or {})
    plan = plan_range(stage_of(project), project.repo, span, findings, everything=False)
    return {file.removeprefix("tests/").removesuffix(".py"): why for file, why in plan.selection.reasons.items()}


def test_tests_are_chosen_by_what_they_reach_and_the_directly_hit_come_first(pair):
    files = {
        "src/app/__init__.py": "",
        "src/app/broken.py": "import lib.still",
        "src/app/outer.py": "from .broken import x",
        "src/app/edited.py": "",
        "tests/helper.py": "def late():\n    import lib.front",
        "tests/deep/conftest.py": "from lib import back",
        "tests/deep/test_conftest.py": "",
        "tests/test_a_subprocess.py": "import subprocess",
        "tests/test_b_helper.py": "import helper",
        "tests/test_c_edit.py": "import app.edited",
        "tests/test_d_indirect.py": "from app import outer",
        "tests/test_e_direct.py": "from app import broken",
        "tests/test_lazy.py": "import lib.lazy",
        "tests/test_patch.py": "from unittest import mock\nmock.patch('lib.back.x')",
        "tests/test_third_party.py": "import something_else",
        "tests/test_unreached.py": "import os, pytest, app, lib.still",
    }
    finding = Finding(
        file="src/app/broken.py",
        line=1,
        symbol="x",
        kind=Kind.REMOVED,
        use=Use.IMPORT,
        severity=Severity.BREAK,
        message="",
    )

    reasons = selected(pair, files, edits={"src/app/edited.py": "x = 1", "README.md": "x"}, findings=[finding])

    changed = "reaches the upstream's `lib/back.py`, which changed"
    assert list(reasons.items()) == [
        ("test_e_direct", "reaches the break at `src/app/broken.py:1`"),
        ("test_d_indirect", "reaches the break at `src/app/broken.py:1`"),
        ("test_c_edit", "reaches `src/app/edited.py`, which was edited"),
        ("test_patch", changed),
        ("deep/test_conftest", changed),
        ("test_b_helper", changed),
        ("test_lazy", "reach unknown: the upstream changed, and some of it is loaded without an import"),
        ("test_a_subprocess", "reach unknown: its file runs code that it does not import by name"),
        (
            "test_third_party",
            "reach unknown: its file imports `something_else`, which may use the upstream",
        ),
    ]


SUITE = {"tests/test_back.py": "import lib.back", "tests/test_still.py": "import lib.still", "tests/test_plain.py": ""}


@pytest.mark.parametrize(
    ("change", "edits", "expected"),
    [
        ({"docs/index.md": "x", "tests/test_own.py": "x", **BACK}, {}, {"test_back"}),
        ({"docs/index.md": "x"}, {}, set()),
        ({"lib/lazy.py": "X = 1"}, {}, {"test_back", "test_still", "test_plain"}),
        ({"lib/prompt.md": "x"}, {}, {"test_back", "test_still"}),
        ({"prompt.txt": "x"}, {}, {"test_back", "test_still"}),
        ({"setup.cfg": "[options.entry_points]\npytest11 = x"}, {}, {"test_back", "test_still", "test_plain"}),
        ({"lib/back.py": None}, {}, {"test_back"}),
        ({"lib/table.json": "{}"}, {}, {"test_back", "test_still"}),
        ({"csrc/kernel.cpp": ""}, {}, {"test_back", "test_still"}),
        (BACK, {"tests/data.json": "{}"}, {"test_back", "test_still", "test_plain"}),
        (BACK, {"tests/test_new.py": "", "tests/__pycache__/x.pyc": ""}, {"test_back", "test_new"}),
    ],
)
def test_each_kind_of_change_selects_what_it_may_affect(pair, change, edits, expected):
    assert set(selected(pair, SUITE, change, edits)) == expected


def test_a_test_runs_where_its_imports_do_not_tell_what_it_reaches_or_shares(pair):
    hidden = {
        "test_plugin_fixture": "def test(client): pass",
        "test_plugin_mark": "import pytest\n@pytest.mark.database\ndef test(): pass",
        "test_doctest": "import doctest",
        "test_pickle": "import pickle",
        "test_unparsed": "def test(:",
        "test_writer": "import lib.back, shared",
        "test_reader": "import shared",
        "test_file": "def test(): open('left-behind')",
    }
    plain = {
        "conftest": "import pytest\n@pytest.fixture\ndef own(tmp_path): pass",
        "shared": "SEEN = []",
        "test_own_fixture": "import pytest, lib.still\n@pytest.mark.parametrize('a, b', [])\ndef test(own, a, b): pass",
    }
    assert set(selected(pair, {f"tests/{name}.py": text for name, text in (hidden | plain).items()})) == set(hidden)


def test_pytests_own_settings_name_the_test_files_and_the_plugins(pair):
    ini = "[pytest]\npython_files = check_*.py\naddopts = -p fixtures"
    files = {"tox.ini": ini, "fixtures.py": "import lib.back", "tests/check_a.py": "", "tests/test_b.py": ""}
    assert set(selected(pair, files)) == {"check_a"}


def test_the_projects_selector_adds_tests(pair):
    script = """
        import json, os
        if "lib/back.py" in json.load(open(os.environ["M2M_IMPACT"]))["upstream"]:
            print("tests/test_plain.py")
    """
    settings = f'selector = ["{sys.executable}", "choose.py"]\nalways = ["*still.py"]'
    reasons = selected(pair, {**SUITE, "choose.py": script}, settings=settings)
    assert (reasons["test_plain"], reasons["test_still"]) == ("chosen by `tests.selector`", "always run")


def test_a_selector_that_fails_selects_everything(pair):
    assert len(selected(pair, SUITE, settings='selector = ["no-such-program"]')) == 3


@pytest.mark.parametrize(("shared", "order"), [("", ["direct", "indirect"]), ("SEEN = []", ["indirect", "direct"])])
def test_only_the_selection_runs_with_whatever_else_pytest_finds_and_in_its_order_if_that_is_safe(pair, shared, order):
    files = {
        "tests/test_a.py": "import lib.front, shared\ndef test_indirect(): pass",
        "tests/test_b.py": "raise SystemExit",
        "tests/test_c.py": "import lib.back, shared\ndef test_direct(): pass",
        "tests/test_doc.txt": ">>> 1\n1\n",
        "tests/shared.py": shared,
    }
    pair.start(LIB, files, 'fixed_budget = 0\nargs = ["-v"]')
    pair.change("Change", BACK)

    report = pair.advance(everything=False)

    [log] = pair.project.cache.glob("lanes/*/current/run/pytest.log")
    assert re.findall(r"py::test_(\w+) PASSED", log.read_text()) == order
    assert by_name(report)["test_doc.txt"].reason.startswith("reach unknown")
    assert (report.lanes[0].selected_files, report.lanes[0].total_files, report.verified) == (2, 3, True)
