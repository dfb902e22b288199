"""`m2m fix` and `advance --fix` as a user runs them."""

import codecs
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from m2m.commands.advance import AdvanceRequest, advance
from m2m.commands.fix import fix
from m2m.project import Project, checkout
from m2m.util.errors import InputError, RunError
from tests.support.gates import GATE_FUNCTION, SETTINGS, clean

OLD = {
    "lib/old.py": "def load(name):\n    return f'loaded {name}'\n\ndef keep(): ...\n",
    "lib/model.py": """
        class Model:
            def step(self, batch):
                return batch

            def look_up(self, key):
                size = len(key)
                return key, size

            def run(self):
                return self.step([1])

        def save(name):
            return name
    """,
}
NEW = {
    "lib/old.py": "def keep(): ...\n",
    "lib/new.py": "def load(name):\n    return f'loaded {name}'\n",
    "lib/model.py": OLD["lib/model.py"]
    .replace("batch):", "batch, size):")
    .replace("[1])", "[1], 2)")
    .replace("key, size", "key, size, 0"),
}
APP = """
    from lib.model import Model
    from lib.old import load


    class Mine(Model):
        def step(self, batch):
            return super().step(batch) * 2

        def title(self):
            name, size = self.look_up("ab")
            return load(name * size)
"""
TESTS = """
    from pkg.app import Mine

    def test_run():
        assert Mine().run() == [1, 1]

    def test_title():
        assert Mine().title() == "loaded abab"
"""
SAVER = "from lib.model import save\n\n\ndef run():\n    assert True\n    return save('a')\n"
WITH_TESTS = f'[tests]\npaths = ["tests"]\npython = {json.dumps(sys.executable)}\n'


def start(upstream, downstream, files=None, settings="", new=NEW):
    anchor = upstream.commit("Release", {"lib/__init__.py": '__version__ = "1.0"\n', **OLD})
    upstream.git("tag", "v1.0")
    upstream.commit("Change (#7)", {"lib/__init__.py": '__version__ = "1.1.dev0"\n', **new})
    own = {"pkg/__init__.py": "", "pkg/utils.py": GATE_FUNCTION, "pkg/app.py": APP, "tests/test_app.py": TESTS}
    pins = {"m2m.toml": clean(SETTINGS) + settings, "anchor": f"{anchor}\n", "release": "v1.0\n"}
    downstream.commit("Start", {**pins, **own, "pytest.ini": "[pytest]\npythonpath = .\n", **(files or {})})
    return Project.open(downstream.path)


def test_advance_fixes_and_the_real_tests_pass_on_both_lanes(upstream, downstream):
    start(upstream, downstream, settings=WITH_TESTS)
    ran = downstream.m2m("advance", "--fix", "--all", "--format", "json")
    report = ran.json
    assert (ran.code, report["verified"]) == (0, True), ran.stderr
    assert sorted((test["lane"], test["outcome"]) for test in report["tests"]) == [
        *[("main", "passed")] * 2,
        *[("release", "passed")] * 2,
    ]
    [review] = report["findings"]
    assert review["severity"] == "review"
    assert "name, size, _ =" in downstream.read("pkg/app.py").splitlines()[review["line"] - 1]
    rows = {file["path"]: [row["automatic"] for row in file["rows"]] for file in report["files"]}
    assert (set(rows["pkg/app.py"]), rows["anchor"]) == ({True}, [False])
    assert downstream.read(".m2m/out/pr-body.md").count("(automatic)") == len(rows["pkg/app.py"])


@pytest.mark.parametrize("command", [["advance", "--no-tests"], ["describe"]])
def test_a_later_run_keeps_the_marks_and_the_review_until_a_person_edits_the_line(upstream, downstream, command):
    fix(start(upstream, downstream))

    def later():
        report = downstream.m2m(*command, "--format", "json").json
        return len(report["findings"]), any(row["automatic"] for file in report["files"] for row in file["rows"])

    assert later() == (1, True)
    downstream.write({"pkg/app.py": downstream.read("pkg/app.py").replace("size, _ =", "size, self.boundary =")})
    assert later() == (0, False)


