"""Selection by a record. One project is recorded once, and each case then changes its upstream in another way."""

import gc
import json
import os
import shutil
import subprocess
import sys

import pytest
from coverage import CoverageData

from m2m.commands.inputs import stage_of
from m2m.commands.record import record
from m2m.project.state.record import RecordedTest, StoredRecord, from_ranges, to_ranges
from m2m.testrun.planning import plan_range
from m2m.testrun.record.keeping import merged, stamped
from m2m.testrun.record.usage import Usage
from m2m.testrun.runners.standalone.m2m_state import StateWatch
from m2m.util.errors import InputError, M2MError
from tests.support.verdicts import by_name

CORE = """
import functools, os, pathlib
LIMIT = 3
DOUBLE = LIMIT * 2
def plain(): return 1
def unused(): return 1
def limited(): return DOUBLE
def slow(): return 2
@functools.cache
def cached(): return slow()
def build(): return 4
BUILT = build()
def load(): return 5
def remote(): return 6
def text(): return (pathlib.Path(__file__).parent / "data.txt").read_text()
def poke(seen): pass
SEEN = []
HANDLERS = {}
def handler(function):
    HANDLERS[function.__name__] = function
    return function
class Base:
    size = 7
    def get(self): return 8
class Box(Base): pass
"""
TESTS = """
import subprocess, sys, pytest
from lib import core
@pytest.fixture(scope="module")
def model(): return core.load()
def test_plain(): assert core.plain() == 1
def test_constant(): assert core.limited() == 6
def test_fills_cache(): core.cached()
def test_reads_cache(): assert core.cached() == 2
def test_import_time(): assert core.BUILT == 4
def test_makes_fixture(model): pass
def test_gets_fixture(model): assert model == 5
def test_process(): subprocess.run([sys.executable, "-c", "from lib import core; core.remote()"], check=True)
def test_data(): core.text()
def test_class(): assert core.Box.size == 7
def test_method(): assert core.Box().get() == 8
def test_registry(): assert not core.HANDLERS
def test_poke(): core.poke(getattr(core, "SE" + "EN"))
def test_nothing_seen(): assert not core.SEEN
"""
LIB = {"lib/__init__.py": "", "lib/core.py": CORE, "lib/data.txt": "a"}
SETTINGS = "fixed_budget = 0\nbisect_budget = 0\nretries = 0"


def edited(old, new):
    assert old in CORE
    return {"lib/core.py": CORE.replace(old, new)}


def planned(pair, change, smoke=False):
    """The plan for one change to the upstream as it was recorded."""
    pair.upstream.git("reset", "-q", "--hard", pair.old)
    pair.change("Change", change)
    project = pair.project
    return plan_range(stage_of(project), project.repo, project.range(None, None), (), False, smoke)


def chosen(plan):
    return {test.rpartition("::test_")[2] for test in plan.selection.tests}


