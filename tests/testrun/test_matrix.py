import json
import subprocess
import sys

import pytest

from m2m.commands.advance import AdvanceRequest
from m2m.commands.matrix import jobs
from m2m.commands.matrix.records import Results
from m2m.project import Project
from m2m.util.errors import Exit, InputError
from tests.support.repos import run_m2m
from tests.support.verdicts import by_name, verdicts

FILES = {
    "tests/test_a.py": "import lib\ndef test_new(): assert not lib.NEW\ndef test_fixed(): assert lib.NEW",
    "tests/test_b.py": "import lib\ndef test_old(): assert False\ndef test_ok(): pass",
    "tests/test_c.py": "import lib\nassert not lib.NEW\ndef test_c(): pass",
}


def clone(pair, folder):
    pair.downstream.git("clone", "-q", "--depth=1", pair.downstream.path.as_uri(), str(folder))
    return folder


def test_four_cells_on_fresh_checkouts_give_the_report_of_a_local_run(pair, tmp_path):
    pair.start("NEW = False", FILES, "shards = 2\nretries = 0", release=True)
    target = pair.change("Change (#7)", "NEW = True")
    plan, results = tmp_path / "plan", tmp_path / "results"

    planned = run_m2m(clone(pair, tmp_path / "planner"), "test", "plan", "--all", "--out", plan, "--format", "json")
    cells = planned.json["matrix"]["include"]
    assert [(cell["lane"], cell["shard"]) for cell in cells] == [
        ("main", 1),
        ("main", 2),
        ("release", 1),
        ("release", 2),
    ]
    for cell in cells:
        project = Project.open(clone(pair, tmp_path / cell["cell"]))
        jobs.run(project, plan, [cell["cell"]], results / cell["cell"])
    last = clone(pair, tmp_path / "collector")
    collected = run_m2m(last, "test", "collect", "--plan", plan, results, "--format", "json")

    pair.advance()
    local = json.loads(pair.downstream.read(".m2m/out/report.json"))
    for report in (local, document := collected.json):
        for entry in (*report["tests"], *report["lanes"]):
            del entry["seconds"]
    for key in ("tests", "groups", "lanes", "findings", "tree", "verified"):
        assert document[key] == local[key]
    assert {test["verdict"] for test in local["tests"]} == {"new", "fixed", "preexisting", "ok"}
    assert collected.code == 1
    assert (last / "anchor").read_text() == f"{target}\n"
    assert (last / ".m2m/out/pr-body.md").exists()


def test_a_missing_damaged_or_stale_cell_is_not_run(pair):
    files = {f"tests/test_{name}.py": f"import lib\ndef test_{name}(): pass" for name in "abc"}
    pair.start("", files, "shards = 3\nfixed_budget = 0")
    pair.change("Change", "NEW = 1")
    jobs.plan(pair.project, AdvanceRequest())
    jobs.run(pair.project, None, ["main-1-ubuntu-latest"], None)
    pair.change("Change again", "NEW = 2")
    _, folder = jobs.plan(pair.project, AdvanceRequest())
    jobs.run(pair.project, None, ["main-2-ubuntu-latest"], None)
    (folder / "cell-main-3-ubuntu-latest.json").write_text('{"version": 1, "pl')

    report, _ = jobs.collect(pair.project, None, Results(), AdvanceRequest())

    assert verdicts(report) == {
        "tests/test_a.py": "not-run not-run",
        "test_b": "passed ok",
        "tests/test_c.py": "not-run not-run",
    }
    assert (report.verified, report.exit_code) == (False, Exit.UNFINISHED)


def test_results_are_refused_for_another_tree_and_an_unknown_cell_is_named(pair):
    pair.start("", FILES)
    pair.change("Change", "NEW = 1")
    jobs.plan(pair.project, AdvanceRequest())
    with pytest.raises(InputError, match="Its cells are: main-1-ubuntu-latest"):
        jobs.run(pair.project, None, ["other"], None)
    pair.downstream.write({"tests/test_a.py": "edited"})
    with pytest.raises(InputError, match="has changed since the plan"):
        jobs.collect(pair.project, None, Results(), AdvanceRequest())


def test_cells_are_routed_by_path_and_balanced_by_recorded_durations(pair):
    seconds = {"tests/test_a.py": 10, "tests/test_b.py": 60, "tests/test_c.py": 20, "tests/test_d.py": 25}
    files = dict.fromkeys([*seconds, "tests/gpu/test_e.py"], "import lib")
    files[".m2m/durations.json"] = json.dumps({"version": 1, "seconds": seconds})
    pair.start("", files, 'shards = 2\nroutes = [{paths = ["tests/gpu"], runner = "big gpu", shards = 4}]')
    pair.change("Change", "NEW = 1")

    planned, _ = jobs.plan(pair.project, AdvanceRequest())

    assert [(cell.id, cell.runner, cell.files) for cell in planned.plan.cells] == [
        ("main-1-ubuntu-latest", "ubuntu-latest", ("tests/test_b.py",)),
        ("main-2-ubuntu-latest", "ubuntu-latest", ("tests/test_a.py", "tests/test_c.py", "tests/test_d.py")),
        ("main-3-big-gpu", "big gpu", ("tests/gpu/test_e.py",)),
    ]


def test_an_anchor_that_is_up_to_date_has_an_empty_matrix(pair):
    pair.start("", FILES)
    planned, _ = jobs.plan(pair.project, AdvanceRequest())
    assert planned.summary()["matrix"] == {"include": []}
    assert jobs.collect(pair.project, None, Results(), AdvanceRequest())[0].exit_code is Exit.OK


def test_logs_and_junit_from_elsewhere_are_judged_without_a_plan(pair, tmp_path):
    def elsewhere(name, *options):
        command = [sys.executable, "-m", "pytest", "--continue-on-collection-errors", "--color=yes", *options]
        env = {
            "PYTHONPATH": str(pair.upstream.path),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        output = subprocess.run(command, cwd=pair.downstream.path, env=env, capture_output=True, text=True).stdout
        lines = (f"2026-01-02T03:04:05.6789012Z {line}\r\n" for line in output.splitlines())
        (tmp_path / name).write_bytes("".join(lines).encode("utf-16"))
        return str(tmp_path / name)

    def collect(paths, baselines):
        return jobs.collect(pair.project, None, Results(paths, baselines), AdvanceRequest(new="main"))[0]

    pair.start("NEW = False", {**FILES, "tests/test_d.py": "import lib\ndef test_d(): pass"})
    before = elsewhere("before.log", "-v")
    target = pair.change("Change", "NEW = True")
    after = elsewhere("after.log", "-v", f"--junitxml={tmp_path}/after.xml", "--ignore=tests/test_d.py")
    cut = tmp_path / "cut.log"
    cut.write_text((tmp_path / "before.log").read_text("utf-16").partition("FAILURES")[0])

    with pytest.raises(InputError, match="no lane 'release'"):
        collect([f"release={after}"], [])
    assert pair.downstream.read("anchor") == f"{pair.old}\n"
    for results in (after, f"main={tmp_path}/after.xml"):
        assert verdicts(collect([results], [before])) == {
            "test_new": "failed new",
            "test_fixed": "passed fixed",
            "test_old": "failed preexisting",
            "test_ok": "passed ok",
            "tests/test_c.py": "error new",
            "tests/test_d.py": "not-run not-run",
        }
    assert pair.downstream.read("anchor") == f"{target}\n"
    unfinished = by_name(collect([after], [str(cut)]))["test_old"]
    assert unfinished.verdict == "new"
    assert "not from a finished run" in unfinished.note
