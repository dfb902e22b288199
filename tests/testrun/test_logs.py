"""Both parsers of foreign results, against what a real pytest prints and against anything else."""

import subprocess
import sys
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2m.testrun.results import Frame
from m2m.testrun.runners.junit import parse_junit
from m2m.testrun.runners.logs import parse_log
from m2m.util.errors import InputError

FILE = "tests/v1.2/test_a.py"
SOURCE = """
    import pytest

    @pytest.fixture
    def broken(): raise KeyError("fixture")
    def test_passes(): print("chatter")
    def test_errs(broken): pass
    @pytest.mark.skip(reason="why (not)")
    def test_skipped(): pass
    @pytest.mark.xfail
    def test_expected(): assert False
    class TestK:
        @pytest.mark.parametrize("x", ["a::b - c] | d"])
        def test_fails(self, x):
            print("FAILED t.py::fake\\nE   ValueError: printed\\n5 items in 0.3s\\n!! no !!")
            raise TypeError("load() takes 1 argument")
"""
FAILS = f"{FILE}::TestK::test_fails[a::b - c] | d]"
FAILURES = {
    FAILS: ("failed", "TypeError: load() takes 1 argument"),
    f"{FILE}::test_errs": ("error", "KeyError: 'fixture'"),
    "tests/test_b.py": ("error", "ModuleNotFoundError: No module named 'absent'"),
}
OTHERS = {f"{FILE}::test_passes": "passed", f"{FILE}::test_skipped": "skipped", f"{FILE}::test_expected": "skipped"}


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    (folder / FILE).parent.mkdir(parents=True)
    (folder / FILE).write_text(textwrap.dedent(SOURCE))
    (folder / "tests/test_b.py").write_text("import absent")

    def run(*options):
        command = [sys.executable, "-m", "pytest", "--continue-on-collection-errors", "--color=yes", *options]
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stdout

    return run


def failures(run):
    return {test: (result.outcome, result.error) for test, result in run.results.items() if result.failed}


def others(run):
    return {test: result.outcome for test, result in run.results.items() if not result.failed}


@pytest.mark.parametrize(
    ("options", "rest"),
    [
        (["-v"], OTHERS),
        (["-v", "-p", "xdist", "-n1", "--tb=short"], OTHERS),
        (["--tb=native"], {FILE: "passed"}),
        (["-q"], {}),
    ],
)
def test_a_real_log_is_read_in_each_style(real, options, rest):
    run = parse_log(real(*options))
    assert (failures(run), others(run), run.problem) == (FAILURES, rest, "")
    assert run.results[FAILS].frames[-1].line == 16


def test_output_that_was_not_captured_may_come_between_a_test_and_its_outcome(real):
    assert others(parse_log(real("-sv", "-k", "not fails"))) == OTHERS


def test_a_run_that_stopped_early_is_unfinished(real):
    assert "stopping after 1 failures" in parse_log(real("-vx")).problem


def test_real_junit_gets_its_node_ids_back(real, tmp_path):
    real(f"--junitxml={tmp_path}/junit.xml")
    run = parse_junit((tmp_path / "junit.xml").read_text(), {"tests.v1.2.test_a": FILE}.get)
    assert (failures(run), others(run), run.problem) == (FAILURES, OTHERS, "")
    assert run.results[FAILS].frames[-1] == Frame(FILE, 16)


SUBTESTS = """
    import pytest, unittest

    class TestU(unittest.TestCase):
        def test_u(self):
            for i in range(3):
                with self.subTest("m x", i=i):
                    assert i == 0
    def test_p(subtests):
        with subtests.test(i=1):
            raise KeyError("p")
    @pytest.fixture
    def broken():
        yield
        raise KeyError("late")
    def test_t(broken): assert False
"""