def test_a_record_selects_the_tests_that_can_notice_each_change_and_a_verified_run_refreshes_it(pair):
    pair.start(LIB, {"tests/test_a.py": TESTS}, SETTINGS)
    assert record(pair.project, (), None).tests == 14
    pair.downstream.commit("Record", {})
    for change, expected in [
        (edited("plain(): return 1", "plain(): return 0"), {"plain"}),
        (edited("LIMIT = 3", "LIMIT = 4"), {"constant"}),
        (edited("return 2", "return 0"), {"fills_cache", "reads_cache"}),
        (edited("return 4", "return 0"), {"import_time"}),
        (edited("return 5", "return 0"), {"makes_fixture", "gets_fixture"}),
        (edited("return 6", "return 0"), {"process"}),
        (edited("size = 7", "size = 0"), {"class", "method"}),
        (edited("class Box(Base): pass", "class Box(Base):\n    def get(self): pass"), {"class", "method"}),
        ({"lib/core.py": CORE + "@handler\ndef added(): pass"}, {"registry"}),
        ({"lib/data.txt": "b"}, {"data"}),
    ]:
        # `test_poke` reads the module by a computed name.
        assert chosen(planned(pair, change)) - {"poke"} == expected, change
    for change, why in [
        ({"lib/kernel.c": ""}, "compiled"),
        (
            {"lib/__init__.py": "from . import patch", "lib/patch.py": "import os\nos.umask(0)"},
            "an import of it changed",
        ),
        (edited("SEEN = []", "SEEN = []\nos.environ['A'] = '1'"), "may act on any test"),
    ]:
        plan = planned(pair, change)
        assert not plan.lanes[0].spared
        assert why in plan.notices[0]

    pair.downstream.write({"tests/test_a.py": TESTS + "def test_added(): pass"})
    target = planned(pair, edited("plain(): return 1", "plain(): return 1 + 0")).span.new
    report = pair.advance(everything=False)

    assert {name: test.reason for name, test in by_name(report).items()} == {
        "test_plain": "runs `plain` in the upstream's `lib/core.py`, which changed",
        "test_added": "the record does not have it",
        "test_poke": "runs `test_poke` in `tests/test_a.py`, which may depend on `test_added` in `tests/test_a.py`, "
        "which was edited",
    }
    assert report.verified
    assert "Left out: 12 of 14 recorded tests" in pair.downstream.read(".m2m/out/pr-body.md")
    refreshed = json.loads(pair.downstream.read(".m2m/record.json"))
    assert (refreshed["upstream"], len(refreshed["tests"])) == (target, 15)

    planned(pair, edited("poke(seen): pass", "poke(seen): seen.append(1)"))
    leaked = by_name(pair.advance(everything=False))["test_nothing_seen"]
    assert (leaked.verdict, leaked.reason[:13]) == ("new", "run after all")
    assert json.loads(pair.downstream.read(".m2m/record.json")) == refreshed

    pair.downstream.commit("Need more", {"requirements.txt": "more", "anchor": pair.old})
    assert "it is stale" in planned(pair, {"lib/data.txt": "b"}).notices[0]
    pair.downstream.write({".m2m/record.json": '{"version": 1, "shared": "0-99999999999"}'})
    assert "it cannot be read" in planned(pair, {"lib/data.txt": "b"}).notices[0]


def test_the_tests_left_out_run_if_an_import_that_may_fail_starts_to(pair):
    choice = "try:\n    from lib import fast\n    FAST = True\nexcept ImportError:\n    FAST = False\n"
    tests = "import lib\ndef test_early(): pass\ndef test_fast(): assert lib.FAST"
    pair.start({"lib/__init__.py": choice, "lib/fast.py": ""}, {"tests/test_a.py": tests}, SETTINGS)
    record(pair.project, (), None)
    pair.downstream.commit("Record", {})
    pair.change("Need more", {"lib/fast.py": "from json import absent"})

    fast = by_name(pair.advance(everything=False))["test_fast"]

    assert fast.verdict == "new"
    assert fast.reason == "run after all, because the upstream's `lib/fast.py` could not be imported"


def test_a_record_is_stale_if_a_requirement_beside_the_anchor_changes(pair):
    pair.start("", {})
    settings = pair.downstream.read("m2m.toml").replace('file = "anchor"', 'file = "requirements.txt"')

    def setup(commit, other):
        requirements = f"lib @ git+https://host.example/lib@{commit}\nother=={other}\n"
        head = pair.downstream.commit("Pin", {"m2m.toml": settings, "requirements.txt": requirements})
        return stamped(stage_of(pair.project), merged([]), commit, head).setup

    assert setup(pair.old, 1) == setup("a" * 40, 1) != setup("a" * 40, 2)


