"""The commands after `analyze`, for an upstream from the package index."""

import sys

import pytest

from tests.support.index import serve_index
from tests.support.packages import publish
from tests.support.repos import call_m2m

SETTINGS = f"""
[upstream]
repo = "pypi:motor"
[anchor]
file = "requirements.txt"
pattern = 'motor==(\\S+)'
[tests]
paths = ["tests"]
python = "{sys.executable}"
retries = 0
"""
START = "def start(fuel):\n    return [fuel, fuel]\n"


@pytest.fixture
def index(monkeypatch):
    with serve_index(monkeypatch) as index:
        index.json = True
        for version, home, speed in (("1.0", "old", 1), ("1.1", "old", 2), ("2.0", "new", 2)):
            files = {"gears/__init__.py": f"SPEED = {speed}\n", f"gears/{home}.py": START}
            publish(index, "motor", version, files, uploaded=f"202{version[0]}-01-01")
        yield index


@pytest.fixture
def m2m(index, downstream, monkeypatch, capfd):
    files = {
        "m2m.toml": SETTINGS,
        "requirements.txt": "motor==1.0\n",
        "app.py": "from gears.old import start\n",
        "tests/test_speed.py": "import gears\ndef test_speed():\n    assert gears.SPEED == 1\n",
        "tests/test_start.py": "import app\ndef test_start():\n    assert app.start(1)\n",
    }
    downstream.commit("Start", files)
    return lambda *args: call_m2m(downstream.path, args, monkeypatch, capfd)


def test_advance_fixes_moves_the_version_and_blames_a_release_for_a_failure(m2m, downstream):
    report = m2m("advance", "--fix", "--format", "json").json
    assert downstream.read("requirements.txt") == "motor==2.0\n"
    assert downstream.read("app.py") == "from gears.new import start\n"
    tests = {
        test["id"].partition("::")[2]: (test["verdict"], test["version"], test["commit"]) for test in report["tests"]
    }
    assert tests == {"test_speed": ("new", "1.1", None), "test_start": ("ok", None, None)}
    rows = {file["path"]: file["rows"][0] for file in report["files"]}
    assert [(cause["version"], cause["commit"]) for cause in rows["app.py"]["causes"]] == [("2.0", None)]
    assert rows["requirements.txt"]["origin"] == "anchor"
    body = downstream.read(".m2m/out/pr-body.md")
    assert "2 upstream releases" in body
    assert "bisected to Release 1.1" in body
    assert m2m("describe", "--format", "json").json["files"][0]["rows"][0]["causes"][0]["version"] == "2.0"


def test_status_counts_releases(m2m):
    status = m2m("status", "--format", "json").json
    assert (status["package"], status["latest"]["commit"], status["lag"]) == (
        "motor",
        "2.0",
        {"commits": 2, "days": 365},
    )
    assert "2 releases, 365 days" in m2m("status").stdout


def test_check_reads_the_pinned_release(m2m, downstream):
    assert m2m("check").code == 0
    downstream.write({"requirements.txt": "motor==2.0\n"})
    assert [finding["file"] for finding in m2m("check", "--format", "json").json["findings"]] == ["app.py"]


def test_fix_leaves_the_pin(m2m, downstream):
    assert m2m("fix", "--upstream", "pypi:motor", "--to", "2.0").code == 0
    assert downstream.git("diff", "--name-only") == "app.py"


def test_check_takes_a_branch_that_adds_the_package(m2m, downstream):
    downstream.commit("Drop it", {"requirements.txt": "other==1\n"})
    downstream.write({"requirements.txt": "motor==1.0\n"})
    done = m2m("check", "--base", "main")
    assert done.code == 0
    assert "No upgrade from the base is checked" in done.stdout
    downstream.write({"requirements.txt": "motor==2.0\n"})
    assert m2m("check", "--base", "main").code == 1


def test_check_says_that_a_base_without_the_file_shows_no_upgrade(m2m, downstream):
    downstream.commit("Pin nothing", {"requirements.txt": None})
    downstream.write({"requirements.txt": "motor==2.0\n"})
    assert "The base has no requirements.txt" in m2m("check", "--base", "main").stdout


def test_a_commit_is_not_replaced_by_a_version(m2m, downstream):
    downstream.commit("Pin a commit", {"m2m.toml": '[anchor]\nfile = "pin"\n', "pin": "0a" * 20})
    done = m2m("advance", "--upstream", "pypi:motor", "--from", "1.0", "--no-tests")
    assert (done.code, downstream.read("pin")) == (2, "0a" * 20)
    assert "not a version of motor" in done.stderr