@pytest.mark.parametrize("command", [["fix"], ["advance", "--fix", "--no-tests"]])
def test_a_dry_run_changes_nothing(upstream, downstream, command):
    start(upstream, downstream)
    ran = downstream.m2m(*command, "--dry-run")
    assert ran.code == 0, ran.stderr
    assert ("+    from lib.new import load\n" if command == ["fix"] else "fixed 4 findings in 1 file") in ran.stdout
    assert command != ["fix"] or "made this discard value 3" in ran.stdout
    assert downstream.git("status", "--porcelain") == ""
    assert not (downstream.path / ".git/m2m/fixes.json").exists()


def test_fixes_are_gated_for_the_release_that_the_lane_moves_to(upstream, downstream):
    project = start(
        upstream, downstream, new={"lib/__init__.py": '__version__ = "1.1"\n', "lib/new.py": NEW["lib/new.py"]}
    )
    upstream.git("tag", "v1.1")
    upstream.commit(
        "Change (#8)", {"lib/__init__.py": '__version__ = "1.2.dev0"\n', "lib/model.py": NEW["lib/model.py"]}
    )
    report, _ = advance(project, AdvanceRequest(release="v1.1", fix=True, tests=False))
    assert (report.breaks, downstream.read("release")) == ([], "v1.1\n")
    assert re.findall(r"version_is\((.*)\)", downstream.read("pkg/app.py")) == ['"1.1"'] * 2


def test_the_range_ends_at_an_anchor_that_has_moved(upstream, downstream):
    project = start(upstream, downstream)
    target = upstream.git("rev-parse", "HEAD")
    upstream.commit("Move again", {"lib/new.py": None, "lib/newer.py": NEW["lib/new.py"]})
    downstream.write({"anchor": target})
    assert fix(project).range.new == target
    assert "from lib.new import load" in downstream.read("pkg/app.py")


@pytest.mark.parametrize(
    ("mark", "encoding", "end"), [(codecs.BOM_UTF8, "utf-8", "\r\n"), (b"# coding: latin-1\n", "latin-1", "\n")]
)
def test_a_file_keeps_its_encoding_line_ends_tabs_and_mode(upstream, downstream, mark, encoding, end):
    def saved(text):
        return mark + (text + "# é").replace("    ", "\t").replace("\n", end).encode(encoding)

    project = start(upstream, downstream, {"pkg/other.py": saved(clean(APP))})
    (downstream.path / "pkg/other.py").chmod(0o755)
    fix(project)
    assert (downstream.path / "pkg/other.py").read_bytes() == saved(downstream.read("pkg/app.py"))
    assert (downstream.path / "pkg/other.py").stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"pkg/utils.py": "import pkg.app\n" + clean(GATE_FUNCTION)}, "runs before `version_is` is defined"),
        ({"pkg/utils.py": ""}, "give `gates.equals` its dotted name"),
    ],
)
def test_without_a_usable_gate_function_the_findings_are_left(upstream, downstream, files, reason):
    report = fix(start(upstream, downstream, files))
    assert (report.edited, len(report.breaks), report.exit_code) == ((), 4, 1)
    assert [reason in left.reason for left in report.left] == [True] * 4


def test_a_folder_that_the_release_does_not_support_gets_no_gate(upstream, downstream):
    fix(start(upstream, downstream, settings='exclude = ["pkg"]\n'))
    assert "version_is" not in downstream.read("pkg/app.py")
    assert "super().step(batch, size)" in downstream.read("pkg/app.py")


def test_a_link_out_of_the_repository_is_left_and_the_rest_is_fixed(upstream, downstream, tmp_path):
    project = start(upstream, downstream)
    (tmp_path / "outside.py").write_text("from lib.old import load\n")
    (downstream.path / "link.py").symlink_to(tmp_path / "outside.py")
    report = fix(project)
    assert (report.edited, downstream.read("link.py")) == (("pkg/app.py",), "from lib.old import load\n")
    assert [left.reason for left in report.left] == ["`link.py` links to a file outside the repository"]


