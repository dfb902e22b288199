import sys

import pytest

from m2m.commands.inputs import stage_of
from m2m.git import Repo
from m2m.git.snapshot import tree_id
from m2m.testrun.stage import run_reached
from m2m.util.errors import Exit, InputError
from tests.support.verdicts import by_name, verdicts


def test_each_verdict(pair, tmp_path):
    tests = f"""
        import pathlib
        import lib

        def test_ok(): pass
        def test_new(): assert not lib.NEW
        def test_fixed(): assert lib.NEW
        def test_preexisting(tmp_path): assert not (object(), tmp_path)
        def test_changed_error():
            raise (TypeError if lib.NEW else KeyError)("x")
        def test_flaky():
            marker = pathlib.Path({str(tmp_path / "marker")!r})
            if not marker.exists():
                marker.touch()
                raise RuntimeError
        def test_full_disk(): raise OSError(28, "No space left on device")
        def test_lost_device(): raise RuntimeError("device 3 is offline")
    """
    pair.start("NEW = False", {"tests/test_a.py": tests}, r"infrastructure = ['device \d is offline']")
    blamed = pair.change("Change (#7)", "NEW = True")

    report = pair.advance()

    assert verdicts(report) == {
        "test_ok": "passed ok",
        "test_new": "failed new",
        "test_fixed": "passed fixed",
        "test_preexisting": "failed preexisting",
        "test_changed_error": "failed new",
        "test_flaky": "failed flaky",
        "test_full_disk": "failed infrastructure",
        "test_lost_device": "failed infrastructure",
    }
    tests = by_name(report)
    assert tests["test_preexisting"].note == ""
    assert "different error: KeyError" in tests["test_changed_error"].note
    assert {name: (test.commit, test.pr) for name, test in tests.items() if test.commit} == {"test_new": (blamed, 7)}
    assert report.exit_code is Exit.BROKEN


def test_a_failure_that_the_bump_did_not_cause_leaves_it_verified(pair):
    pair.start("", {"tests/test_a.py": "import lib\ndef test_a(): assert False\ndef test_b(): pass"})
    pair.change("Change", "NEW = True")
    report = pair.advance()
    assert (report.verified, report.exit_code) == (True, Exit.OK)


def test_failures_that_depend_on_earlier_tests_are_new_and_blamed(pair):
    files = {
        "tests/test_a.py": """
            import lib

            def test_fails_and_leaves_a_mess():
                lib.mess = True
                assert lib.A == 1
                lib.mess = False
        """,
        "tests/test_b.py": """
            import lib

            def test_trips_over_it(): assert not lib.mess
            def test_passes_and_leaves_a_mess(): lib.other = lib.B
            def test_trips_over_that(): assert getattr(lib, "other", 1) == 1
            def test_needs_it(): assert lib.other == 1
        """,
    }
    pair.start("mess, A, B = False, 1, 1", files, "fixed_budget = 0")
    first = pair.change("A", "mess, A, B = False, 2, 1")
    second = pair.change("B", "mess, A, B = False, 2, 2")

    failed = {name: (test.verdict, test.commit) for name, test in by_name(pair.advance()).items() if test.error}

    assert failed == {
        "test_fails_and_leaves_a_mess": ("new", first),
        "test_trips_over_it": ("new", first),
        "test_trips_over_that": ("new", second),
        "test_needs_it": ("new", second),
    }


def test_the_baseline_is_the_base_branch_and_an_edit_is_not_blamed_on_the_upstream(pair):
    tests = "import app\ndef test_a(): assert app.VALUE == 1\ndef test_deleted(): pass"
    pair.start("", {"src/app.py": "import lib\nVALUE = 1", "tests/test_a.py": tests})
    pair.change("Change", "NEW = True")
    pair.downstream.git("switch", "-qc", "work")
    pair.downstream.commit("Edit", {"src/app.py": "import lib\nVALUE = 2"})
    pair.downstream.write({"tests/test_a.py": tests.replace("test_deleted(): pass", "test_added(): assert False")})

    report = pair.advance(everything=False)

    assert verdicts(report) == {"test_a": "failed new", "test_added": "failed new"}
    assert [test.commit for test in report.tests] == [None, None]
    assert "no such test" in by_name(report)["test_added"].note
    for view in ("pr-body.md", "report.html"):
        assert "The baseline has no such test." in pair.downstream.read(f".m2m/out/{view}")


