"""Which versions a lane and its baseline get. uv really builds them, from an index on loopback."""

import subprocess

import pytest

from m2m.commands.inputs import stage_of
from m2m.model.lane import Lane
from m2m.testrun.environments.builder import EnvironmentBuilder
from m2m.testrun.environments.errors import BuildError
from m2m.testrun.planning import plan_range
from m2m.testrun.runners.process import Supervisor
from tests.support.index import running_index
from tests.support.packages import packaging, publish
from tests.support.repos import call_m2m
from tests.support.verdicts import verdicts

TESTS = {"tests/test_a.py": "import lib, third\ndef test_a(): assert third.VERSION == 1 and not hasattr(lib, 'NEW')"}


def builder(pair, lane=Lane.MAIN):
    project = pair.project
    plan = plan_range(stage_of(project), project.repo, project.range(None, None), (), everything=True)
    return EnvironmentBuilder(stage_of(project).build_context, project.repo, plan, lane, Supervisor())


def versions(environment, *names):
    return [package.version if (package := environment.installed.get(name)) else None for name in names]


def release(pair, version, files):
    pair.change(f"Release {version}", files)
    pair.upstream.git("tag", f"v{version}")


def test_only_the_upstream_moves_from_the_lock_with_what_it_forces(pair, index):
    for name in ("kept", "forced", "pinned", "web"):
        for version in "123":
            publish(index, name, version)
    publish(index, "plugin", "1", requires=["thelib[web]<2"])
    publish(index, "plugin", "2", requires=["thelib[web]<3"])
    publish(index, "stuck", "1", requires=["thelib"])
    publish(index, "stuck", "2", requires=["thelib<2"])
    locked = {"kept": 1, "forced": 1, "plugin": 1, "stuck": 2, "web": 2, "thelib": 1}
    lock = ", ".join(f"{{ name = '{name}', version = '{version}' }}" for name, version in locked.items())
    files = {"pdm.lock": f"package = [{lock}]", "requirements-test.txt": "pinned==1 --hash=sha256:00\nstuck\n-c limits"}
    files["limits"] = "thelib<2"
    extra = "optional-dependencies.web = ['web']"
    old = {"lib/__init__.py": "", **packaging("thelib", ["forced"], extra)}
    pair.start(old, {**TESTS, **files, **packaging("app", ["thelib<2", "kept", "plugin"])}, python="")
    release(pair, "2.0", packaging("thelib", ["forced==2"], extra))

    made = builder(pair)
    lane, baseline = made.current(), made.baseline()

    names = ("thelib", "kept", "pinned", "forced", "plugin", "stuck", "web")
    assert (versions(baseline, *names), baseline.notes) == (["1.0", "1", "1", "1", "1", "2", "2"], ())
    assert versions(lane, *names) == ["2.0", "1", "1", "2", "2", "2", "2"]
    assert "stuck 2 requires thelib<2" in lane.notes[0]
    assert "forced 1 to 2, plugin 1 to 2" in lane.notes[1].replace(" and", ",")


def test_a_kept_environment_follows_a_file_that_a_requirements_file_includes(pair, index):
    for version in "12":
        publish(index, "third", version)
    pair.start("", {**TESTS, "requirements.txt": "-r ci/inner.txt", "ci/inner.txt": "third<2"}, python="")
    assert versions(builder(pair).current(), "third") == ["1"]
    pair.downstream.commit("Allow any", {"ci/inner.txt": "third"})
    assert versions(builder(pair).current(), "third") == ["2"]
    pair.downstream.commit("Lock", {"uv.lock": "version = 9"})
    with pytest.raises(BuildError, match=r"uv\.lock has format 9"):
        builder(pair).current()


def test_where_warnings_are_errors_packages_are_compiled_as_by_pip(pair, index):
    publish(index, "third", "1", {"third.py": r"VERSION = len('\d') - 1"})
    files = {**TESTS, "requirements.txt": "third", "pytest.ini": "[pytest]\nfilterwarnings = error"}
    pair.start("", files, python="")
    assert subprocess.run([builder(pair).current().python, "-Werror", "-c", "import third"]).returncode == 0


def test_the_parts_of_a_monorepo_that_the_project_needs_move_together(pair, index):
    def part(name, needs):
        files = {f"lib/{name}.py": "", **packaging(f"lib{name}", needs)}
        return {f"{name}/{path}": text for path, text in files.items()}

    parts = {**part("api", []), **part("sdk", ["libapi"]), **part("export", []), **part("unused", [])}
    publish(index, "plugin", "1", requires=["libexport"])
    publish(index, "libexport", "0.5")
    pair.start(parts, {**TESTS, "requirements.txt": "libsdk\nplugin"}, python="")
    release(pair, "2.0", {"api/lib/api.py": "NEW = 1"})

    made = builder(pair)
    lane = made.current()

    assert versions(lane, "libapi", "libsdk", "libexport", "libunused") == ["2.0", "2.0", "2.0", None]
    assert [path.name for path in made.at_commit(lane, pair.old).upstream_path] == ["api", "export", "sdk", "unused"]


