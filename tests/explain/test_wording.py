import pytest

from m2m.explain.excerpts import code, first_sentences

BEFORE = """
from tools import fetch


class Runner(Base):
    def unpack(self):
        a, b = fetch()
        return a

    def forward(self, x):
        return super().forward(x)

    def read(self, config):
        return 1 + config.cache.size

    def gone(self):
        pass


class OldName:
    def run(self):
        first()
        second()


def early(items):
    return regroup(items)


if debug:
    target.one = one
"""
AFTER = """
from plugin.utils import version_is
from kit import fetch

IS_OLD = version_is("1.0")


class Runner(Base):
    def unpack(self):
        result = fetch()
        if version_is("1.0"):
            a, b = result
        else:
            a, b, _ = result
        return a

    def forward(self, x, mask):
        return super().forward(x, mask)

    def read(self, config):
        return 1 + (config.cache.size if IS_OLD else config.cache.unit)


class NewName:
    def run(self):
        first()
        second()


def early(items):
    if not IS_OLD:
        return items
    return regroup(items)


if debug:
    target.one = one
    target.two = 2
"""


def test_cells_are_sentences_of_facts_and_say_what_each_lane_does(branch):
    branch.start({}, {"a.py": BEFORE})
    branch.describe({"a.py": AFTER})
    assert [(edit.change, edit.adaptation) for edit in branch.edits("a.py")] == [
        ("Change the imports", "Imports `fetch` from `kit`."),
        ("Unpack the result of `fetch` in `Runner.unpack`", "Unpacks 2 values from `fetch` on 1.0 and 3 on main."),
        ("Add `mask` to `Runner.forward`", "Takes `mask`; passes `mask` to `super().forward`."),
        ("Read `cache.unit` in `Runner.read`", "Reads `cache.size` on 1.0 and `cache.unit` on main."),
        ("Remove `Runner.gone`", "Removes the method (2 lines)."),
        ("Rename `OldName` to `NewName`", "Renames it from `OldName`."),
        ("Change the result of `early`", "Returns `regroup(items)` on 1.0 and `items` on main."),
        ("Set `target.two`", "Sets `target.two` to `2`."),
    ]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (
            "regroup()",
            "round_up()\n    if OLD:\n        regroup()",
            "Calls `round_up`; calls `regroup` on 1.0 only.",
        ),
        ("run()", "run()\n    if OLD:\n        warm_up()", "Calls `warm_up` on 1.0 only."),
        (
            "if OLD:\n        legacy()\n    run()",
            "if OLD:\n        legacy()\n    run()\n    if not OLD:\n        flush()",
            "Calls `flush` on main only.",
        ),
        (
            "return fetch()",
            "hit = fetch()\n    if OLD:\n        return hit, 0\n    return hit",
            "Returns `(hit, 0)` on 1.0 and `hit` on main.",
        ),
        (
            "load(key=1, old=2)",
            "extra = {'old': 2} if OLD else dict(new=2)\n    extra['key'] = 1\n    load(**extra)",
            "Passes `old=2` to `load` on 1.0 and `new=2` on main.",
        ),
    ],
    ids=["part is shared", "only the release changes", "an older gate", "a result of unknown size", "keywords"],
)
def test_a_sentence_gives_a_lane_only_what_the_edit_does_there(branch, before, after, expected):
    head = 'OLD = version_is("1.0")\n\n\ndef f():\n    '
    branch.start({}, {"a.py": f"{head}{before}\n"})
    branch.describe({"a.py": f"{head}{after}\n", "b.py": 'x = version_is("1.0")\n'})
    assert [row.adaptation for row in branch.rows("a.py")] == [expected]


def test_an_edit_outside_python_is_named_by_its_section(branch):
    files = {
        "ci.yml": "jobs:\n  test:\n    # note\n    strategy:\n      fail-fast: 1\n",
        "run.sh": "#!/bin/sh\nrun_one() {\n  if x; then\n    exit 1\n  fi\n}\n",
        "a.toml": "[first]\n[tool.x]\nkeys = [\n  1,\n]\n",
        "a.md": "# Title\n## Set up\n```sh\n# a comment\n```\nUse 1.\n",
        "plain.txt": "a\n1\n",
    }
    branch.start({}, files)
    branch.describe({name: text.replace("1", "2") for name, text in files.items()})
    assert [branch.rows(name)[0].change for name in files] == [
        "Edit `test.strategy`",
        "Edit `run_one`",
        "Edit `tool.x`",
        "Edit `Set up`",
        "Edit line 2",
    ]


def test_tidying_and_retiring_a_gate_are_the_downstreams_own(branch):
    head = "from lib import f\n\n\ndef tidy():\n"
    gated = "\n\ndef old():\n    if version_is('0.9'):\n        return f(1)\n    return f(2)\n"
    branch.start({}, {"a.py": head + "    f(1, 2)\n" + gated})
    branch.describe({"a.py": head + "    f(\n        1,  # why\n        2,\n    )\n\n\ndef old():\n    return f(2)\n"})
    assert [(row.origin, row.change) for row in branch.rows("a.py")] == [("downstream", "Retire the gate in `old`")]
    branch.describe({"a.py": head + "    f(\n        1,  # why\n        2,\n    )\n" + gated})
    assert [(row.origin, row.change) for row in branch.rows("a.py")] == [("downstream", "Tidy `tidy`")]


def test_edits_that_only_change_annotations_share_a_row(branch):
    text = "def f(a: int):\n    pass\n\n\ndef g() -> int:\n    pass\n"
    branch.start({}, {"a.py": text})
    branch.describe({"a.py": text.replace("int", "str")})
    assert [row.change for row in branch.rows("a.py")] == ["Annotate `f` and `g`"]


