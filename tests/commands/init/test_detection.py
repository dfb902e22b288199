import textwrap

import pytest

from m2m.commands.init.checkout import ProjectTexts
from m2m.commands.init.dependencies import find_candidates, find_packages
from m2m.commands.init.gates import find_gates
from m2m.commands.init.suite import find_tests, suite_notices
from m2m.util.errors import InputError, RunError

UNREACHABLE = "http://127.0.0.1:9/acme/lib"


def test_a_git_requirement_is_the_upstream(init, upstream, commits):
    url = upstream.path.as_uri()
    settings = init({"requirements.txt": f"attrs\nlib @ git+{url}@{commits[1]}\n"}, upstream="").settings
    assert (settings.upstream.repo, settings.upstream.branch, settings.upstream.packages) == (url, "main", ("lib",))
    assert settings.anchor.file == "requirements.txt"


def test_candidates_rank_what_is_tracked_then_what_is_imported(tmp_path):
    files = {
        "a.py": "import big, lib\nimport os\nfrom . import b\n",
        "b.py": "from big.x import y\nimport a\n",
        "lib.commit": "abcdef0",
        "Dockerfile": "git clone https://h.invalid/acme/lib.git\n",
        "ci.sh": "git clone https://h.invalid/acme/lib.git || git clone https://h.invalid/fork/lib.git\n",
    }
    metadata = tmp_path / ".venv/lib/python3.11/site-packages/big-1.dist-info/METADATA"
    metadata.parent.mkdir(parents=True)
    metadata.write_text("Name: big\nProject-URL: Source Code, https://h.invalid/big.git\n")
    found = [(one.name, one.url, one.tracked) for one in find_candidates(ProjectTexts(files), tmp_path)]
    assert found == [("lib", "https://h.invalid/acme/lib", True), ("big", "https://h.invalid/big.git", False)]


def test_without_a_terminal_a_doubtful_upstream_is_an_error(init):
    with pytest.raises(InputError, match=r"(?s)likeliest: lib \(imported by 2 files\) and other.*--upstream"):
        init({"plugin/a.py": "import lib, other"}, upstream="")


def test_at_a_terminal_it_asks(init, upstream):
    answers = iter([str(upstream.path), "https://h.invalid/m2m@v1"])
    settings = init(upstream="", ask=lambda question, default: next(answers)).settings
    assert (settings.upstream.packages, settings.workflow.install) == (("lib",), "https://h.invalid/m2m@v1")


def test_an_unreachable_upstream_is_set_up_by_name_and_says_so(init):
    setup = init({"requirements.txt": f"lib @ git+{UNREACHABLE}@{'ab' * 20}\n"}, upstream="")
    assert (setup.settings.upstream.packages, setup.settings.anchor.file) == (("lib",), "requirements.txt")
    assert "by name alone" in setup.notices[0]


def test_no_anchor_is_made_up_for_an_unreachable_upstream(init, downstream):
    with pytest.raises(RunError, match="Cannot clone"):
        init(upstream=UNREACHABLE)
    assert downstream.git("status", "--porcelain") == ""


def test_packages_are_those_that_the_downstream_imports():
    upstream = ["src/_core/a.py", "src/lib/__init__.py", "src/unused/__init__.py", "one.py", "tests/__init__.py"]
    assert find_packages(ProjectTexts({"p.py": "import _core.a, one\nfrom tests import x"}), upstream) == [
        "_core",
        "one",
    ]
    assert find_packages(ProjectTexts({}), upstream) == ["lib", "unused"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def lib_is(v):\n    return current() == v\nlib_is('1.0')", ["lib_is"]),
        ("import lib\ndef version_is(v):\n    return Version(lib.__version__) == Version(v)", ["version_is"]),
        ("from lib import __version__ as V\ndef on(v):\n    return V == v\non('v1.2.3')", ["on"]),
        ("import lib\ndef version_at_least(v):\n    return lib.__version__ >= v", []),
        ("import lib\ndef version_is_not(v):\n    return not lib.__version__ == v", []),
        ("import lib\ndef version_is(v):\n    if v: return True\n    return lib.__version__ == v", []),
        ("import lib, other\ndef other_version_is(v):\n    return other.__version__ == v", []),
        ("import lib\ndef version_is_one():\n    return lib.__version__ == '1'", []),
        ("def lib_version_is(v:\n", []),
    ],
)
def test_only_an_equality_with_the_upstreams_version_is_a_gate(source, expected):
    assert find_gates(ProjectTexts({"utils.py": textwrap.dedent(source)}), ["lib"]) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tests/unit/test_a.py": "", "vendor/tests/test_b.py": ""}, ["tests"]),
        ({"pkg/tests/test_a.py": "", "pkg/tests/tests/test_b.py": ""}, ["pkg/tests"]),
        ({"checks/a_test.py": "", "test_b.py": "", ".github/test_c.py": ""}, ["checks", "test_b.py"]),
        ({"pyproject.toml": "[tool.pytest.ini_options]\ntestpaths = ['qa/', 'gone']", "qa/a.py": ""}, ["qa"]),
        ({"setup.cfg": "[tool:pytest]\ntestpaths = qa it", "qa/a.py": "", "it/b.py": ""}, ["qa", "it"]),
        ({"tox.ini": "not ini", "pyproject.toml": "[", "test/test_a.py": ""}, ["test"]),
        ({"test.py": "import unittest\nclass A(unittest.TestCase): pass"}, ["test.py"]),
        ({"tests/tests.py": "def test_a(): pass", "tests/helpers.py": ""}, ["tests/tests.py"]),
        ({"tests/testA.py": "import unittest\nclass A(unittest.TestCase): pass"}, ["tests"]),
        ({"pytest.ini": "[pytest]\npython_files = check_*.py", "qa/check_a.py": ""}, ["qa"]),
        ({"a.py": "", "tests.py": "def is_even(): pass"}, []),
        (
            {"tests/test_a.py": "", "pkg/__init__.py": "", "pkg/a/tests.py": "def test_a(): pass"},
            ["pkg/a/tests.py", "tests"],
        ),
    ],
)
def test_test_folders(downstream, files, expected):
    downstream.write(files)
    assert list(find_tests(ProjectTexts(files), downstream.path).paths) == expected


