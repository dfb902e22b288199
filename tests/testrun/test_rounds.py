"""Lanes that need no test, the smoke set, stages, and partial rounds."""

import json
import sys

import pytest

from m2m.commands.advance import AdvanceRequest, advance
from m2m.commands.inputs import stage_of
from m2m.commands.matrix import jobs
from m2m.commands.matrix.records import Results
from m2m.commands.record import record
from m2m.testrun.planning import plan_range
from m2m.util.errors import Exit
from tests.support.verdicts import verdicts

TEST = "import lib\ndef test_{}(): pass\n"
READS = "import pathlib\ndef read(name): return (pathlib.Path(__file__).parents[1] / 'examples' / name).read_text()\n"


def test_a_range_that_no_test_could_notice_needs_none(pair):
    pair.start(
        {"lib/__init__.py": "X = 1\n", "lib/files.py": READS}, {"tests/test_a.py": TEST.format("a")}, release=True
    )
    for change, needed in [
        ({"examples/prompt.md": "read by the code"}, True),
        ({"lib/notes.md": "in the package"}, True),
        ({"lib/__init__.py": '"""A docstring can be read."""\nX = 1\n'}, True),
        ({"pyproject.toml": ""}, True),
        ({"docs/a.md": "", "tests/test_a.py": "", ".github/ci.yml": "", "lib/__init__.py": "# one\nX = (1)\n"}, False),
    ]:
        pair.upstream.git("reset", "-q", "--hard", pair.old)
        pair.change("Change", change)
        project = pair.project
        plan = plan_range(stage_of(project), project.repo, project.range(None, None), (), False)
        assert [not lane.not_needed for lane in plan.lanes] == [needed, False], change

    report = pair.advance(everything=False)

    assert (report.verified, report.tests) == (True, ())
    assert "the range changes only the upstream's docs" in pair.downstream.read(".m2m/out/pr-body.md")
    assert len(jobs.plan(pair.project, AdvanceRequest(everything=True))[0].plan.cells) == 2
    pair.downstream.write({"tests/test_a.py": TEST.format("b")})
    assert len(jobs.plan(pair.project, AdvanceRequest())[0].plan.cells) == 2


def test_a_range_needs_tests_if_the_build_the_version_or_earlier_commits_may_matter(pair):
    build = "[project]\nname = 'lib'\nreadme = 'README.md'\n[tool.backend]\nversion-file = '.version'\n"
    upstream = {"lib/__init__.py": "", "pyproject.toml": build, "README.md": "", ".version": "1", "testing/aid.py": ""}
    pair.upstream.commit("Begin", upstream)
    pair.upstream.git("tag", "v1.1")
    pair.start({"docs/a.md": ""}, {"tests/test_a.py": "import testing.aid\n" + TEST.format("a")})
    pair.upstream.git("tag", "-d", "v1.0")

    def is_needed(old=None):
        project = pair.project
        plan = plan_range(stage_of(project), project.repo, project.range(old, None), (), False)
        pair.upstream.git("reset", "-q", "--hard", pair.old)
        return not plan.lanes[0].not_needed

    for change in ({"README.md": None}, {".version": "2"}, {"testing/aid.py": "X = 1"}):
        pair.change("Change", change)
        assert is_needed(), change
    pair.change("Reword", {"README.md": "New"})
    assert not is_needed()

    skipped = pair.change("Break", "raise SystemExit")
    pair.change("Reword", {"README.md": "New"})
    assert is_needed(old=skipped)

    pair.change("Release", {"CHANGELOG.md": "2.0"})
    pair.upstream.git("tag", "v2.0")
    assert is_needed()


def test_a_selector_may_narrow_the_choice(pair):
    files = {f"tests/test_{name}.py": TEST.format(name) for name in "abc"}
    pair.start("", files, f"""selector = ["{sys.executable}", "-Sc", "print('!*'); print('tests/test_b.py')"]""")
    pair.change("Change", "X = 1")
    summary = jobs.plan(pair.project, AdvanceRequest())[0].summary()
    assert [each["file"] for each in summary["selection"]] == ["tests/test_b.py"]
    assert summary["lanes"][0]["left_out"] == ("2 test files, by the choice of `tests.selector`",)