def test_each_lane_has_its_own_upstream_files_and_home_and_no_token(pair, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "not-a-real-token")
    monkeypatch.setenv("REMOTE", "https://x:not-a-real-token@example.invalid")
    files = {
        ".gitignore": "generated.py\n",
        "tests/test_a.py": """
            import importlib.metadata, os, pathlib, subprocess, sys
            import generated, lib

            def test_version():
                assert lib.__version__ == importlib.metadata.version("the-lib") == os.environ["EXPECTED"]
            def test_subprocess():
                subprocess.run([sys.executable, "-c", "import lib, generated"], cwd="/", check=True)
            def test_private():
                for folder in (pathlib.Path.home(), pathlib.Path.cwd()):
                    (folder / "litter").touch(exist_ok=False)
            def test_no_token():
                assert "not-a-real-token" not in repr(os.environ)
            def test_main_only():
                assert os.environ["M2M_LANE"] == "main"
        """,
        "tests/newer/test_b.py": "from lib import NEW\ndef test_newer(): pass",
        "generated.py": "",
    }
    settings = """
        fixed_budget = 0
        main.env.EXPECTED = "2.0"
        release.env.EXPECTED = "1.0"
        release.exclude = ["*::test_main_only"]
    """
    project = "[project]\nname = 'the-lib'\ndynamic = ['version']"
    old = {"src/lib/__init__.py": "__version__ = '1.0'", "pyproject.toml": project, "conftest.py": "1 / 0"}
    pair.start(old, files, settings, release='exclude = ["tests/newer"]')
    new = pair.change("Change", {"src/lib/__init__.py": "__version__ = '2.0'\nNEW = 1"})

    report = pair.advance()

    assert {test.error for test in report.tests} == {""}
    assert set(verdicts(report)) - set(verdicts(report, "release")) == {"test_main_only", "test_newer"}
    tree = tree_id(Repo(pair.downstream.path))
    assert [(lane.upstream, lane.tree) for lane in report.lanes] == [(new, tree), (pair.old, tree)]
    assert report.verified
    assert pair.downstream.git("status", "--porcelain") == "M anchor"


@pytest.mark.parametrize("shared", [True, False])
def test_lanes_overlap_unless_they_share_a_device(pair, tmp_path, shared):
    tests = f"""
        import os, pathlib, time
        import lib

        def test_meets_the_other_lane():
            folder = pathlib.Path({str(tmp_path)!r})
            mine = folder / f"{{os.environ['M2M_LANE']}}.busy"
            mine.touch()
            for _ in range({10 if shared else 600}):
                if len(list(folder.glob("*.busy"))) == 2 or (folder / "met").exists():
                    (folder / "met").touch()
                    break
                time.sleep(0.1)
            mine.unlink()
    """
    pair.start("", {"tests/test_a.py": tests}, f"fixed_budget = 0\nshared_device = {str(shared).lower()}", release=True)
    pair.change("Change", "NEW = True")
    assert pair.advance().verified
    assert (tmp_path / "met").exists() is not shared


def test_a_lane_that_cannot_start_does_not_stop_the_other(pair):
    pair.start("", {"tests/test_a.py": "def test_a(): pass"}, 'main.python = "false"', release=True)
    pair.change("Change", "NEW = True")

    report = pair.advance()

    assert verdicts(report) == {"tests/test_a.py": "not-run infrastructure"}
    assert verdicts(report, "release") == {"test_a": "passed ok"}
    assert report.exit_code is Exit.UNFINISHED


def test_another_copy_of_the_upstream_is_noticed(pair):
    files = {
        "vendor/lib.py": "",
        "tests/test_a.py": "import lib\ndef test_a(): pass",
        "pytest.ini": "[pytest]\npythonpath = vendor",
    }
    pair.start("", files)
    pair.change("Change", "NEW = True")
    report = pair.advance()
    assert "vendor/lib.py, which is not this lane's upstream" in report.lanes[0].problem
    assert not report.verified


def test_a_suite_without_tests_is_not_verified(pair):
    pair.start("", {"tests/helper.py": ""})
    pair.change("Change", "NEW = True")
    assert "no tests" in pair.advance().lanes[0].problem


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ('main.python = "absent/python"', "is not a program"),
        ('requirements = ["../outside.txt"]', "outside the repository"),
        ('requirements = ["absent.txt"]', "not in the repository"),
        ('infrastructure = ["("]', "not a regular expression"),
        ("timeout = 0", "tests.timeout"),
    ],
)
def test_bad_settings_are_refused_before_the_anchor_moves(pair, settings, expected):
    pair.start("", {"tests/test_a.py": ""}, settings)
    pair.change("Change", "NEW = True")
    with pytest.raises(InputError, match=expected):
        pair.advance()
    assert pair.downstream.git("status", "--porcelain") == ""


def test_a_project_without_an_upstream_runs_the_tests_that_its_edits_reach(pair):
    files = {
        "m2m.toml": f'[tests]\npython = "{sys.executable}"\nenv.PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1"',
        "app.py": "VALUE = 1",
        "test_a.py": "import app\ndef test_a(): assert app.VALUE == 1",
        "test_b.py": "def test_b(): pass",
    }
    base = pair.downstream.commit("Start", files)
    pair.downstream.commit("Edit", {"app.py": "VALUE = 2"})
    assert verdicts(run_reached(stage_of(pair.project), pair.downstream.path, base)) == {"test_a": "failed new"}
