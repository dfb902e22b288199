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
    assert [(row.change, row.adaptation) for row in branch.rows("a.py")] == [
        ("Change the imports of the module", "Imports `fetch` from `kit`."),
        ("Unpack the result of `fetch` in `Runner.unpack`", "Unpacks 2 values from `fetch` on 1.0 and 3 on main."),
        ("Change the parameters of `Runner.forward`", "Takes `mask`; passes `mask` to `super().forward`."),
        ("Change what is read in `Runner.read`", "Reads `cache.size` on 1.0 and `cache.unit` on main."),
        ("Remove `Runner.gone`", "Removes the method (2 lines)."),
        ("Rename `OldName` to `NewName`", "Changes nothing else."),
        ("Change the result of `early`", "Returns `regroup(items)` on 1.0 and `items` on main."),
        ("Set `target.two` in the module", "Sets `target.two` to `2`."),
    ]


def test_tidying_and_retiring_a_gate_are_the_downstreams_own(branch):
    head = "from lib import f\n\n\ndef tidy():\n"
    gated = "\n\ndef old():\n    if version_is('0.9'):\n        return f(1)\n    return f(2)\n"
    branch.start({}, {"a.py": head + "    f(1, 2)\n" + gated})
    branch.describe({"a.py": head + "    f(\n        1,  # why\n        2,\n    )\n\n\ndef old():\n    return f(2)\n"})
    assert [(row.origin, row.change) for row in branch.rows("a.py")] == [
        ("downstream", "Tidy `tidy`"),
        ("downstream", "Retire the gate in `old`"),
    ]


def test_a_long_line_is_quoted_where_it_differs_and_many_plain_edits_share_a_row(branch):
    branch.start({}, {"long.txt": "a" * 100 + " old\n", "page.md": "".join(f"{n}\n\n" for n in range(9))})
    branch.describe({"long.txt": "a" * 100 + " new\n", "page.md": "".join(f"{n}!\n\n" for n in range(9))})
    assert branch.rows("long.txt")[0].adaptation == f"Replaces `…{'a' * 19} old` with `…{'a' * 19} new`."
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