def test_a_second_run_waits_for_the_lock(upstream, downstream, monkeypatch):
    project = start(upstream, downstream)
    monkeypatch.setattr(checkout, "LOCK_WAIT", 0)
    with project.exclusive(), ThreadPoolExecutor() as pool, pytest.raises(RunError, match="this working tree"):
        pool.submit(fix, Project.open(downstream.path)).result()
    assert downstream.git("status", "--porcelain") == ""


def with_tool(upstream, downstream, script, extra=""):
    """A project with one break that m2m cannot fix, and a tool that gets the rest."""
    header = "import json, pathlib, sys\nwork = json.load(sys.stdin)\nfile = pathlib.Path('pkg/saver.py')\n"
    settings = f"[fix]\ncommand = [{json.dumps(sys.executable)}, 'tool.py']\n{extra}"
    new = NEW | {"lib/model.py": NEW["lib/model.py"].replace("save(name)", "save(name, mode)")}
    return start(upstream, downstream, {"pkg/saver.py": SAVER, "tool.py": header + clean(script)}, settings, new)


def test_a_tool_gets_what_is_left_and_only_its_useful_edits_are_kept(upstream, downstream, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "not-for-the-tool")
    script = """
        import os
        [left] = [f for f in work["findings"] if f["severity"] == "break"]
        assert left["file"] == "pkg/saver.py" and "GITHUB_TOKEN" not in os.environ
        assert "lib.new" in pathlib.Path("pkg/app.py").read_text()
        pathlib.Path("pkg/compat.py").write_text("from lib import model\\nfrom pkg.utils import version_is\\n"
            "def save(name):\\n    return model.save(name) if version_is('1.0') else model.save(name, 'w')\\n")
        file.write_text(file.read_text().replace("lib.model", "pkg.compat"))
        pathlib.Path("pkg/idle.py").write_text("x = 1\\n")
        pathlib.Path("anchor").write_text("main")
    """
    project = with_tool(upstream, downstream, script)
    report = fix(project)
    assert (report.breaks, report.edited) == ([], ("pkg/app.py", "pkg/compat.py", "pkg/saver.py")), report.notices
    assert [fixed.findings[0].file for fixed in report.fixed if fixed.by_command] == ["pkg/saver.py"]
    assert ["`anchor`" in report.notices[0], "`pkg/idle.py` were undone" in report.notices[1]] == [True, True]
    assert downstream.git("status", "--porcelain").split()[1::2] == ["pkg/app.py", "pkg/saver.py", "pkg/compat.py"]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("'a'", "'a', 'w'", "added a finding on the release lane"),
        ("'a'", "'a', 'w', 'x'", "added a finding on the main lane"),
        ("'a'", "'b'", "did not remove"),
        ("save('a')", "(", "does not compile"),
        ("assert True\n    return save('a')", "pass", "change an assertion"),
        ("return save('a')", "try: return save('a')\n    except TypeError: pass", "swallow an exception"),
    ],
)
def test_a_tools_edit_is_undone_for_the_same_reasons(upstream, downstream, old, new, reason):
    report = fix(with_tool(upstream, downstream, f"file.write_text(file.read_text().replace({old!r}, {new!r}))"))
    assert (downstream.read("pkg/saver.py"), report.edited, len(report.breaks)) == (SAVER, ("pkg/app.py",), 1)
    assert reason in report.notices[-1]


@pytest.mark.parametrize(
    ("end", "extra", "reason"),
    [("sys.exit('no model')", "", "exited with 1: no model"), ("import time; time.sleep(60)", "timeout = 0.5", "0.5")],
)
def test_a_tool_that_fails_leaves_nothing(upstream, downstream, end, extra, reason):
    report = fix(with_tool(upstream, downstream, f"file.write_text('')\n{end}", extra))
    assert (downstream.read("pkg/saver.py"), report.edited) == (SAVER, ("pkg/app.py",))
    assert reason in report.notices[-1]


def test_a_tool_that_does_not_exist_is_refused_before_any_edit(upstream, downstream):
    with pytest.raises(InputError, match="no program here"):
        fix(start(upstream, downstream, settings='[fix]\ncommand = ["python tool.py"]\n'))
    assert downstream.git("status", "--porcelain") == ""
