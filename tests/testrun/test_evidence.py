"""Runs in which nothing newly fails, and which still prove nothing."""

import pytest

from m2m.report.terminal import lay_out, worklist
from m2m.util.errors import Exit
from tests.support.verdicts import verdicts

FINE = "import lib\ndef test_fine(): pass\n"
QUICK = "retries = 0\nbisect_budget = 0\nfixed_budget = 0\n"


def unmet(report):
    return {condition.id for condition in report.conditions if not condition.met}


def test_what_is_broken_at_both_ends_blocks_a_bump_until_it_is_accepted_by_name(pair):
    files = {
        "tests/test_a.py": FINE + "def test_skipped():\n    import pytest\n    lib.NEW and pytest.skip()",
        "tests/test_b.py": "import absent",
        "tests/test_c.py": "".join(f"def test_{number}(): assert False\n" for number in range(5)),
    }
    pair.start("NEW = False", files, QUICK)
    pair.change("Change", "NEW = True")

    report = pair.advance()

    assert (report.exit_code, unmet(report)) == (Exit.UNFINISHED, {"collected", "not-skipped", "sound-baseline"})
    assert verdicts(report)["tests/test_b.py"] == "error not-run"
    terminal = " ".join(line.text.strip() for line in lay_out(worklist(report), 100))
    assert "5 tests failed before too: assert False (tests/test_c.py::test_0, ...)" in terminal
    for view in (terminal, pair.downstream.read(".m2m/out/pr-body.md"), pair.downstream.read(".m2m/out/report.html")):
        assert all(words in view for words in ("the tests prove nothing", "absent", "tests.known_failures"))

    known = 'known_failures = ["tests/test_b.py", "tests/test_c.py", "*::test_skipped"]'
    pair.downstream.write({"m2m.toml": pair.downstream.read("m2m.toml") + known})
    report = pair.advance()

    assert (report.verified, report.exit_code) == (True, Exit.OK)
    assert sum(test.accepted for test in report.tests) == 7
    assert "5 known failures, not validated" in pair.downstream.read(".m2m/out/pr-body.md")


IN_A_CHILD = "import subprocess, sys\ndef test_a(): subprocess.run([sys.executable, '-c', 'import lib'], check=True)"
LATE_COPY = "import lib\ndef test_a():\n    lib.__path__.append('elsewhere')\n    from lib import gone"
FAILING_SESSION = "def pytest_sessionfinish(session): session.exitstatus = 1"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tests/test_a.py": "def test_a(): pass"}, {"upstream-imported"}),
        ({"tests/test_a.py": IN_A_CHILD}, set()),
        ({"tests/test_a.py": LATE_COPY, "elsewhere/gone.py": ""}, {"finished"}),
        ({"tests/test_a.py": "import lib, pytest\n@pytest.mark.skip\ndef test_a(): pass"}, {"passed"}),
        ({"tests/test_a.py": FINE, "conftest.py": FAILING_SESSION}, {"finished"}),
        ({"tests/test_a.py": FINE, "app.py": "import lib\ndef ("}, {"files-read"}),
    ],
)
def test_each_piece_of_evidence_must_be_seen(pair, files, expected):
    pair.start("", files, QUICK)
    pair.change("Change", "NEW = True")
    report = pair.advance()
    assert (unmet(report), report.verified) == (expected, not expected)
    assert report.exit_code is (Exit.UNFINISHED if expected else Exit.OK)


def test_files_outside_a_sparse_checkout_are_listed(pair):
    pair.start("", {"tests/test_a.py": FINE, "other/a.py": "", "old/b.py": ""}, QUICK + '[analysis]\nexclude = ["old"]')
    pair.change("Change", "NEW = True")
    pair.downstream.git("sparse-checkout", "set", "tests")
    report = pair.advance()
    assert ([each.file for each in report.skipped], unmet(report)) == (["other/a.py"], {"files-read"})


def test_a_retry_and_the_baseline_start_from_the_same_files_and_keep_the_same_company(pair):
    files = {
        "tests/data": "fresh",
        "tests/test_a.py": "import lib\nlib.SEEN.append(lib.KEY)",
        "tests/test_b.py": """
            import os, pathlib, tempfile
            import lib, pytest

            def test_needs_the_other_file(): assert "old" in lib.SEEN
            @pytest.mark.parametrize("place", [".", "~", "temporary"])
            def test_cold(place):
                folder = tempfile.gettempdir() if place == "temporary" else os.path.expanduser(place)
                warm = os.path.exists(f"{folder}/cache")
                os.makedirs(f"{folder}/cache", exist_ok=True)
                assert warm or lib.KEY == "old"
            def test_rewrites_its_data():
                before = pathlib.Path("tests/data").read_text()
                pathlib.Path("tests/data").write_text("stale")
                assert before == "stale" or lib.KEY == "old"
        """,
    }
    pair.start("SEEN, KEY = [], 'old'", files, "fixed_budget = 0")
    commit = pair.change("Change", "SEEN, KEY = [], 'new'")
    report = pair.advance()
    assert [(test.verdict, test.commit) for test in report.tests] == [("new", commit)] * 5
    assert f"{commit[:8]}: Change" in [line.text.strip() for line in lay_out(worklist(report), 100)]


def test_a_module_that_tests_are_skipped_for_is_named(pair):
    optional = "import pytest\npytest.importorskip('absent.part')\ndef test_b(): pass"
    pair.start("", {"tests/test_a.py": "import lib\ndef test_a(): pass", "tests/test_b.py": optional})
    pair.change("Change", "NEW = 1")
    report = pair.advance()
    assert report.verified
    assert "the tests that need `absent` were skipped" in " ".join(report.notices)