def test_a_smoke_set_reaches_each_edit_and_never_verifies(pair):
    files = {"a.py": "", "b.py": "", "tests/test_both.py": "import a, b\n" + TEST.format("both")}
    files |= {f"tests/test_{name}.py": f"import {name}\n" + TEST.format(name) for name in "ab"}
    pair.start("", files, "fixed_budget = 0")
    pair.change("Change", "X = 1")
    pair.downstream.write({"a.py": "X = 1", "b.py": "X = 1"})

    report, _ = advance(pair.project, AdvanceRequest(smoke=True))

    assert verdicts(report) == {"test_both": "passed ok"}
    assert (report.verified, report.exit_code) == (False, Exit.OK)


def test_costly_stages_wait_for_the_cheap_one_and_the_plan_gives_their_minutes(pair):
    seconds = {"tests/test_cpu.py": 30, "tests/gpu/test_hit.py": 600, "tests/gpu/test_rest.py": 1200}
    files = {
        "app.py": "",
        "tests/test_cpu.py": "import lib\ndef test_cpu(): assert not lib.NEW",
        "tests/gpu/test_hit.py": "import lib, app",
        "tests/gpu/test_rest.py": "import lib",
        ".m2m/durations.json": json.dumps({"version": 1, "seconds": seconds}),
    }
    pair.start("NEW = 0", files, 'retries = 0\nbisect_budget = 0\nroutes = [{paths = ["tests/gpu"], runner = "gpu"}]')
    pair.change("Change", "NEW = 1")
    pair.downstream.write({"app.py": "X = 1"})

    planned, _ = jobs.plan(pair.project, AdvanceRequest())

    loads = [(load.stage, load.runner, load.minutes) for load in planned.runners()]
    assert loads == [("cheap", "ubuntu-latest", 0.5), ("smoke", "gpu", 10), ("rest", "gpu", 20)]
    assert [each.cell for each, _ in jobs.run(pair.project, None, [], None, check=True)] == ["main-1-ubuntu-latest"]


@pytest.mark.parametrize(
    ("second", "runs", "verdict"),
    [
        ("if pathlib.Path(FULL).exists(): raise OSError('No space left on device')", 1, "passed ok"),
        ("assert not (lib.NEW and SEEN)", 2, "failed new"),
    ],
)
def test_a_partial_round_runs_only_what_is_open_and_hides_no_failure(pair, tmp_path, second, runs, verdict):
    count, full = tmp_path / "count", tmp_path / "full"
    tests = f"""
        import lib, pathlib
        SEEN, FULL = [], {str(full)!r}
        def test_first():
            SEEN.append(1)
            if lib.NEW: print(file=open({str(count)!r}, "a"), flush=True)
        def test_second():
            {second}
    """
    pair.start("NEW = 0", {"tests/test_a.py": tests}, "retries = 0\nbisect_budget = 0\nfixed_budget = 0")
    pair.change("Change", "NEW = 1")
    jobs.plan(pair.project, AdvanceRequest())
    full.touch()
    jobs.run(pair.project, None, [], None)
    full.unlink()

    jobs.run(pair.project, None, [], None, again=True)

    report, _ = jobs.collect(pair.project, None, Results(), AdvanceRequest())
    assert verdicts(report) == {"test_first": "passed ok", "test_second": verdict}
    assert (len(count.read_text()), report.verified) == (runs, verdict == "passed ok")


def test_a_record_is_made_from_the_cells_of_a_matrix(pair):
    pair.start("", {f"tests/test_{name}.py": TEST.format(name) for name in "ab"}, "shards = 2")
    _, folder = jobs.plan(pair.project, AdvanceRequest(), recording=True)
    jobs.run(pair.project, folder, [], None)
    assert record(pair.project, [folder], folder).tests == 2