def workflow(*steps):
    return {".github/workflows/ci.yml": "jobs:\n  test:\n    steps:\n" + "".join(f"      - {step}\n" for step in steps)}


@pytest.mark.parametrize(
    ("files", "paths", "args"),
    [
        ({}, ["tests"], []),
        (workflow("name: Run pytest", "run: pip install pytest", "run: pytest tests"), ["tests"], []),
        (workflow("run: uv run pytest -v --cov app"), ["."], []),
        (workflow("run: pytest --ignore e2e"), ["tests"], []),
        (workflow("run: pytest ${{ matrix.folder }}"), ["tests"], []),
        (workflow("run: pytest -m 'not slow' --ds=app.settings e2e/"), ["e2e", "tests"], ["--ds=app.settings"]),
        ({"tox.ini": "[testenv]\ncommands = python -W error -m pytest {posargs:tests}"}, ["tests"], ["-Werror"]),
        ({"tox.ini": "[testenv]\nchangedir = tests\ncommands = pytest"}, ["tests"], []),
        (
            {"tox.toml": "env_run_base.commands = [['pytest', '--doctest-modules', { default = ['app'] }]]"},
            ["app", "tests"],
            ["--doctest-modules"],
        ),
        ({"pytest.ini": "[pytest]\naddopts = --doctest-modules"}, ["."], []),
    ],
)
def test_the_tests_are_those_that_the_projects_ci_runs(downstream, files, paths, args):
    files = {"tests/test_a.py": "def test_a(): pass", "e2e/test_b.py": "", "app/code.py": "", **files}
    downstream.write(files)
    found = find_tests(ProjectTexts(files), downstream.path)
    assert (list(found.paths), list(found.args)) == (paths, args)
    notices = suite_notices(ProjectTexts(files), downstream.path, found)
    assert ("e2e/test_b.py are not run" in " ".join(notices)) == {".", "e2e"}.isdisjoint(paths)


DJANGO = "from django.core.management import execute_from_command_line"


@pytest.mark.parametrize(
    ("files", "framework", "script"),
    [
        ({}, "unittest", ()),
        ({"tox.ini": "commands = pytest"}, "pytest", ()),
        ({"tests/test_b.py": "def test_b(): pass"}, "pytest", ()),
        ({"manage.py": DJANGO, "runtests.py": DJANGO}, "django", ("runtests.py",)),
        ({"manage.py": DJANGO}, "django", ("manage.py", "test")),
        ({"tests/settings.py": "INSTALLED_APPS = []"}, "django", ("-m", "django", "test", "--settings=tests.settings")),
    ],
)
def test_the_runner_that_the_tests_are_written_for(downstream, files, framework, script):
    found = find_tests(ProjectTexts({"tests/test_a.py": "import unittest", **files}), downstream.path)
    assert (found.framework, found.script) == (framework, script)


WITH_VARIABLES = """
env: {MODE: plain, LEVEL: 1, UV_SYSTEM_PYTHON: 1, FORCE_COLOR: 1, LIB_VERSION: "1.0"}
jobs:
  lint:
    env: {LINT: 1}
    steps: [run: ruff check]
  test:
    env:
      MODE: strict # the job's value wins
      KEY: ${{ secrets.KEY }}
      DATABASE: postgres://db/app
    steps:
      - run: pip install pytest
        env: {BUILD: 1}
      - run: pytest
        env:
          PYTHONPATH: ${{ github.workspace }}/tools
          app.debug: no
"""


def test_the_variables_of_the_step_that_runs_the_tests_are_copied_or_named(init):
    files = {".github/workflows/ci.yml": WITH_VARIABLES, ".github/workflows/ci-damaged.yml": "jobs: [pytest"}
    setup = init({**files, "tests/test_a.py": "def test_a(): pass"})
    assert setup.settings.tests.env == {"MODE": "strict", "LEVEL": "1", "PYTHONPATH": "./tools", "app.debug": "no"}
    assert "also sets `LIB_VERSION`, `KEY` and `DATABASE` for the tests" in " ".join(setup.notices)
