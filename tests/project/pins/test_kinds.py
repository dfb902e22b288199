"""Each kind of pin, moved by `advance` and judged by `check`."""

import subprocess

import pytest
from uv import find_uv_bin

from m2m import api
from m2m.config.anchor import AnchorSettings
from m2m.project import Project
from m2m.project.pins import Pin
from m2m.util.errors import InputError, RunError
from tests.support.index import serve_index
from tests.support.packages import publish
from tests.support.repos import call_m2m

ROWS = """
class Base:
    def rows(self):
        yield 1, 2
    def show(self):
        return [a for a, b in self.rows()]
"""
WIDER = ROWS.replace("1, 2", "1, 2, 0").replace("a, b", "a, b, c")
MINE = "from motor import Base\nclass Mine(Base):\n    def rows(self):\n        yield 3, 4\n"
PROJECT = '[project]\nname = "app"\nversion = "0"\nrequires-python = ">=3.11"\ndependencies = ["{}", "oil"]\n'


@pytest.mark.parametrize(
    ("file", "text", "only_versions"),
    [
        ("requirements.txt", "My_Lib==1.0", True),
        ("requirements.txt", "other-my-lib==3\r\nmy.lib[a,b] == 1.0 ; os_name == 'posix'\r\n# my-lib==0.9\r\n", True),
        ("requirements.txt", "my-lib @ git+ssh://git@example.com/acme/repo.git@1.0#subdirectory=x\n", False),
        ("requirements.txt", "-e git+https://example.com/acme/repo@1.0#egg=my-lib\n", False),
        ("Dockerfile", "FROM python:3\nRUN pip install git+https://example.com/acme/my-lib.git@1.0\n", False),
        ("pyproject.toml", '[project]\ndependencies = ["my-lib (==1.0)", "my-lib-extra==3"]\n', True),
        ("pyproject.toml", '[tool.poetry.dependencies]\nmy-lib = { extras = ["a"], version = "1.0" }\n', True),
        ("pyproject.toml", '[tool.uv.sources]\nmy-lib = { git = "https://example.com/x", rev = "1.0" }\n', False),
        ("Pipfile", '[packages]\nmy-lib = "==1.0"\n', True),
    ],
)
def test_a_requirement_needs_no_pattern(tmp_path, file, text, only_versions):
    (tmp_path / file).write_bytes(text.encode())
    pin = Pin("anchor", AnchorSettings(file=file), names=("my-lib",))
    assert (pin.read(tmp_path), pin.needs_version(tmp_path)) == ("1.0", only_versions)
    pin.move(tmp_path, "v2.5")
    assert (tmp_path / file).read_bytes() == text.replace("1.0", "2.5").encode()


@pytest.mark.parametrize(
    ("text", "says"), [("lib>=1.0", "does not pin lib to one version"), ("lib==1.0 \\\n  --hash=sha256:00", "hashes")]
)
def test_a_requirement_that_cannot_be_rewritten_is_refused(tmp_path, text, says):
    (tmp_path / "requirements.txt").write_text(text)
    with pytest.raises(InputError, match=says):
        Pin("anchor", AnchorSettings(file="requirements.txt"), names=("lib",)).move(tmp_path, "2.0")


@pytest.fixture
def commits(upstream):
    first = upstream.commit("Start", {"motor/__init__.py": ROWS})
    upstream.git("tag", "v1.0.0")
    second = upstream.commit("Widen", {"motor/__init__.py": WIDER})
    upstream.git("tag", "-a", "-m", "Release", "motor-2.0")
    third = upstream.commit("Go on", {"README": ""})
    upstream.git("tag", "v3.0rc1")
    return first, second, third, upstream.commit("Go further", {"README": "more"})


def start(downstream, anchor, files):
    settings = f'[upstream]\nrepo = "../upstream"\npackages = ["motor"]\n[anchor]\nfile = "{anchor}"\n'
    downstream.commit("Start", {"m2m.toml": settings, "app.py": MINE, **files})


def test_a_version_stays_a_version_and_check_judges_its_move(downstream, commits):
    start(downstream, "requirements.txt", {"requirements.txt": "motor==1.0\n"})
    downstream.git("checkout", "-qb", "bump")
    with pytest.raises(InputError, match="no release is tagged at"):
        api.advance(downstream.path, new="main", tests=False)
    api.advance(downstream.path, tests=False)
    assert downstream.read("requirements.txt") == "motor==2.0\n"
    assert not api.check(downstream.path).findings
    report = api.check(downstream.path, base="main")
    assert [(each.file, each.commit) for each in report.breaks] == [("app.py", commits[1])]


