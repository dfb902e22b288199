"""`advance --fix` takes back an edit that makes a test worse, and keeps the others."""

import json
import sys

from m2m.commands.advance import AdvanceRequest, advance
from m2m.project import Project
from tests.support.gates import GATE_FUNCTION, SETTINGS

LOAD, SAVE = "def load():\n    return 1\n", "def save():\n    return 2\n"
# The edit to `lazy.py` is right, but on the release a test reads that file, which no analysis can know.
TESTS = """
import pathlib
import lib

def test_source():
    assert lib.__version__ != "1.0" or "lib.new" not in pathlib.Path("lazy.py").read_text()

def test_eager():
    import eager
    assert eager.load() == 1
"""


def test_only_the_harmful_edit_is_undone(upstream, downstream):
    anchor = upstream.commit("Start", {"lib/__init__.py": '__version__ = "1.0"\n', "lib/old.py": LOAD + SAVE})
    upstream.git("tag", "v1.0")
    upstream.commit(
        "Move (#3)", {"lib/__init__.py": '__version__ = "2"\n', "lib/old.py": "", "lib/new.py": LOAD + SAVE}
    )
    settings = SETTINGS + f"    [tests]\n    python = {json.dumps(sys.executable)}\n"
    files = {"eager.py": "from lib.old import load\n", "lazy.py": "from lib.old import save\n", "conftest.py": ""}
    files |= {"gates.py": GATE_FUNCTION, "tests/test_app.py": TESTS}
    downstream.commit("Start", {"m2m.toml": settings, "anchor": anchor, "release": "v1.0", **files})

    report, _ = advance(Project.open(downstream.path), AdvanceRequest(fix=True))

    assert "from lib.new import load" in downstream.read("eager.py")
    assert downstream.read("lazy.py") == files["lazy.py"]
    assert [finding.file for finding in report.breaks] == ["lazy.py"]
    assert [test.outcome for test in report.tests] == ["passed"] * 4
    (notice,) = (each for each in report.notices if "undone" in each)
    assert "`lazy.py:1`" in notice and "`tests/test_app.py::test_source` on the release lane" in notice