def measured(pair, data, *options):
    """The data file of a real run of pytest-cov, in a copy of the project as on another machine."""
    copy = shutil.copytree(pair.downstream.path, f"{data}-project")
    site = shutil.copytree(pair.upstream.path / "lib", data.with_name(f"{data.name}-site") / "lib").parent
    variables = {"PYTHONPATH": str(site), "COVERAGE_FILE": str(data), "COVERAGE_CORE": "ctrace"}
    command = [sys.executable, "-m", "pytest", "-p", "pytest_cov.plugin", "--cov=.", "--cov-context=test", *options]
    subprocess.run(command, cwd=copy, env=os.environ | variables, check=True)
    return data


def test_coverage_data_from_another_machine_makes_a_record_and_serves_a_smoke_set(pair, tmp_path):
    lib = "def one():\n    return 1\ndef two():\n    return 2\ndef prepare():\n    return 3\n"
    tests = (
        "import lib, app, pytest\n@pytest.fixture\ndef ready():\n    return lib.prepare()\n"
        "def test_one(ready):\n    assert lib.one()\ndef test_two():\n    assert app.run()\n"
    )
    pair.start(lib, {"tests/test_a.py": tests, "app.py": "import lib\ndef run():\n    return lib.two() or 0\n"})
    with pytest.raises(InputError, match="no line of the upstream"):
        record(pair.project, [measured(pair, tmp_path / "own")], None)

    record(pair.project, [measured(pair, tmp_path / "both", "--cov=lib", "--cov-branch")], None)

    assert planned(pair, lib.replace("return 2", "return 0")).lanes[0].spared == ("tests/test_a.py::test_one",)
    assert not planned(pair, lib.replace("return 3", "return 0")).lanes[0].spared
    pair.downstream.write({"app.py": "import lib\ndef run():\n    return lib.two()\n"})
    assert chosen(planned(pair, lib.replace("return 1", "return 0"), smoke=True)) == {"two"}


def coverage_file(path, rows):
    data = CoverageData(path)
    for context, name, line in rows:
        data.set_context(context)
        data.add_lines({name: [line]})
    data.close()
    return path


def test_coverage_data_that_has_each_line_for_its_first_test_only_is_refused(pair, tmp_path):
    pair.start("", {})
    rows = [(f"tests/test_a.py::test_{line}|run", "/site/lib/__init__.py", line) for line in range(1, 11)]
    with pytest.raises(InputError, match="each line for one test only"):
        record(pair.project, [coverage_file(tmp_path / "sysmon", rows)], None)


@pytest.mark.parametrize("limit", ["testrun.record.coverage_data.MAX_LINES", "project.state.record.MAX_USES"])
def test_no_record_is_stored_past_a_limit(pair, tmp_path, monkeypatch, limit):
    pair.start("def one():\n    return 1\n", {"tests/test_a.py": "import lib\ndef test_one():\n    lib.one()\n"})
    rows = [("tests/test_a.py::test_one|run", *place) for place in (("tests/test_a.py", 3), ("lib/__init__.py", 2))]
    monkeypatch.setattr(f"m2m.{limit}", 1)
    with pytest.raises(M2MError, match="over 1 pairs"):
        record(pair.project, [coverage_file(tmp_path / ".coverage", rows)], None)
    assert not (pair.project.state_dir / "record.json").exists()


def test_a_record_past_the_limit_is_not_unpacked():
    tests = dict.fromkeys(map(str, range(5000)), RecordedTest(used="0-4999"))
    with pytest.raises(ValueError, match="over 20,000,000 pairs"):
        Usage.of(StoredRecord(places=("upstream:a.py",) * 5000, tests=tests))


def test_a_class_that_is_collected_is_no_state_that_a_test_left():
    namespace, watch = {"__name__": "app"}, StateWatch()
    exec("class Old:\n    size = 1", namespace)
    watch.add_module(namespace)
    namespace["Old"] = []
    assert watch.changes() == {"Old@app"}
    gc.collect()
    assert watch.changes() == set()


def test_ranges_read_back_as_they_were_written():
    assert to_ranges([7, 0, 1, 2, 9, 10]) == "0-2,7,9-10"
    assert from_ranges("0-2,7,9-10", 11) == [range(3), range(7, 8), range(9, 11)]