def test_a_workspace_gets_its_own_members_and_not_their_releases(pair, index):
    for name in ("core", "third"):
        publish(index, name, "1")
    more = "[dependency-groups]\ndev = ['third']\n[tool.uv.sources]\ncore.workspace = true"
    members = {
        "core": packaging("core", []),
        "web": packaging("web", ["core"], more),
        "old": packaging("old", ["gone"]),
    }
    files = {f"parts/{name}/{path}": text for name, each in members.items() for path, text in each.items()}
    root = "[tool.uv.workspace]\nmembers = ['parts/*']\nexclude = ['parts/old']"
    pair.start("", {**TESTS, **files, "pyproject.toml": root}, python="")
    lane = builder(pair).current()
    assert versions(lane, "core", "third") == [None, "1"]
    assert [file.parent.name for file in sorted(lane.folder.glob("parts/*/generated.py"))] == ["core", "web"]


def test_an_upstream_that_lacks_the_tags_for_its_version_is_noted(pair, index):
    pair.start({"lib/__init__.py": "", **packaging("thelib", [])}, TESTS, python="")
    pair.upstream.git("tag", "--delete", "v1.0")
    assert "it was built as thelib 0." in builder(pair).current().notes[0]


def test_a_package_and_the_release_come_from_the_index_that_they_are_pinned_to(pair, index, monkeypatch):
    monkeypatch.delenv("UV_NO_CONFIG")
    publish(index, "third", "9")
    with running_index() as private:
        publish(private, "third", "1+cpu")
        publish(private, "thelib", "1.0", {"lib/__init__.py": ""})
        publish(private, "pytest", "9")
        publish(private, "grouped", "1")
        uv = f"""
            [dependency-groups]
            test = ["grouped"]
            [tool.uv]
            required-version = "<0.1"
            constraint-dependencies = ["other[a]<2", "thelib<1"]
            sources = {{ third.index = "private", thelib.index = "private", grouped.index = "private" }}
            index = [{{ name = "private", url = "{private.url}", explicit = true }}]
        """
        files = {**TESTS, **packaging("app", ["third", "thelib<1"], uv)}
        pair.start("", files, python="", release='package = "thelib"')
        lane = builder(pair, Lane.RELEASE).current()
        assert versions(lane, "third", "thelib", "grouped", "pytest") == ["1+cpu", "1.0", "1", "1"]
        assert (lane.folder / "pyproject.toml").read_text() == pair.downstream.read("pyproject.toml")

        poetry = f"""
            [tool.poetry]
            package-mode = false
            dependencies.third = {{ version = "*", source = "private" }}
            source = [{{ name = "private", url = "{private.url}", priority = "explicit" }}]
        """
        pair.downstream.commit("Use Poetry", {"pyproject.toml": poetry})
        assert versions(builder(pair).current(), "third", "pytest") == ["1+cpu", "1"]


@pytest.mark.parametrize("has_dates", [True, False])
def test_an_unsound_baseline_is_tried_with_the_versions_of_the_last_commit(pair, index, has_dates):
    index.json = has_dates
    index.details["pytest-1-py3-none-any.whl"] |= {"upload-time": "2020-01-01T00:00:00Z"} if has_dates else {}
    publish(index, "setuptools", "1")
    publish(index, "third", "1", {"third.py": "VERSION = 1"}, uploaded="2023-11-01")
    publish(index, "third", "2", {"third.py": "raise ImportError"}, uploaded="2024-01-01")
    pair.start("", {**TESTS, "requirements.txt": "third"}, "retries = 0\nbisect_budget = 0", python="")
    pair.downstream.clock += 400 * 24 * 3600
    pair.downstream.commit("Set up m2m", {".m2m/notes": ""})
    pair.change("Change", "NEW = 1")

    report = pair.advance()

    assert not report.verified
    if has_dates:
        assert verdicts(report) == {"test_a": "failed new"}
    expected = "has the versions of 2023-11-14" if has_dates else "gives no upload dates"
    assert expected in " ".join(report.notices)


def test_a_lane_of_an_earlier_day_keeps_the_baselines_version_whose_date_is_lost(pair, index):
    index.json = True
    index.details["pytest-1-py3-none-any.whl"] |= {"upload-time": "2020-01-01T00:00:00Z"}
    for name, version in [("setuptools", "1"), ("third", "1"), ("third", "2")]:
        publish(index, name, version)
    pair.start("", {**TESTS, "requirements.txt": "third"}, "as_of = 2021-01-01", python="")
    pair.change("Change", "NEW = 1")
    made = builder(pair)
    baseline = made.baseline()
    del index.details["third-2-py3-none-any.whl"]["upload-time"]
    assert versions(made.current(), "third") == versions(baseline, "third") == ["2"]


def test_the_baseline_command_says_whether_the_tests_can_check_an_upgrade(pair, monkeypatch, capfd):
    pair.start("", {"tests/test_a.py": "import lib, third\ndef test_a(): pass"}, "retries = 0")
    pair.change("Remove everything", "raise ImportError")
    ran = call_m2m(pair.downstream.path, ["test", "baseline"], monkeypatch, capfd)
    assert ran.code == 3
    assert all(words in " ".join(ran.stdout.split()) for words in ("prove nothing", "'third'", "tests.dependencies"))
    pair.downstream.commit("Add it", {"third.py": ""})
    ran = call_m2m(pair.downstream.path, ["test", "baseline", "--format", "json"], monkeypatch, capfd)
    assert (ran.code, ran.json["sound"], ran.json["anchor"]) == (0, True, pair.old)
    assert pair.downstream.git("status", "--porcelain") == ""
