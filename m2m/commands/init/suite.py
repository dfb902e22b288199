"""Finding the downstream's test folders."""

import re
from pathlib import Path, PurePosixPath

from m2m.commands.init.checkout import Checkout
from m2m.config.tests import TestSettings
from m2m.testrun.selection.discovery import discover

_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_USUAL_NAMES = ("tests", "test", "testing")


def find_test_paths(checkout: Checkout, root: Path) -> list[str]:
    """pytest's own `testpaths`; else the usual folders; else wherever test files are."""
    if (configured := discover(root, (), TestSettings()).paths) != (".",):
        return list(configured)
    files = [PurePosixPath(name) for name in checkout.texts if _TEST_FILE.search(name) and not name.startswith(".")]
    usual = {folder for file in files for folder in file.parents if folder.name in _USUAL_NAMES}
    at_root = {folder for folder in usual if len(folder.parts) == 1}
    paths = at_root or usual or {file.parent if len(file.parts) > 1 else file for file in files}
    return sorted(str(path) for path in paths if paths.isdisjoint(path.parents))
