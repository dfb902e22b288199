"""`m2m advance` as a user runs it."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from m2m.commands.advance import AdvanceRequest, advance
from m2m.project import Project, checkout
from m2m.util.errors import InputError, RunError

SETTINGS = f"""
[upstream]
repo = "../upstream"
web = "https://example.invalid/o/lib"
packages = ["lib"]

[anchor]
file = "pin"
copies = [{{ file = "Dockerfile", pattern = 'LIB=(\\w+)' }}]

[release]
file = "tag"

[tests]
paths = ["tests"]
python = {json.dumps(sys.executable)}
"""
APP = "import lib\n\n\ndef first():\n    return lib.load('a')\n"
TESTS = "import app\n\ndef test_first():\n    assert app.first() == 'a'\n\ndef test_other():\n    assert app.lib.load\n"
ADAPTED = APP.replace("'a'", "'a', 'r'")


@pytest.fixture
def shas(upstream, downstream):
    """An upstream with a harmless commit and then a breaking one, and a downstream anchored before both."""
    older = upstream.commit("Start", {"lib/__init__.py": "def load(name, mode='r'):\n    return name\n"})
    anchor = upstream.commit("Add a readme (#1)", {"README": "lib\n"})
    upstream.git("tag", "v1.0")
    harmless = upstream.commit("Add save (#2)", {"lib/save.py": "def save():\n    pass\n"})
    breaking = upstream.commit("Require a mode (#3)", {"lib/__init__.py": "def load(name, mode):\n    return name\n"})
    downstream.commit(
        "Start",
        {
            "m2m.toml": SETTINGS,
            "pin": f"{anchor}\n",
            "tag": "v1.0\n",
            "Dockerfile": f"# was LIB={older}\nARG LIB={anchor}\n",
            "app.py": APP,
            "pytest.ini": "[pytest]\npythonpath = .\n",
            "tests/test_app.py": TESTS,
        },
    )
    return SimpleNamespace(older=older, anchor=anchor, harmless=harmless, breaking=breaking)


def changed(downstream):
    return sorted(line.split()[-1] for line in downstream.git("status", "--porcelain").splitlines())


def run(downstream, **request):
    return advance(Project.open(downstream.path), AdvanceRequest(**{"tests": False} | request))


def test_a_break_is_found_tested_and_then_adapted(downstream, shas, tmp_path):
    head = downstream.git("rev-parse", "HEAD")
    ran = downstream.m2m("advance", "--all", "--format", "json", "--out", tmp_path / "out")
    report = ran.json
    assert (ran.code, report["verified"]) == (1, False)
    assert [(f["file"], f["line"], f["commit"], f["pr"]) for f in report["findings"]] == [
        ("app.py", 5, shas.breaking, 3)
    ]
    assert {(t["id"].rpartition(":")[2], t["lane"], t["verdict"]) for t in report["tests"]} == {
        ("test_first", "main", "new"),
        ("test_other", "main", "ok"),
        ("test_first", "release", "ok"),
        ("test_other", "release", "ok"),
    }
    assert json.loads((tmp_path / "out/report.json").read_text()) == report
    assert "app.py" in (tmp_path / "out/pr-body.md").read_text()
    assert changed(downstream) == ["Dockerfile", "pin"]
    assert downstream.read("Dockerfile") == f"# was LIB={shas.older}\nARG LIB={shas.breaking}\n"
    assert (downstream.git("rev-parse", "HEAD"), downstream.git("branch", "--show-current")) == (head, "main")

    downstream.write({"app.py": ADAPTED})
    again, _ = run(downstream, tests=True)
    assert (again.range.old, again.range.commits) == (shas.anchor, 2)
    assert (again.exit_code, again.verified) == (0, True)
    assert {lane.tree for lane in again.lanes} == {again.tree}
    assert {file.path for file in again.files} == {"Dockerfile", "app.py", "pin"}


def test_without_tests_nothing_is_verified_and_the_output_stays_out_of_git(downstream, shas):
    ran = downstream.m2m("advance", "--no-tests", "--to", shas.harmless[:8].upper())
    assert ran.code == 0, ran.stderr
    assert "Not verified: no tests were run" in ran.stdout
    assert ran.stdout.endswith("PR body: .m2m/out/pr-body.md\n")
    assert downstream.read("pin") == f"{shas.harmless}\n"
    assert changed(downstream) == ["Dockerfile", "pin"]


def test_a_target_equal_to_the_anchor_is_up_to_date(downstream, shas):
    downstream.commit("Spell the anchor as a tag", {"pin": "1.0\n"})
    ran = downstream.m2m("advance", "--to", shas.anchor)
    assert (ran.code, changed(downstream)) == (0, [])
    assert "up to date" in ran.stdout


def test_going_back_to_the_anchor_undoes_an_earlier_bump(downstream, shas):
    run(downstream)
    run(downstream, new=shas.anchor)
    assert changed(downstream) == []


def test_a_target_behind_needs_its_flag(downstream, shas):
    refused = downstream.m2m("advance", "--no-tests", "--to", shas.older)
    assert (refused.code, refused.stdout, changed(downstream)) == (2, "", [])
    assert "--allow-backward" in refused.stderr
    assert downstream.m2m("advance", "--no-tests", "--to", shas.older, "--allow-backward").code == 0
    assert downstream.read("pin") == f"{shas.older}\n"


def test_a_diverged_target_goes_ahead_with_a_notice(upstream, downstream, shas):
    upstream.git("checkout", "-qb", "stable", shas.older)
    backport = upstream.commit("Backport (#4)")
    report, folder = run(downstream, new="stable")
    assert downstream.read("pin") == f"{backport}\n"
    assert any("diverged" in notice for notice in report.notices)
    assert "diverged" in (folder / "pr-body.md").read_text()


def test_a_dry_run_reports_the_same_and_leaves_the_tree_alone(downstream, shas):
    dry, folder = run(downstream, dry_run=True)
    assert downstream.git("status", "--porcelain", "--ignored") == ""
    assert (folder / "pr-body.md").exists()
    assert dry == run(downstream)[0]


@pytest.mark.parametrize(
    ("files", "request_", "expected"),
    [
        ({}, {"new": "nowhere"}, "no commit, tag or branch"),
        ({"pin": "\n"}, {}, "is empty"),
        ({"Dockerfile": "FROM scratch\n"}, {}, "finds no value"),
        ({"tag": "v7\n"}, {"tests": True}, "v7"),
        ({"m2m.toml": SETTINGS.replace('["lib"]', '["absent"]')}, {}, "absent"),
        ({"m2m.toml": SETTINGS.replace('"pin"', '"../pin"')}, {}, "outside the repository"),
        ({"m2m.toml": SETTINGS + '[report]\ntemplates = "absent"\n'}, {}, "absent"),
        ({".m2m/templates/pr/summary.md.j2": "{% if %}"}, {}, "summary.md.j2"),
        ({"m2m.toml": None}, {}, "No upstream is set"),
    ],
)
def test_bad_input_changes_nothing(downstream, shas, files, request_, expected):
    downstream.commit("Make a mistake", files)
    with pytest.raises(InputError, match=expected):
        run(downstream, **request_)
    assert downstream.git("status", "--porcelain", "--ignored") == ""


def test_a_second_run_at_the_same_time_gives_up(downstream, shas, monkeypatch):
    monkeypatch.setattr(checkout, "LOCK_WAIT", 0.1)
    with Project.open(downstream.path).exclusive(), ThreadPoolExecutor() as pool:
        error = pool.submit(run, downstream).exception()
    assert isinstance(error, RunError)
    assert "Another m2m run" in error.cause
    assert changed(downstream) == []
    assert run(downstream)[0].range.new == shas.breaking


def test_the_cache_is_brought_under_its_cap(upstream, downstream, shas, tmp_path):
    downstream.commit("Keep no cache", {"m2m.toml": SETTINGS + "[cache]\nmax_gb = 0\n"})
    assert downstream.m2m("advance", "--no-tests", "--upstream", upstream.path.as_uri()).code == 1
    assert [path for path in (tmp_path / "cache").glob("*/*") if path.suffix != ".lock"] == []
