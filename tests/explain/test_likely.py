"""Causes that no finding and no name gives: changed behaviour, ported and moved code, and failed tests."""

from m2m.commands.describe import describe
from m2m.model.lane import Lane
from m2m.model.testing import Evidence, FailureGroup
from m2m.project import Project

LIB = """
class Reply:
    @property
    def text(self):
        return self.body

    @property
    def log(self):
        return self.body


class Refusal(Exception):
    def explain(self):
        return "Cannot accept {what}: {reason}".format(what=self.field.short_label(), reason=self.reason)


class Field:
    def short_label(self):
        return self.name


def round_size(n):
    return n // 8


def pad_size(n):
    return n + 1


def read_config():
    return None


MODES = ["old_mode"]
"""
TESTS = """
from lib.core import pad_size, round_size


def test_member():
    assert "a" in reply.text


def test_text():
    assert "Cannot accept age: too low" in ask()


def test_callee():
    assert round_size(9) == 1


def test_two_candidates():
    assert pad_size(1) == 2


def test_constant():
    assert ask("old_mode")


def test_patched():
    assert ask()


def test_failed():
    assert ask() == 1
"""


def test_the_one_commit_that_changed_what_an_edit_depends_on_is_its_likely_cause(branch, upstream, downstream):
    branch.start({"lib/core.py": LIB}, {"tests/test_a.py": TESTS, "guide.md": "Read `reply.text`.\n"})
    changes = [
        ("log(self):\n        return self.body", "log(self):\n        return self.body + self.errors"),
        ("return self.name", "return self.name + ' (required)'"),
        ("n // 8", "-(-n // 8)"),
        ("n + 1", "n + 2"),
        ("n + 2", "n + 3"),
        ("old_mode", "new_mode"),
        ("return None", "raise LookupError"),
        ("def round_size(n):", "def round_size(n: int) -> int:"),
    ]
    for number, change in enumerate(changes, 2):
        last = upstream.commit(f"Change (#{number})", {"lib/core.py": upstream.read("lib/core.py").replace(*change)})
    edited = (
        TESTS.replace(".text", ".log").replace("age: too low", "age").replace("== 2", "== 4").replace("== 1", "== 2")
    )
    edited = edited.replace("patched():\n", "patched():\n    patch('lib.core.read_config').start()\n")
    downstream.write({"guide.md": "Read `reply.log`.\n"})
    downstream.write({"anchor.txt": f"{last}\n", "tests/test_a.py": edited.replace("old_mode", "new_mode")})
    failed = FailureGroup(
        lane=Lane.MAIN, error="", tests=("tests/test_a.py::test_failed[x]",), commit=last, evidence=Evidence.BISECTED
    )
    branch.report = describe(Project.open(downstream.path), failures=[failed])

    assert branch.causes() == {
        "guide.md": ("range", "follows", 2),
        "tests/test_a.py test_member": ("range", "behaviour", 2),
        "tests/test_a.py test_text": ("range", "behaviour", 3),
        "tests/test_a.py test_callee": ("range", "behaviour", 4),
        "tests/test_a.py test_two_candidates": ("unexplained", None),
        "tests/test_a.py test_failed": ("range", "failure", 9),
        "tests/test_a.py test_patched": ("range", "behaviour", 8),
        "tests/test_a.py test_constant": ("range", "behaviour", 7),
    }
    rows = branch.rows("tests/test_a.py")
    assert all(cause.likely for row in rows for cause in row.causes)
    assert [row.adaptation for row in rows[:2]] == [
        "Reads `reply.log` instead of `reply.text`.",
        "Expects `'Cannot accept age'` instead of `'Cannot accept age: too low'`.",
    ]


def test_a_new_override_a_namesake_and_a_new_requirement_have_likely_causes(branch, upstream):
    lib = "class Base:\n    def step(self):\n        return SyncResult\n"
    mine = "from lib import Base\n\n\nclass Mine(Base):\n    size = 1\n"
    other = "def step():\n    return [SyncResult]\n"
    vocabulary = {f"lib/m{n}.py": "LateResult = object.__init__\n" for n in range(9)}
    branch.start({"lib/base.py": lib, **vocabulary}, {"a.py": mine, "b.py": other, "requirements.txt": "lib\n"})
    lib += "\n    def __init__(self):\n        self.on = 1\n"
    upstream.commit("Set up (#2)", {"lib/base.py": lib})
    upstream.commit("Be late (#3)", {"lib/base.py": lib.replace("SyncResult", "SyncResult or LateResult")})
    upstream.commit("Hear (#4)", {"lib/audio.py": "import os\nimport sound_kit\n"})
    branch.describe(
        {
            "a.py": mine + "\n    def __init__(self):\n        pass\n",
            "b.py": other.replace("SyncResult", "SyncResult, LateResult"),
            "requirements.txt": "lib\nsound-kit\n",
        }
    )
    assert branch.causes() == {
        "a.py Mine.__init__": ("range", "behaviour", 2),
        "b.py step": ("range", "behaviour", 3),
        "requirements.txt": ("range", "behaviour", 4),
    }


PORT = "    if job.retry_count > limits.most and job.is_late:\n        queue.drop(job, reason)\n"
MOVED = "    total = first.size + second.size + third.size\n    share = total / fourth.size + fifth.size * sixth.size\n"


def test_ported_and_moved_code_have_a_cause_and_one_cause_has_one_row_in_a_file(branch, upstream):
    lib = "def load():\n    return 1, 2\n\n\ndef run(job):\n    job.retry_count, job.is_late = 0, 0\n"
    user = "from lib.core import load\n\n\ndef one():\n    a, b = load()\n{}\n\ndef two():\n    c, d = load()\n"
    own = "import lib.core\n\n\ndef work(job):\n    job.start()\n"
    branch.start({"lib/core.py": lib}, {"a.py": user.format(MOVED), "b.py": own, "c.py": "def far():\n    pass\n"})
    upstream.commit("Drop late jobs (#2)", {"lib/core.py": lib + PORT})
    upstream.commit("Return more (#3)", {"lib/core.py": lib.replace("1, 2", "1, 2, 3") + PORT})
    reformatted = PORT.replace("(job, reason)", "(\n            job,\n            reason,\n        )")
    adapted = user.format("").replace("a, b", "a, b, _").replace("c, d = load()", "c = load()")
    branch.describe({"a.py": adapted, "b.py": own + reformatted, "c.py": "def far():\n" + MOVED})

    assert branch.causes() == {
        "a.py one": ("range", "finding", 3),
        "a.py two": ("range", "finding", 3),
        "b.py work": ("range", "ported", 2),
        "c.py far": ("range", "follows", 3),
    }
    (row,) = branch.rows("a.py")
    assert row.change == "Adapt `one` and `two`"
    assert row.adaptation.startswith("In `one`: Unpacks 3 values from `load` instead of 2. In `two`: ")
    assert row.why == "Without it, this unpacks 2, which raises ValueError."
