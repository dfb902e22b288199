"""Finding the downstream's tests, and the runner that they are written for."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from m2m.commands.init.checkout import ProjectTexts
from m2m.commands.init.django import django_script
from m2m.commands.init.pytest_command import PytestCommand, find_pytest_command
from m2m.config.tests import TestSettings
from m2m.report.words import series
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.results import pattern
from m2m.testrun.selection.discovery import discover, pytest_options, words_of

_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_MAYBE_TEST_FILE = re.compile(r"(^|/)(tests?|tests?/(.*/)?test[^/]*)\.py$")
_HAS_TEST = re.compile(r"\bdef test|\bTestCase\b|\bload_tests\b")
_NEEDS_PYTEST = re.compile(r"^(?:import pytest|from pytest|(?:async )?def test|class Test\w*(?:\(\))?:)", re.MULTILINE)
_RUNS_TESTS = re.compile(r"^(tox\.ini|noxfile\.py|Makefile|pyproject\.toml|setup\.\w+|\.github/.*|.*requirements.*)$")
_USUAL_NAMES = ("tests", "test", "testing")


def find_tests(checkout: ProjectTexts, root: Path, given: Sequence[str] = ()) -> TestSettings:
    """The test settings for a project. `given` has the paths that the user chose, if any."""
    collected = discover(root, list(checkout.texts), TestSettings()).files
    files = list(dict.fromkeys([*collected, *_test_files(checkout)]))
    paths = tuple(given or _paths(checkout, root, files))
    if not files or _uses_pytest(checkout, root, files):
        command = find_pytest_command(ProjectFiles(root))
        if not given:
            paths = _by_name(root, _as_in_ci(root, paths, collected, command), files)
        return TestSettings(paths=paths, args=command.options)
    if script := django_script(checkout):
        return TestSettings(paths=paths, framework="django", script=script)
    if any("unittest" in checkout.texts[name] for name in files):
        return TestSettings(paths=paths, framework="unittest")
    return TestSettings(paths=paths)


def suite_notices(checkout: ProjectTexts, root: Path, settings: TestSettings) -> tuple[str, ...]:
    """What the user should know if the settings leave out tests that plain pytest would run."""
    if not settings.paths:
        return ("No tests were found. Set `tests.paths`, or no pull request will be verified.",)
    names, inside = list(checkout.texts), pattern(settings.paths)
    found = {*discover(root, names, TestSettings()).files, *filter(inside.match, _test_files(checkout))}
    left = sorted(found.difference(discover(root, names, settings).files))
    notice = f"The tests in {series(left, 3)} are not run. If your CI runs them, add them to `tests.paths`."
    return (notice,) if left else ()


def _as_in_ci(root: Path, paths: tuple[str, ...], collected: Sequence[str], command: PytestCommand) -> tuple[str, ...]:
    """`paths`, and whatever else the project's own call of pytest takes in. `collected` is what pytest would find."""
    options, covered = pytest_options(root), pattern(paths)
    if command.paths:
        every = {*paths, *command.paths}
        return tuple(sorted(path for path in every if not pattern(every - {path}).match(path)))
    # Any file may hold a doctest.
    has_doctests = any(word.startswith("--doctest-") for word in (*words_of(options.get("addopts")), *command.options))
    has_more = has_doctests or (command.takes_all and not all(map(covered.match, collected)))
    return (".",) if has_more and not options.get("testpaths") else paths


def _by_name(root: Path, paths: tuple[str, ...], files: list[str]) -> tuple[str, ...]:
    """`paths`, with a folder in which pytest would find nothing replaced by its test files, such as a `tests.py`."""

    def spelled(path: str) -> list[str]:
        inside = list(filter(pattern([path]).match, files))
        is_missed = inside and path != "." and not discover(root, inside, TestSettings(paths=(path,))).files
        return inside if is_missed else [path]

    return tuple(each for path in paths for each in spelled(path))


def _test_files(checkout: ProjectTexts) -> list[str]:
    """A module with a name such as `tests.py` may be ordinary code."""
    return [
        name
        for name, text in checkout.texts.items()
        if not name.startswith(".")
        if _TEST_FILE.search(name) or (_MAYBE_TEST_FILE.search(name) and _HAS_TEST.search(text))
    ]


def _paths(checkout: ProjectTexts, root: Path, names: list[str]) -> list[str]:
    """pytest's own `testpaths`; else the usual folders and the tests inside packages; else wherever test files are."""
    if (configured := discover(root, (), TestSettings()).paths) != (".",):
        return list(configured)
    files = [PurePosixPath(name) for name in names]
    usual = {folder for file in files for folder in file.parents if folder.name in _USUAL_NAMES}
    chosen = {folder for folder in usual if len(folder.parts) == 1} or set(usual)
    for file in files:
        top = "/".join(file.parts[: 2 if file.parts[0] == "src" else 1])
        if not usual or f"{top}/__init__.py" in checkout.texts:
            # pytest collects a `tests.py` only if it is given by name, and the root would take in too much.
            own = file if file.stem in ("test", "tests") or len(file.parts) == 1 else file.parent
            chosen.add(next((folder for folder in file.parents if folder in usual), own))
    return sorted(str(path) for path in chosen if chosen.isdisjoint(path.parents))


def _uses_pytest(checkout: ProjectTexts, root: Path, files: list[str]) -> bool:
    texts = checkout.texts
    return (
        bool(pytest_options(root))
        or any(PurePosixPath(name).name == "conftest.py" for name in texts)
        or any(_NEEDS_PYTEST.search(texts[name]) for name in files)
        or any("pytest" in text for name, text in texts.items() if _RUNS_TESTS.match(name))
    )
