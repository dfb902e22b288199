"""Small projects with version gates."""

import textwrap
from pathlib import Path

from m2m.codemod.editing.edits import Edits
from m2m.codemod.gates.lane_values import LaneValues
from m2m.codemod.gates.retire import belongs, retire
from m2m.commands.inputs import analyzer_of
from m2m.config import Settings
from m2m.config.analysis import GateSettings
from m2m.git import Repo
from m2m.project import Project
from m2m.semantic.trees import Tree
from m2m.util.progress import Progress


def clean(text):
    return textwrap.dedent(text).lstrip("\n")


def retire_files(files, version="1.0"):
    """The result, and every file's bytes afterwards. The gate function is `on`."""
    project = Project(Repo(Path()), Settings(gates=GateSettings(equals=("on",))), Path(), Progress())
    data = {path: text if isinstance(text, bytes) else clean(text).encode() for path, text in files.items()}
    edits = Edits(Tree.of_files(data))
    values = LaneValues(analyzer_of(project), edits.tree, None)
    result = retire(analyzer_of(project), edits, version, values, lambda site: belongs(site, version, values))
    return result, {source.path: source.data for source in edits}


SETTINGS = """
    [upstream]
    repo = "../upstream"
    packages = ["lib"]
    [anchor]
    file = "anchor"
    [gates]
    equals = ["version_is"]
    [release]
    file = "release"
"""
GATE_FUNCTION = """
    import lib


    def version_is(version):
        return lib.__version__ == version
"""


def two_lanes(upstream, downstream, files, release=None, main=None):
    """An upstream with the tag v1.0 and one later commit, and a downstream that is pinned to both."""
    upstream.commit("Release 1.0", {"lib/__init__.py": '__version__ = "1.0"\n', **(release or {})})
    upstream.git("tag", "v1.0")
    anchor = upstream.commit("Change (#7)", {"lib/__init__.py": '__version__ = "1.1.dev0"\n', **(main or {})})
    pins = {"m2m.toml": SETTINGS, "anchor": f"{anchor}\n", "release": "v1.0\n"}
    downstream.commit("Start", {**pins, "pkg/__init__.py": "", "pkg/utils.py": GATE_FUNCTION, **files})