def test_a_tag_where_a_commit_can_stand_follows_the_branch(downstream, commits):
    start(downstream, "pin", {"pin": "v1.0.0\n"})
    for target, expected in (("v3.0rc1", "v3.0rc1"), ("latest", commits[3])):
        project = Project.open(downstream.path)
        project.move_anchor(project.range(None, target))
        assert downstream.read("pin") == f"{expected}\n"


@pytest.mark.parametrize("checked_out", [True, False])
def test_a_submodule_is_moved(downstream, upstream, commits, checked_out):
    downstream.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(upstream.path), "vendor/motor")
    downstream.git("-C", "vendor/motor", "checkout", "-q", commits[0])
    start(downstream, "vendor/motor", {})
    if not checked_out:
        downstream.git("submodule", "deinit", "-q", "vendor/motor")
    newest = upstream.commit("After the clone", {"README": "new"})
    report = api.advance(downstream.path, tests=False)
    assert [(file.path, file.rows[0].origin) for file in report.files] == [("vendor/motor", "anchor")]
    assert downstream.git("rev-parse", f"{report.tree}:vendor/motor") == newest
    assert (downstream.path / "vendor/motor/README").exists() == checked_out
    assert len(api.check(downstream.path, base="main").breaks) == 1


@pytest.fixture
def index(monkeypatch, tmp_path):
    with serve_index(monkeypatch) as index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
        publish(index, "motor", "1.0", {"motor/__init__.py": ROWS})
        publish(index, "oil", "1.0")
        yield index


def lock(index, downstream, command, files):
    downstream.write({"app.py": MINE, **files})
    subprocess.run([find_uv_bin(), *command.split()], cwd=downstream.path, check=True, capture_output=True)
    downstream.commit("Start")
    for version in ("2.0", "3.0"):
        publish(index, "motor", version, {"motor/__init__.py": WIDER})
    publish(index, "oil", "2.0")


@pytest.mark.parametrize(
    ("command", "files", "file"),
    [
        ("lock", {"pyproject.toml": PROJECT.format("motor==1.0")}, "uv.lock"),
        ("pip compile requirements.in --generate-hashes -o requirements.txt", {"requirements.in": "motor\noil"}, None),
    ],
)
def test_a_lock_is_found_and_moved_by_its_tool(index, downstream, monkeypatch, capfd, command, files, file):
    lock(index, downstream, command, files)
    options = ["--upstream", "pypi:motor", "--format", "json"]
    done = call_m2m(downstream.path, ["advance", "--to", "2.0", "--no-tests", *options], monkeypatch, capfd)
    assert {row["origin"] for each in done.json["files"] for row in each["rows"]} == {"anchor"}
    locked = downstream.read(file or "requirements.txt")
    assert index.hashes["motor-2.0-py3-none-any.whl"] in locked
    assert index.hashes["oil-1.0-py3-none-any.whl"] in locked
    checked = call_m2m(downstream.path, ["check", "--base", "main", *options], monkeypatch, capfd)
    assert [(each["file"], each["version"]) for each in checked.json["findings"]] == [("app.py", "2.0")]


def test_a_lock_that_cannot_move_changes_nothing(index, downstream):
    files = {"pyproject.toml": PROJECT.format("motor<2"), "m2m.toml": '[upstream]\nrepo = "pypi:motor"\n'}
    lock(index, downstream, "lock", files)
    with pytest.raises(RunError, match=r"(?s)`uv lock --upgrade-package motor==3.0` failed.*allow 3.0"):
        api.advance(downstream.path, tests=False)
    assert downstream.git("status", "--porcelain") == ""


def test_without_a_pin_advance_reports_and_moves_nothing(index, downstream, monkeypatch, capfd):
    publish(index, "motor", "2.0", {"motor/__init__.py": WIDER})
    downstream.commit("Start", {"app.py": MINE, "requirements.txt": "motor>=1\n"})
    arguments = ["advance", "--upstream", "pypi:motor", "--no-tests"]
    assert "as --from" in call_m2m(downstream.path, arguments, monkeypatch, capfd).stderr
    done = call_m2m(downstream.path, [*arguments, "--from", "1.0"], monkeypatch, capfd)
    assert (done.code, downstream.git("status", "--porcelain")) == (1, "")
    assert "no pin is moved" in done.stderr
