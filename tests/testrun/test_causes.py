import pytest

from m2m.model.changes import Kind
from m2m.model.findings import Finding, Severity, Use
from m2m.model.lane import Lane
from m2m.model.testing import Outcome
from m2m.testrun.causes import Matcher, telling_error
from m2m.testrun.results import Frame, RawResult
from m2m.testrun.runners.failures import failure, signature


def finding(line, symbol, commit, use=Use.CALL, severity=Severity.BREAK, **more):
    return Finding(
        file="app/core.py",
        line=line,
        symbol=symbol,
        kind=Kind.SIGNATURE,
        use=use,
        severity=severity,
        commit=commit,
        message="",
        **more,
    )


FINDINGS = [
    finding(10, "lib.io.load", "call", end_line=12),
    finding(20, "lib.base.Runner.step", "override", Use.OVERRIDE, scope="Mine.step", end_line=29),
    finding(30, "lib.io.Old", "import", Use.IMPORT),
    finding(40, "lib.io.first", "first"),
    finding(40, "lib.io.second", "second"),
    finding(50, "lib.io.drifted", "drift", severity=Severity.REVIEW),
]


@pytest.mark.parametrize(
    ("text", "commit"),
    [
        ("app/core.py:11: in f\nE   ValueError: too many values to unpack", "call"),
        ("/elsewhere/app/core.py:10: in f\nE   TypeError: anything", "call"),
        ("E   assert 1 == 0\nE    +  where 1 = <Result TypeError('Mine.step() takes 1 argument')>.code", "override"),
        ("E   ImportError: cannot import name 'Old' from 'lib.io'", "import"),
        ("app/core.py:40: in f\nE   TypeError: second() missing 1 argument", "second"),
        ("app/core.py:40: in f\nE   TypeError: anything", None),
        ("app/core.py:25: in step\nE   TypeError: anything", None),
        ("app/core.py:10: in f\nE   AssertionError", None),
        ("app/core.py:10: in f\nlib/io.py:3: in load\nE   TypeError: anything", None),
        ("E   TypeError: Other.step() takes 1 argument", None),
        ("E   TypeError: reload() takes 1 argument", None),
        ("app/core.py:50: in f\nE   TypeError: anything", None),
    ],
)
def test_only_a_sure_match_is_made(text, commit):
    matched = Matcher(FINDINGS, Lane.MAIN).match(failure("test", Outcome.FAILED, text))
    assert (matched and matched.commit) == commit


@pytest.mark.parametrize(
    ("text", "commit"),
    [
        ("app/core.py:10: in f\nlib/io.py:3: in load\nE   OSError: anything", "call"),
        ("app/core.py:10: in f\nlib/io.py:3: in load\nE   MemoryError", None),
        ("app/core.py:25: in step\nE   TypeError: anything", None),
        ("app/core.py:40: in f\nE   TypeError: anything", None),
        ("/env/site-packages/other/app/core.py:10: in f\nE   TypeError: anything", None),
    ],
)
def test_without_bisection_any_frame_on_the_line_of_a_break_counts(text, commit):
    found = Matcher(FINDINGS, Lane.MAIN).on_the_way(failure("test", Outcome.FAILED, text))
    assert (found and found.commit) == commit


def test_a_bisected_failure_gets_the_only_break_of_its_commit_if_the_error_fits():
    one, other = finding(1, "lib.a", "sole"), finding(2, "lib.b", "sole")
    wrong_type, wrong_value = (failure("test", Outcome.FAILED, f"E   {error}") for error in ("TypeError", "assert 0"))
    assert Matcher([one], Lane.MAIN).of_commit(wrong_type, "sole") == one
    assert Matcher([one], Lane.MAIN).of_commit(wrong_value, "sole") is None
    assert Matcher([one, other], Lane.MAIN).of_commit(wrong_type, "sole") is None


def test_an_error_that_a_subprocess_printed_is_matched():
    result = failure(
        "test", Outcome.FAILED, "E   assert 1 == 0", stderr="Traceback\nTypeError: load() takes 1 argument"
    )
    assert Matcher(FINDINGS, Lane.MAIN).match(result).commit == "call"
    assert Matcher(FINDINGS, Lane.RELEASE).match(result) is None


@pytest.mark.parametrize(
    "quoted",
    [
        """<Result TypeError("load() lacks 'key'")>.exit_code""",
        """Process(stderr="KeyError: 1\\nTypeError: load() lacks 'key'\\n").stdout""",
    ],
)
def test_the_exception_behind_an_assertion_is_the_error_of_a_match(quoted):
    result = failure("test", Outcome.FAILED, f"E   assert 1 == 0\nE    +  where 1 = {quoted}")
    assert telling_error(result, Matcher(FINDINGS, Lane.MAIN).match(result)) == "TypeError: load() lacks 'key'"


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("<A at 0x7f01> in /tmp/pytest-1/a took 0.25", "<A at 0x7fe2> in /tmp/pytest-2/a took 1.5", True),
        ("assert 1 == 2", "assert 3 == 2", False),
        ("KeyError: 'a'", "TypeError: 'a'", False),
    ],
)
def test_errors_are_alike_apart_from_noise(one, other, alike):
    first, second = (signature(failure("test", Outcome.FAILED, "", message)) for message in (one, other))
    assert (first == second) is alike


@pytest.mark.parametrize(
    ("raises", "error", "matches"),
    [
        ("KeyError", "KeyError: 'lib.io'", True),
        ("ImportError", "ModuleNotFoundError: No module named 'x'", True),
        ("TypeError", "AttributeError: something else on the same line", False),
    ],
)
def test_an_error_at_the_line_of_a_finding_must_be_the_one_that_it_predicts(raises, error, matches):
    found = finding(10, "lib.io.load", "call", raises=raises)
    result = RawResult("test", Outcome.FAILED, error=error, frames=(Frame("app/core.py", 10),))
    assert (Matcher([found], Lane.MAIN).match(result) == found) is matches
