"""Which files hold tests, read from pytest's settings without running it."""

import configparser
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from m2m.config.tests import TestSettings
from m2m.testrun.results import pattern
from m2m.util.files import MAX_SETTINGS_BYTES, decode_text, read_limited
from m2m.util.toml import lookup, read_toml

_TEST_FILES = ("test_*.py", "*_test.py")
_NOT_ENTERED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")


@dataclass(frozen=True)
class Suite:
    paths: tuple[str, ...]
    files: tuple[str, ...]
    """In the order in which pytest takes them."""
    plugins: tuple[str, ...]
    """The modules that may be loaded before any test, such as plugins."""


def discover(root: Path, files: Sequence[str], settings: TestSettings) -> Suite:
    options = pytest_options(root)
    paths = tuple(os.path.normpath(path) for path in settings.paths) or _testpaths(root, options) or (".",)
    names = words_of(options.get("python_files")) or [*_TEST_FILES]
    if settings.framework != "pytest" or settings.command:
        names.append("test*.py")  # unittest's pattern, which takes in `tests.py`
    not_entered = words_of(options.get("norecursedirs")) or _NOT_ENTERED

    def is_test(file: str, path: str) -> bool:
        *folders, name = (file if path == "." else file.removeprefix(f"{path}/")).split("/")
        hidden = any(fnmatchcase(folder, glob) for folder in folders for glob in not_entered)
        return file == path or (not hidden and any(fnmatchcase(name, glob) for glob in names))

    sources = sorted((file for file in files if file.endswith(".py")), key=lambda file: file.split("/"))
    found = (file for path in paths for file in filter(pattern([path]).match, sources) if is_test(file, path))
    arguments = [*words_of(options.get("addopts")), *settings.args]
    return Suite(paths, tuple(dict.fromkeys(found)), (*_plugins(root, arguments), *_started(settings, options)))


def _started(settings: TestSettings, options: dict[str, Any]) -> list[str]:
    """Any word of the settings may name a module that is loaded before the tests, such as a framework's settings."""
    words = (*settings.script, *settings.args, *settings.env.values(), *map(str, options.values()))
    return [name.removesuffix(".py").replace("/", ".") for word in words for name in re.findall(r"[\w./]+", word)]


def _testpaths(root: Path, options: dict[str, Any]) -> tuple[str, ...]:
    globs = [os.path.normpath(glob) for glob in words_of(options.get("testpaths"))]
    inside = [glob for glob in globs if not glob.startswith(("/", ".."))]
    matches = (match for glob in inside for match in ([root] if glob == "." else sorted(root.glob(glob))))
    return tuple(match.relative_to(root).as_posix() for match in matches)


def _plugins(root: Path, arguments: list[str]) -> tuple[str, ...]:
    points = lookup(read_toml(root / "pyproject.toml"), "project", "entry-points", "pytest11")
    declared = [str(target).partition(":")[0] for target in points.values()] if isinstance(points, dict) else []
    return (*declared, *re.findall(r"(?:^| )-p ?([\w.]+)(?= |$)", " ".join(arguments)))


def pytest_options(root: Path) -> dict[str, Any]:
    """pytest's settings, from the first file that has any, in pytest's order."""
    project = lookup(read_toml(root / "pyproject.toml"), "tool", "pytest")
    tables = (
        lookup(read_toml(root / "pytest.toml"), "pytest"),
        _ini(root / "pytest.ini", "pytest"),
        _ini(root / ".pytest.ini", "pytest"),
        lookup(project, "ini_options") or project,
        _ini(root / "tox.ini", "pytest"),
        _ini(root / "setup.cfg", "tool:pytest"),
    )
    return next((table for table in tables if isinstance(table, dict)), {})


def _ini(path: Path, section: str) -> dict[str, str] | None:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(decode_text(read_limited(path, MAX_SETTINGS_BYTES)))
        return dict(parser[section])
    except (OSError, KeyError, configparser.Error):
        return None


def words_of(value: object) -> list[str]:
    """The words of one of pytest's settings, which is a list in TOML and may be a text anywhere."""
    return [str(item) for item in value] if isinstance(value, list) else str(value or "").split()