def test_each_subtest_and_a_teardown_after_a_failure_has_a_result_of_its_own(tmp_path):
    (tmp_path / "test_s.py").write_text(textwrap.dedent(SUBTESTS))

    def log(*options):
        command = [sys.executable, "-m", "pytest", *options]
        return parse_log(subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout)

    expected = {
        "test_s.py::TestU::test_u::subtest [m x] (i=1)": ("failed", "assert 1 == 0"),
        "test_s.py::TestU::test_u::subtest [m x] (i=2)": ("failed", "assert 2 == 0"),
        "test_s.py::test_p::subtest (i=1)": ("failed", "KeyError: 'p'"),
        "test_s.py::test_t": ("failed", "assert False"),
        "test_s.py::test_t::teardown": ("error", "KeyError: 'late'"),
    }
    for run in (log("-v", "--junitxml=j.xml"), log("--tb=no")):
        assert (failures(run), run.problem) == (expected, "")
    junit = parse_junit((tmp_path / "j.xml").read_text(), {}.get)
    assert list(failures(junit).values()) == list(expected.values())
    assert "more failures than it names" in log("-rf").problem


START = "=== test session starts ===\n"


@pytest.mark.parametrize(
    ("text", "problem", "outcomes"),
    [
        ("Job cancelled", "no run of pytest", []),
        (
            START + "t.py::a PASSED\nt.py::b Fatal Python error: Segmentation fault",
            "ends before",
            ["passed", "crashed"],
        ),
        (START + "t.py::a \n" + START + "u.py::a PASSED\n== 1 passed in 1s ==", "ends before", ["not-run", "passed"]),
        (START + "t.py F\n== 1 failed in 1.5s ==", "more failures than it names", ["passed"]),
        ("ImportError while loading conftest '/x/conftest.py'.\nE   KeyError: 'k'", "imported: KeyError: 'k'", []),
    ],
)
def test_a_log_that_does_not_tell_the_whole_story_says_so(text, problem, outcomes):
    run = parse_log(text)
    assert problem in run.problem
    assert [result.outcome for result in run.results.values()] == outcomes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><testsuite>&b;</testsuite>', "DTD or entities"),
        ("<testsuite><testcase", "not well-formed"),
        ("<html/>", "not a JUnit report"),
        ("<testsuite>" * 200, "nested"),
    ],
)
def test_bad_xml_is_refused(text, expected):
    with pytest.raises(InputError, match=expected):
        parse_junit(text, {}.get)


STAMPS = ["", "2026-01-02T03:04:05.6789012Z ", "job\tstep\t2026-01-02T03:04:05.6Z ", "[03:04:05] ", "03:04:05 "]
cases = st.dictionaries(
    st.from_regex(r"tests/test_[a-c]\.py::(Test[A-B]::)?test_[a-z]{1,3}(\[[a-z :|.=é-]{1,8}\])?", fullmatch=True),
    st.sampled_from(["PASSED", "FAILED", "ERROR", "SKIPPED"]),
)


@given(cases, st.sampled_from(STAMPS), st.sampled_from(["{}", "\x1b[1;31m{}\x1b[0m", "^[[32m{}^[[0m"]), st.booleans())
def test_stamps_colours_and_padding_change_nothing(cases, stamp, colour, parallel):
    shape = "[gw1] [ 50%] {1} {0} " if parallel else "{0} {1}     [ 50%]"
    lines = [
        START.strip(),
        *(shape.format(test, colour.format(word)) for test, word in cases.items()),
        "",
        "= 1 passed in 1s =",
    ]
    run = parse_log("\n".join(stamp + line for line in lines))
    assert {test: result.outcome.upper() for test, result in run.results.items()} == cases
    assert run.problem == ""


PIECES = [
    START,
    "= FAILURES =\n",
    "_ a _\n",
    "t.py::a",
    "t.py",
    " FAILED",
    "FAILED ",
    "E   ",
    "[",
    "]",
    " - ",
    "\n",
    "F.",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5)))
def test_no_text_without_a_summary_crashes_the_parser_or_counts_as_finished(pieces):
    assert parse_log("".join(pieces)).problem
