"""Each way in which pytest stops early, or lies about it, with a real pytest process."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from m2m.testrun.runners import stream
from m2m.util.errors import Exit
from tests.support.verdicts import by_name, verdicts

FINE = "def test_fine():\n    pass\n"
QUICK = "retries = 0\nbisect_budget = 0\n"


def test_no_way_of_dying_costs_more_than_its_own_test(pair):
    tests = """
        import ctypes, os, sys, time
        import lib, pytest

        def test_fails():
            assert not lib.NEW
        def test_segfault():
            lib.NEW and ctypes.string_at(0)
        def test_exits_with_zero():
            lib.NEW and os._exit(0)
        def test_asks_pytest_to_exit():
            lib.NEW and pytest.exit("enough", returncode=0)
        def test_hangs():
            lib.NEW and time.sleep(600)
        def test_stops_the_session(request):
            request.session.shouldstop = "enough"
        @pytest.fixture
        def broken():
            yield
            assert not lib.NEW
        def test_teardown(broken):
            pass
        def test_last():
            pass
    """
    ini = "[pytest]\naddopts = -x --sw --pdb\nfilterwarnings = error\n"
    pair.start("NEW = False", {"tests/test_a.py": tests, "pytest.ini": ini}, QUICK + "timeout = 2")
    pair.change("Change", "NEW = True")

    report = pair.advance()

    assert verdicts(report) == {
        "test_fails": "failed new",
        "test_segfault": "crashed new",
        "test_exits_with_zero": "crashed new",
        "test_asks_pytest_to_exit": "crashed new",
        "test_hangs": "timeout new",
        "test_stops_the_session": "passed ok",
        "test_teardown": "error new",
        "test_last": "passed ok",
    }
    assert "SIGSEGV" in by_name(report)["test_segfault"].error
    assert report.lanes[0].finished
    assert report.exit_code is Exit.BROKEN


def test_a_file_that_cannot_be_imported_costs_only_itself(pair, monkeypatch):
    monkeypatch.setattr(stream, "IMPORT_SECONDS", 2)
    files = {
        "tests/test_a.py": "import lib\nassert not lib.NEW, 'too new'\n" + FINE,
        "tests/test_b.py": "import lib, sys\nlib.NEW and sys.exit(0)\n" + FINE,
        "tests/test_c.py": "import lib, os\nlib.NEW and os.abort()\n" + FINE,
        "tests/test_d.py": "import lib, time\nlib.NEW and time.sleep(600)\n" + FINE,
        "tests/test_e.py": FINE,
    }
    pair.start("NEW = False", files, QUICK + "timeout = 1")
    pair.change("Change", "NEW = True")

    report = pair.advance()

    assert verdicts(report) == {
        "tests/test_a.py": "error new",
        "tests/test_b.py": "crashed new",
        "tests/test_c.py": "crashed new",
        "tests/test_d.py": "timeout new",
        "test_fine": "passed ok",
    }
    assert by_name(report)["tests/test_a.py"].error == "AssertionError: too new"


@pytest.mark.parametrize("folder", ["tests/deep", "tests/test_loaded_at_start"])
def test_a_broken_conftest_marks_only_its_own_tests(pair, folder):
    files = {
        f"{folder}/conftest.py": "import lib\nassert not lib.NEW, 'too new'",
        f"{folder}/test_a.py": "def test_below(): pass",
        "tests/other/test_b.py": FINE,
        "tests/test_c.py": "def test_beside(): pass",
    }
    pair.start("NEW = False", files)
    blamed = pair.change("Change", "NEW = True")

    report = pair.advance()

    assert verdicts(report) == {"test_below": "not-run not-run", "test_fine": "passed ok", "test_beside": "passed ok"}
    below = by_name(report)["test_below"]
    assert below.error == f"{folder}/conftest.py could not be imported: AssertionError: too new"
    assert below.commit == blamed
    assert (report.verified, report.exit_code) == (False, Exit.UNFINISHED)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"tests/conftest.py": "import absent_module"}, "absent_module"),
        ({"conftest.py": "import os\nos._exit(0)"}, "exited with code 0"),
        ({"pytest.ini": "[pytest]\naddopts = -p absent_plugin"}, "absent_plugin"),
        ({"pytest.ini": "[pytest]\naddopts = --absent-option"}, "--absent-option"),
        ({"pytest.ini": "[pytest]\naddopts = --collect-only"}, "exited with code 0"),
    ],
)
def test_a_run_that_never_starts_is_not_green(pair, files, cause):
    pair.start("", {"tests/test_a.py": FINE, **files}, QUICK)
    pair.change("Change", "NEW = True")

    report = pair.advance()

    [test] = report.tests
    assert (test.outcome, test.verdict) == ("not-run", "not-run")
    assert cause in test.error
    assert (report.verified, report.exit_code) == (False, Exit.UNFINISHED)


def test_a_full_disk_is_named_when_pytest_cannot_say_so(pair, monkeypatch):
    monkeypatch.setattr(stream, "_FULL_DISK", float("inf"))
    pair.start("", {"tests/test_a.py": FINE, "conftest.py": "import os\nos._exit(1)"}, QUICK)
    pair.change("Change", "NEW = True")
    assert "exited with code 1. No space left on device" in pair.advance().lanes[0].problem


def test_tests_that_vanish_or_are_skipped_now_are_reported(pair):
    files = {
        "tests/test_a.py": """
            import lib, pytest

            @pytest.mark.parametrize("model", lib.MODELS)
            def test_model(model): pass
            @pytest.mark.parametrize("version", [lib.VERSION])
            def test_version(version): pass
            @pytest.mark.skipif(lib.VERSION > 1, reason="too new")
            def test_skipped_now(): pass
            @pytest.mark.skip
            def test_always_skipped(): pass
        """,
        "tests/test_b.py": "import pytest\npytest.importorskip('lib.extra')\n" + FINE,
    }
    old = {"lib/__init__.py": "MODELS, VERSION = 'ab', 1", "lib/extra.py": ""}
    pair.start(old, files, 'always = ["tests/test_a.py::test_renamed", "tests/test_a.py::test_model"]')
    pair.change("Change", {"lib/__init__.py": "MODELS, VERSION = 'a', 2", "lib/extra.py": None})

    report = pair.advance()

    assert verdicts(report) == {
        "test_model[a]": "passed ok",
        "test_model[b]": "not-run not-run",
        "test_renamed": "not-run not-run",
        "test_version[2]": "passed ok",
        "test_skipped_now": "skipped not-run",
        "test_always_skipped": "skipped ok",
        "tests/test_b.py": "skipped not-run",
    }
    noted = {name for name, test in by_name(report).items() if "skipped now" in test.note}
    assert noted == {"test_skipped_now", "tests/test_b.py"}
    assert not report.verified


def test_xdist_and_a_nested_pytest_do_not_disturb_the_stream(pair, installed_plugins):
    nested = """
        import subprocess, sys

        def test_nested(tmp_path):
            (tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
            assert subprocess.run([sys.executable, "-m", "pytest", "-p", "m2m_stream"], cwd=tmp_path).returncode == 1
    """
    pair.start("", {"tests/test_a.py": nested}, 'args = ["-n", "2"]\nfixed_budget = 0')
    pair.change("Change", "NEW = True")
    assert verdicts(pair.advance()) == {"test_nested": "passed ok"}


SPAWNS = """
    import subprocess, sys, threading, time
    import lib

    def test_spawns():
        child = subprocess.Popen(["/bin/sleep", "600"], start_new_session=True, env={{}})
        with open({record!r}, "a") as file:
            print(child.pid, file=file)
        threading.Thread(target=time.sleep, args=(600,)).start()
        time.sleep({seconds})
"""


def alive(record):
    return [pid for pid in map(int, record.read_text().split()) if psutil.pid_exists(pid)]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux hands orphans to the watchdog")
def test_no_child_outlives_a_run(pair, tmp_path):
    record = tmp_path / "pids"
    pair.start("", {"tests/test_a.py": SPAWNS.format(record=str(record), seconds=0)}, "fixed_budget = 0")
    pair.change("Change", "NEW = True")
    assert pair.advance().verified
    assert alive(record) == []


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux hands orphans to the watchdog")
@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_child_outlives_m2m(pair, tmp_path, sent, code):
    record = tmp_path / "pids"
    pair.start("", {"tests/test_a.py": SPAWNS.format(record=str(record), seconds=600)})
    pair.change("Change", "NEW = True")
    command = [sys.executable, "-m", "m2m", "advance", "--all"]

    def heed_interrupts():  # a shell starts background jobs with SIGINT ignored
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with subprocess.Popen(command, cwd=pair.downstream.path, preexec_fn=heed_interrupts) as m2m:
        wait_for(lambda: record.exists() and record.read_text())
        os.kill(m2m.pid, sent)
    assert m2m.returncode == code
    wait_for(lambda: not alive(record))


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
