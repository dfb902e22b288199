"""Where a project's test dependencies are found, and which Python it gets."""

import sys
import textwrap

import pytest
from packaging.specifiers import SpecifierSet

from m2m.config import tests as config
from m2m.testrun.environments.errors import BuildError
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.find import find_needs
from m2m.testrun.environments.needs.poetry import poetry_specifier
from m2m.testrun.environments.pythons import allowed_by, choose_python, preferred_by

TOX = """
    [tox]
    envlist =
        py3{9-12}-web{1,2,main}, lint
        py312-oldest
    [base]
    deps = shared  # every job needs it
    [testenv]
    extras = cli, absent
    setenv =
        APP_SETTINGS = tests.settings
        PYTHONPATH = {toxinidir}/example
        PYTHONHOME = elsewhere
    deps =
        {[base]deps}
        poetry
        -r{toxinidir}/more.txt
        web1: web>=1,<2
        web2: web>=2,<3
        webmain: https://h.invalid/web.tar.gz
        py{39,310}: backport
        !oldest-py312: modern
    [testenv:lint]
    deps = linter
"""
WORKFLOW = """
    jobs:
      docs:
        steps:
          - run: pip install .[docs]
      test:
        steps:
          - run: |
              python -m pip install --upgrade pip  # pip install commented
              pip install -e ".[cli]" plugin \\
                -r absent.txt "web==${{ matrix.web }}"
          - run: pytest
"""


@pytest.fixture
def project(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        return ProjectFiles(tmp_path)

    return write


def found(files, extras=("cli", "docs"), python="3.12", **settings):
    return [list(each.lines) for each in find_needs(files, config.TestSettings(**settings), python, extras)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tox.ini": TOX}, ["-e .[cli]", "shared", "-r./more.txt", "web>=2,<3", "modern"]),
        ({"tox.toml": "env_run_base = { deps = ['a'], extras = ['cli'] }"}, ["-e .[cli]", "a"]),
        (
            {"pyproject.toml": "[dependency-groups]\nTests = ['a', {include-group='x_y'}]\nx-y = ['b']\ndev=['c']"},
            ["-e .", "a", "b"],
        ),
        ({"pyproject.toml": "[dependency-groups]\ntest = ['a']\ndev = ['c']", "uv.lock": ""}, ["-e .", "c", "a"]),
        (
            {"pyproject.toml": "[tool.poetry.group.test.dependencies]\na='^0.2'\nb={extras=['x'], python='<3.9'}"},
            ["-e .", "a<0.3,>=0.2", "b[x] ; python_version < '3.9'"],
        ),
        (
            {"pyproject.toml": "tool.pdm.dev-dependencies.test = ['a', '-e b @ file:///${PROJECT_ROOT}/b']"},
            ["-e .", "a", "-e ./b"],
        ),
        (
            {"hatch.toml": "[envs]\ndefault.features=['cli']\ntest.dependencies=['a']\nlint.dependencies=['b']"},
            ["-e .[cli]", "a"],
        ),
        ({"noxfile.py": "def tests(session):\n    session.install('-e', '.[cli]', 'a', name)"}, ["-e .[cli]", "a"]),
        ({"requirements/testing.in": "", "requirements/testing.txt": ""}, ["-e .", "-r requirements/testing.txt"]),
        ({"tests/requirements.txt": "", "requirements-dev.txt": ""}, ["-e .", "-r tests/requirements.txt"]),
        ({"dev_requirements.txt": "", "requirements-docs.txt": ""}, ["-e .", "-r dev_requirements.txt"]),
        (
            {"setup.py": "own = ['a>1']\nsetup(tests_require=own + ['b'] + read('list.txt'))"},
            ["-e .", "a>1", "b"],
        ),
        ({"setup.cfg": "[options]\ntests_require =\n  a\n  b"}, ["-e .", "a", "b"]),
        (
            {
                "pyproject.toml": "tool.uv.default-groups=['x']\n[dependency-groups]\nx=['a']\ny=['b']",
                "uv.lock": "",
            },
            ["-e .", "a"],
        ),
        (
            {"pytest.ini": "[pytest]\naddopts = --cov=app -nauto\nasyncio_mode = auto\nrequired_plugins = a>1"},
            ["-e .", "pytest-cov", "pytest-xdist", "pytest-asyncio", "a>1"],
        ),
    ],
)
def test_test_dependencies_are_found_where_projects_keep_them(project, files, expected):
    assert found(project(files)) == [expected]