def test_a_long_line_is_quoted_where_it_differs_and_many_plain_edits_share_a_row(branch):
    branch.start({}, {"long.txt": "a" * 100 + " old\n", "page.md": "".join(f"{n}\n\n" for n in range(9))})
    branch.describe({"long.txt": "a" * 100 + " new\n", "page.md": "".join(f"{n}!\n\n" for n in range(9))})
    assert branch.rows("long.txt")[0].adaptation == "Replaces `… old` with `… new`."
    assert [row.adaptation for row in branch.rows("page.md")] == ["Adds 9 lines and removes 9, in 9 places."]


def test_every_kind_of_file_gets_a_row(branch, downstream):
    moved, deep = "".join(f"line {n}\n" for n in range(20)), "x = 1" + " + 1" * 400 + "\n"
    start = {"old.txt": moved, "gone.py": "def f(): ...\n", "pic.bin": b"\0\1", "bad.py": "def (\n", "run.sh": "true\n"}
    latin = b"# coding: latin-1\r\ndef caf\xe9():\r\n    return %d\r\n"
    branch.start({}, start | {"café.py": latin % 1, "deep.py": deep})
    (downstream.path / "run.sh").chmod(0o755)
    edits = {"old.txt": None, "new.txt": moved, "gone.py": None, "pic.bin": b"\0\2", "bad.py": "def ((\n"}
    report = branch.describe(edits | {"café.py": latin % 2, "deep.py": deep + "y = 1\n", "fresh.py": "class A: ...\n"})
    assert {file.path: (file.status, *(row.adaptation for row in file.rows)) for file in report.files} == {
        "bad.py": ("modified", "Replaces `def (` with `def ((`."),
        "café.py": ("modified", "Returns `2` instead of `1`."),
        "deep.py": ("modified", "Adds `y = 1`."),
        "fresh.py": ("added", "Adds 1 line with `A`."),
        "gone.py": ("deleted", "Deletes 1 line with `f`."),
        "new.txt": ("renamed", "Moves `old.txt` here."),
        "pic.bin": ("modified", "Changes its mode, its line ends or its binary content."),
        "run.sh": ("modified", "Changes its mode, its line ends or its binary content."),
    }


TESTS_BEFORE = """
def test_deleted():
    assert deleted() == "something"


def test_skipped():
    assert f()


def test_fewer():
    assert f() == 1
    assert g() == 2


def test_weaker():
    assert f() == "exact"


def test_wider():
    assert_close(f(), 1, atol=0.001)


@pytest.mark.skipif(version_is("0.9"), reason="as before")
def test_same():
    assert f() == 1
"""


def test_compatibility_notes_name_gates_and_weakened_tests(branch):
    branch.start({}, {"tests/test_a.py": TESTS_BEFORE, "tests/test_b.py": "def test_b(): version_is('0.9') or f()\n"})
    after = (
        TESTS_BEFORE.partition("\n\n\n")[2].replace("    assert g() == 2\n", "").replace('== "exact"', "is not None")
    )
    after = '@pytest.mark.skipif(not version_is("1.0"), reason="old")\n' + after.replace("0.001", "0.1")
    probe = 'import lib\n\nif hasattr(lib, "new"):\n    pass\n'
    report = branch.describe({"tests/test_a.py": after, "tests/test_b.py": None, "z.py": probe})
    assert [(remark.topic, remark.text) for remark in report.remarks] == [
        ("gate", "adds 1 gate on `1.0`"),
        ("test", "loosens `test_fewer`: it has 1 assertion instead of 2"),
        ("test", "loosens `test_weaker`: it replaces an exact comparison with a weaker one"),
        ("test", "loosens `test_wider`: it raises `atol` from 0.001 to 0.1"),
        ("test", "deletes `test_deleted`"),
        ("test", "skips `test_skipped` with `pytest.mark.skipif(not version_is('1.0'), reason='old')`"),
        ("gate", "removes 1 gate on `0.9`"),
        ("test", "deletes `test_b`"),
        ("gate", 'adds 1 gate on `hasattr(lib, "new")`'),
    ]


def test_code_that_only_moves_is_no_change_of_comments_and_a_gate_names_its_lane(branch):
    f, g = "def f():\n    return 1\n", "def g():\n    return 2\n\n\ndef h():\n    return 3\n"
    before = {
        "order.py": "import a\nimport b\nimport c\n",
        "imports.py": "import a\n# isort: off\nimport c\nimport pkg.b\n",
        "moved.py": f + g,
        "gated.py": f,
        "branch.py": "def f(n):\n    n += 1\n",
    }
    branch.start({}, before)
    after = {
        "order.py": "import b\nimport c\nimport a\n",
        "imports.py": "from x import version_is\nimport a\nimport c\nif not version_is('1.0'):\n    import pkg.b\n",
        "moved.py": g + f,
        "gated.py": "if not version_is('1.0'):\n    def f():\n        return 1\n",
        "branch.py": "def f(n):\n    if version_is('1.0'):\n        n += 1\n",
    }
    branch.describe(after)
    assert {path: [row.adaptation for row in branch.rows(path)] for path in after} == {
        "order.py": ["Changes the order, the indentation or the spacing of lines."],
        "imports.py": ["Imports `pkg.b` on main only."],
        "moved.py": ["Moves it within the file, and keeps its code."],
        "gated.py": ["Keeps it on main only."],
        "branch.py": ["Has a branch that only 1.0 takes."],
    }


def test_long_code_and_comments_are_not_cut_within_a_word_or_a_sentence():
    assert code(f"load({'argument, ' * 9}last) + 1") == "`load(…) + 1`"
    assert code("alpha + " * 20) == f"`{'alpha + ' * 9}alpha …`"
    assert first_sentences(f"It is slow. {'Very ' * 80}slow.") == "It is slow."
