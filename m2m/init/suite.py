"""Finding the downstream's test folders."""

import configparser
import re
from pathlib import PurePosixPath

from m2m.init.checkout import Checkout

_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_USUAL_NAMES = ("tests", "test", "testing")


def find_test_paths(checkout: Checkout) -> list[str]:
    """pytest's own `testpaths`; else the usual folders; else wherever test files are."""
    configured = [path.rstrip("/") for path in _testpaths(checkout)]
    if present := [path for path in configured if any(f"{name}/".startswith(f"{path}/") for name in checkout.texts)]:
        return present
    files = [PurePosixPath(name) for name in checkout.texts if _TEST_FILE.search(name) and not name.startswith(".")]
    usual = {folder for file in files for folder in file.parents if folder.name in _USUAL_NAMES}
    at_root = {folder for folder in usual if len(folder.parts) == 1}
    paths = at_root or usual or {file.parent if len(file.parts) > 1 else file for file in files}
    return sorted(str(path) for path in paths if paths.isdisjoint(path.parents))


def _testpaths(checkout: Checkout) -> list[str]:
    tables = (
        checkout.table("pytest.toml", "pytest"),
        _ini_section(checkout, "pytest.ini", "pytest"),
        checkout.table("pyproject.toml", "tool", "pytest"),
        checkout.table("pyproject.toml", "tool", "pytest", "ini_options"),
        _ini_section(checkout, "tox.ini", "pytest"),
        _ini_section(checkout, "setup.cfg", "tool:pytest"),
    )
    paths = next(filter(None, (table.get("testpaths") for table in tables)), "")
    return [str(path) for path in paths] if isinstance(paths, list) else str(paths).split()


def _ini_section(checkout: Checkout, file: str, section: str) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(checkout.texts.get(file, ""))
    except configparser.Error:
        return {}
    return dict(parser[section]) if section in parser else {}