def test_tox_gives_the_environment_for_the_python_and_its_variables(project):
    files = project({"tox.ini": TOX})
    assert "backport" in found(files, python="3.10")[0]
    assert found(files, python="3.14")[0][-1] == "web>=2,<3"
    [needs] = find_needs(files, config.TestSettings(), "3.12", ["cli"])
    assert needs.variables == {"APP_SETTINGS": "tests.settings", "PYTHONPATH": f"{files.folder}/example"}
    assert needs.notes == ("The project's test settings ask for the extra 'absent', which it does not have.",)


def test_what_a_workflow_installs_is_tried_first(project):
    files = project({".github/workflows/ci.yml": WORKFLOW})
    assert found(files, ("cli", "docs", "test")) == [["-e .[cli,test]", "plugin"], ["-e .[test]"]]


def test_an_application_gets_its_requirements_and_the_settings_replace_the_search(project):
    files = project({"Pipfile": "packages = { a = '*' }\ndev-packages = { b = { version = '==1' } }"})
    assert found(files, None) == [["a", "b==1"]]
    assert found(files, None, dependencies=("c",)) == [["a", "c"]]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pyproject.toml": "dependency-groups.test = [{ include-group = 'test' }]"}, "group `test`.*Cyclic"),
        ({"tox.ini": "deps = a\n[testenv]"}, "tox's settings cannot be read"),
    ],
)
def test_broken_settings_of_another_tool_are_named(project, files, expected):
    with pytest.raises(BuildError, match=expected):
        found(project(files))


@pytest.mark.parametrize(
    ("constraint", "standard"),
    [
        ("^1.2", ">=1.2,<2"),
        ("^0.0.3", ">=0.0.3,<0.0.4"),
        ("~1.2.3", ">=1.2.3,<1.3"),
        ("1.*", "==1.*"),
        (">=1 <2", ">=1,<2"),
    ],
)
def test_poetrys_constraints(constraint, standard):
    assert poetry_specifier(constraint) == SpecifierSet(standard)


def test_the_python_suits_the_project_and_both_ends(project):
    own = sys.version_info.minor
    installed = {"3.8.1": "old", f"3.{own + 1}.0": "next", f"3.{own + 2}.0": "last"}

    def chosen(*limits, preferred=()):
        return choose_python(
            {f"p{n}": SpecifierSet(each) for n, each in enumerate(limits)}, preferred, lambda: installed
        )

    assert chosen(">=3.8") == chosen(">=3.8", preferred=["3.9"]) == sys.executable
    assert chosen(">=3.8", f">=3.{own + 1}") == "next"
    assert chosen(">=3.8", preferred=["3.8"]) == "old"
    assert chosen(f">=3.{own + 3}") == f"3.{own + 3}"
    with pytest.raises(BuildError, match="p0 needs <3.9; p1 needs >=3.10"):  # noqa: RUF043
        chosen("<3.9", ">=3.10")

    poetry = "[tool.poetry]\nclassifiers = ['Python :: 3.8', 'Python :: 3.9']\ndependencies.python = '~3.8'"
    files = project({"pyproject.toml": poetry})
    assert [version in allowed_by(files) for version in ("3.8.5", "3.9")] == [True, False]
    assert (preferred_by(files, of_its_time=False), preferred_by(files, of_its_time=True)) == ([], ["3.9", "3.8"])
