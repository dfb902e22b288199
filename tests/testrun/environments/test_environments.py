"""Environments that uv really builds, from an index on loopback."""

import shutil

from m2m.model.testing import PackageChange
from m2m.util.errors import Exit
from tests.support.packages import packaging, publish
from tests.support.verdicts import by_name, verdicts


def test_each_lane_is_built_with_its_upstream_whatever_the_downstream_requires(pair, index, tmp_path):
    publish(index, "extras", "1", {"extra_module.py": ""})
    publish(index, "third", "1", {"third.py": "VERSION = 1"})
    publish(index, "thelib", "1.0", {"lib/__init__.py": "ORIGIN = 'index'"})
    tests = """
        import importlib.metadata, os
        import generated, lib, third

        def test_upstream():
            assert lib.ORIGIN == {"main": "git", "release": "index"}[os.environ["M2M_LANE"]]
            assert importlib.metadata.version("thelib").startswith("1.0")
        def test_dropped(): import extra_module
        def test_third_party(): assert third.VERSION == 1
    """
    files = {"tests/test_a.py": tests, **packaging("app", ["thelib<1"], "[dependency-groups]\ntest = ['third']")}
    old = {"lib/__init__.py": "ORIGIN = 'git'", **packaging("thelib", ["extras"])}
    pair.start(old, files, "retries = 0", python="", release='package = "thelib"')
    new = pair.change("Drop a dependency", packaging("thelib", []))

    report = pair.advance()

    assert verdicts(report) == {
        "test_upstream": "passed ok",
        "test_dropped": "failed new",
        "test_third_party": "passed ok",
    }
    assert "the package extras, which the baseline has" in by_name(report)["test_dropped"].note
    assert by_name(report)["test_dropped"].commit == new
    assert report.lanes[0].packages == (
        PackageChange("extras", "1", None),
        PackageChange("thelib", "1.0", f"1.0+1.g{new[:7]}"),
    )
    assert verdicts(report, "release")["test_upstream"] == "passed ok"

    # The lane is kept, and a baseline that is built later still gets the lane's versions.
    publish(index, "third", "2", {"third.py": "VERSION = 2"})
    shutil.rmtree(next(tmp_path.glob("cache/lanes/*-main/baseline/venv")))
    again = pair.advance()
    assert (verdicts(again), again.lanes[0].packages) == (verdicts(report), report.lanes[0].packages)


def test_a_newly_released_third_party_package_is_not_blamed_on_the_bump(pair, index):
    publish(index, "third", "1", {"third.py": "VERSION = 1"})
    publish(index, "third", "2", {"third.py": "VERSION = 2"})
    files = {
        "tests/test_a.py": "import lib, third\ndef test_a(): assert third.VERSION == 1",
        "requirements.txt": "lib<1\nthird",
    }
    pair.start("", files, "retries = 0", python="")
    pair.change("Change", "NEW = 1")
    assert verdicts(pair.advance()) == {"test_a": "failed preexisting"}


def test_a_damaged_environment_is_built_again(pair, index):
    publish(index, "third", "1", {"third.py": "VERSION = 1"})
    files = {"tests/test_a.py": "import lib, third\ndef test_a(): assert third.VERSION"}
    pair.start("", files, 'dependencies = ["third"]\nfixed_budget = 0', python="")
    pair.change("Change", "NEW = True")
    assert pair.advance().verified
    [installed] = pair.project.cache.glob("lanes/*/current/venv/lib/*/site-packages/third.py")
    installed.unlink()  # it may be a link into uv's cache
    installed.touch()
    assert pair.advance().verified


def test_install_commands_replace_the_usual_steps(pair, index):
    old = {"lib/__init__.py": "", **packaging("thelib", [])}
    settings = 'install = [["uv", "pip", "install", "{upstream}"], ["touch", "built.py"]]'
    pair.start(old, {"tests/test_a.py": "import built, lib\ndef test_a(): assert lib.NEW"}, settings, python="")
    pair.change("Change", "NEW = 1")
    assert verdicts(pair.advance()) == {"test_a": "passed fixed"}


def test_an_environment_that_will_not_build_gives_its_reason(pair, index):
    pair.start("", {"tests/test_a.py": "def test_a(): pass"}, 'dependencies = ["absent"]', python="")
    pair.change("Change", "NEW = 1")
    report = pair.advance()
    assert "absent was not found" in report.lanes[0].problem
    assert report.exit_code is Exit.UNFINISHED


def test_a_release_from_the_index_goes_in_front_of_a_given_interpreter(pair, index):
    publish(index, "thelib", "1.0", {"lib/__init__.py": "RELEASED = True"})
    pair.start(
        "", {"tests/test_a.py": "import lib\ndef test_a(): lib.RELEASED"}, "retries = 0", release='package = "thelib"'
    )
    pair.change("Change", "NEW = 1")
    assert verdicts(pair.advance(), "release") == {"test_a": "passed ok"}
