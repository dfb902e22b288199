"""`--to safe`."""

import json
import sys

import pytest

from m2m.commands.advance import AdvanceRequest, advance
from m2m.commands.safe import analyze_to
from m2m.project import Project
from m2m.util.errors import InputError

SETTINGS = f"""
[upstream]
repo = "../upstream"
packages = ["lib"]
[anchor]
file = "pin"
[tests]
paths = ["tests"]
python = {json.dumps(sys.executable)}
retries = 0
"""
LOAD = "def load(name):\n    return name * 2\n"
SAVE = "def save(name):\n    return [name]\n"
BROKEN_LOAD, BROKEN_SAVE = (text.replace("(name)", "(name, mode)") for text in (LOAD, SAVE))
APP = "from lib.reading import load\nfrom lib.writing import save\n\n\ndef run():\n    return save(load('a'))\n"


def history(upstream, downstream, *steps, settings=""):
    """The anchor, then a commit for each step."""
    anchor = upstream.commit("Start", {"lib/__init__.py": "", "lib/reading.py": LOAD, "lib/writing.py": SAVE})
    tests = {
        "pytest.ini": "[pytest]\npythonpath = .\n",
        "tests/test_app.py": "import app\n\ndef test():\n    assert app.run() == ['aa']\n",
    }
    downstream.commit("Start", {"m2m.toml": SETTINGS + settings, "pin": anchor, "app.py": APP, **tests})
    return [anchor, *(upstream.commit(f"Step (#{n})", step) for n, step in enumerate(steps, 1))]


def safe(downstream):
    return analyze_to(Project.open(downstream.path), None, "safe")


def test_it_stops_before_the_first_break_and_names_it(upstream, downstream):
    shas = history(upstream, downstream, {}, {}, {"lib/writing.py": BROKEN_SAVE}, {"lib/reading.py": BROKEN_LOAD})
    ran = downstream.m2m("advance", "--to", "safe", "--no-tests")
    assert (ran.code, downstream.read("pin").strip()) == (0, shas[2])
    assert "The next blocker, with 2 commits left to take:\nPR 3" in ran.stdout
    assert "`save` has the new required parameter `mode`" in ran.stdout
    assert "`load`" not in ran.stdout
    assert "**Next blocker:** PR 3, the first of 2 commits left. It breaks `app.py`" in downstream.read(
        ".m2m/out/pr-body.md"
    )


def test_it_passes_a_break_that_is_repaired_and_does_not_stop_inside_one(upstream, downstream):
    broken, repaired = {"lib/reading.py": BROKEN_LOAD}, {"lib/reading.py": LOAD}
    shas = history(upstream, downstream, broken, repaired, broken, {"lib/writing.py": BROKEN_SAVE}, repaired)
    report = safe(downstream)
    assert (report.range.new, report.findings, report.blocker.commit) == (shas[2], (), shas[3])


def test_with_nothing_broken_it_is_latest(upstream, downstream):
    shas = history(upstream, downstream, {}, {})
    assert (safe(downstream).range.new, safe(downstream).blocker) == (shas[2], None)


def test_it_says_when_not_even_one_commit_is_safe(upstream, downstream):
    history(upstream, downstream, {"lib/reading.py": BROKEN_LOAD}, {})
    ran = downstream.m2m("advance", "--to", "safe")
    assert (ran.code, downstream.git("status", "--porcelain")) == (0, "")
    assert ran.stdout.startswith("Not even one commit is safe")
    assert "app.py:6" in ran.stdout
    assert "app.py:6" in downstream.m2m("test", "plan", "--to", "safe").stdout


def test_a_merged_branch_is_taken_whole_or_not_at_all(upstream, downstream):
    history(upstream, downstream)
    upstream.git("switch", "-qc", "side")
    upstream.commit("Harmless")
    upstream.commit("Break", {"lib/reading.py": BROKEN_LOAD})
    upstream.git("switch", "-q", "main")
    before = upstream.commit("Later, and harmless")
    upstream.git("merge", "-q", "--no-ff", "-m", "Merge pull request #9 from a/side", "side")
    report = safe(downstream)
    assert (report.range.new, report.blocker.pr, report.blocker.remaining) == (before, 9, 3)


def test_an_anchor_off_the_branch_is_refused(upstream, downstream):
    history(upstream, downstream)
    upstream.git("switch", "-qc", "side")
    downstream.commit("Pin", {"pin": upstream.commit("Aside")})
    upstream.git("switch", "-q", "main")
    upstream.commit("Onwards")
    with pytest.raises(InputError, match="descends from"):
        safe(downstream)


def test_with_fix_it_passes_the_breaks_that_are_fixed(upstream, downstream):
    moved = {"lib/reading.py": None, "lib/files.py": LOAD}
    shas = history(upstream, downstream, moved, {"lib/writing.py": BROKEN_SAVE})
    report, _ = advance(Project.open(downstream.path), AdvanceRequest(new="safe", fix=True, tests=False))
    assert (report.range.new, report.breaks, report.blocker.commit) == (shas[1], [], shas[2])
    assert "from lib.files import load" in downstream.read("app.py")


@pytest.mark.parametrize("settings", ["", "bisect_budget = 0\n"], ids=["blamed", "halved"])
def test_with_tests_it_stops_before_a_change_that_only_they_see(upstream, downstream, settings):
    steps = ({}, {"lib/reading.py": LOAD.replace("2", "3")}, {}, {"lib/writing.py": BROKEN_SAVE})
    shas = history(upstream, downstream, *steps, settings=settings)
    report, _ = advance(Project.open(downstream.path), AdvanceRequest(new="safe", everything=True))
    assert (report.range.new, report.verified, downstream.read("pin").strip()) == (shas[1], True, shas[1])
    assert (report.blocker.commit, report.blocker.groups[0].tests) == (shas[2], ("tests/test_app.py::test",))
