"""Suites that pytest does not run."""

import pytest

from m2m.util.errors import Exit
from tests.support.verdicts import by_name, verdicts

SUITE = {
    "tests/__init__.py": "",
    "tests/tests.py": """
        import unittest
        import lib

        class Plain(unittest.TestCase):
            def test_ok(self): pass
            def test_new(self): self.assertFalse(lib.NEW)
            def test_skipped_now(self): lib.NEW and self.skipTest("too new")
            @unittest.expectedFailure
            def test_expected(self): self.fail()
            def test_cases(self):
                for name, value in {"old": True, "new": lib.NEW, "fine": False}.items():
                    with self.subTest(name):
                        self.assertFalse(value)

        class Prepared(unittest.TestCase):
            @classmethod
            def setUpClass(cls): assert not lib.NEW
            def test_prepared(self): pass
    """,
    "tests/test_import.py": "import lib\nassert not lib.NEW, 'too new'",
}
# As much of Django as m2m touches. Left to its options, this runner would not run a test in this process.
DJANGO = {
    "django/__init__.py": "",
    "django/test/__init__.py": "",
    "django/test/runner.py": """
        import unittest

        class DiscoverRunner:
            parallel, failfast = 4, True

            def run_tests(self):
                assert self.parallel <= 1
                result = unittest.TextTestRunner(failfast=self.failfast).run(unittest.TestLoader().discover("."))
                return len(result.failures + result.errors)
    """,
    "manage.py": "import sys\nfrom django.test.runner import DiscoverRunner\nsys.exit(DiscoverRunner().run_tests())",
}


@pytest.mark.parametrize(("framework", "files"), [("unittest", {}), ("django", DJANGO)])
def test_a_unittest_suite_gets_a_verdict_for_each_test_and_subtest(pair, framework, files):
    pair.start("NEW = False", SUITE | files, f'framework = "{framework}"')
    commit = pair.change("Change", "NEW = True")

    report = pair.advance()

    assert verdicts(report) == {
        "test_ok": "passed ok",
        "test_new": "failed new",
        "test_skipped_now": "skipped not-run",
        "test_expected": "skipped ok",
        "subtest [old]": "failed preexisting",
        "subtest [new]": "failed new",
        "test_prepared": "error new",
        "tests/test_import.py": "error new",
    }
    assert by_name(report)["test_new"].id == "tests/tests.py::Plain::test_new"
    assert by_name(report)["tests/test_import.py"].error == "AssertionError: too new"
    assert {test.commit for test in report.new_failures} == {commit}
    assert (report.lanes[0].problem, report.lanes[0].upstream_imported) == ("", True)


RUNNER = """
    import os, sys
    import lib

    first = not os.path.exists(sys.argv[2])
    open(sys.argv[2], "w").close()
    passed = {"ok": True, "new": not lib.NEW, "old": False, "flaky": not first}
    failure = '<failure message="wrong"/>'
    case = '<testcase classname="tests.test_a" name="{}">{}</testcase>'
    cases = (case.format(name, failure * (not ok)) for name, ok in passed.items())
    open(sys.argv[1], "w").write(f"<testsuite>{''.join(cases)}</testsuite>")
    sys.exit(1)
"""


def test_any_command_that_writes_junit_gets_a_baseline_retries_and_bisection(pair, tmp_path):
    command = f'command = ["{{python}}", "run.py", "{{junit}}", "{tmp_path}/marker"]'
    pair.start("NEW = False", {"run.py": RUNNER, "tests/test_a.py": ""}, command)
    commit = pair.change("Change", "NEW = True")
    pair.change("Later", "NEW = 1")

    report = pair.advance(everything=False)

    expected = {"ok": "passed ok", "new": "failed new", "old": "failed preexisting", "flaky": "failed flaky"}
    assert verdicts(report) == expected
    assert by_name(report)["new"].commit == commit


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("", "wrote no result"),
        (
            """echo '<testsuite><testcase classname="a" name="b"/></testsuite>' > $M2M_JUNIT; exit 2""",
            "code 2, though none",
        ),
    ],
)
def test_a_command_whose_exit_code_and_report_disagree_proves_nothing(pair, script, problem):
    pair.start("", {"run.sh": script, "tests/test_a.py": ""}, 'command = ["sh", "run.sh"]')
    pair.change("Change", "NEW = True")
    report = pair.advance()
    assert problem in report.lanes[0].problem
    assert report.exit_code is Exit.UNFINISHED
