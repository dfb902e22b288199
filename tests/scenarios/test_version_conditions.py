"""`analyze`, `check`, `gates` and `describe` take the branch of a version condition that the interpreter takes."""

import json
import subprocess
import sys

import pytest

from m2m.analysis.analyze import analyze_range
from m2m.analysis.check import check
from m2m.codemod.gates.survey import survey
from m2m.commands.describe import describe
from m2m.commands.inputs import analyzer_of
from m2m.model.findings import Severity
from m2m.project import Project
from tests.support.gates import SETTINGS

HEAD = """\
import importlib.metadata as metadata
import lib
from lib import __version__ as lib_version
from packaging import version
from packaging.version import Version
PARSED = Version(lib.__version__)
"""
CONDITIONS = [
    'Version(lib.__version__) < Version("2.0")',
    'Version(lib.__version__) >= Version("2.0.dev0")',
    'version.parse(lib_version) > version.parse("1.9")',
    'PARSED == Version("1.10")',
    'Version("1.9") < PARSED <= Version("2.0rc1")',
    'Version(PARSED.base_version) >= Version("2.0")',
    "PARSED.minor > 2",
    "PARSED.release[:2] == (1, 10)",
    'lib.__version__ < "1.9"',
    'lib.__version__ >= "2.0"',
    'lib.__version__ == "1.10"',
    'lib.__version__ == "1.10.0"',
    'lib_version in ("1.9.0", "1.10.0")',
    'lib_version not in ["2.0.dev1"]',
    'lib.__version__.startswith("1.1")',
    'lib.__version__.startswith(("2.", "3."))',
    'lib.__version__.split(".")[:2] < ["1", "9"]',
    'int(lib.__version__.split(".")[0]) < 2',
    'tuple(map(int, lib_version.split(".")[:2])) > (1, 9)',
    'tuple(int(n) for n in lib_version.split(".") if n.isdigit()) == (2, 0)',
    "lib.version_info > (1, 10)",
    "lib.version_info == (1, 10)",
    "lib.version_info[:2] != (1, 10)",
    "lib.version_info[1:2] >= (10,)",
    'Version(metadata.version("the-lib")) < Version("2.0.dev2")',
    'metadata.distribution("The_Lib").version == "1.10.0"',
]
RELEASE, MAIN = "1.10.0", "2.0.dev1"
AS_TUPLE = {RELEASE: (1, 10, 0), MAIN: (2, 0, "dev1")}
BUILT = "from lib._built import __version__, version_info\n"


def names(version):
    return f"__version__ = {version!r}\nversion_info = {AS_TUPLE[version]!r}\n"


def stated(place, version):
    """An upstream's files, which state the version in one place."""
    project = '[project]\nname = "the-lib"\n'
    return {
        "__init__": {"lib/__init__.py": names(version), "pyproject.toml": project},
        "module": {"lib/__init__.py": BUILT, "lib/_built.py": names(version), "pyproject.toml": project},
        "pyproject": {"lib/__init__.py": BUILT, "pyproject.toml": f'{project}version = "{version}"\n'},
    }.get(place, {"lib/__init__.py": BUILT, "pyproject.toml": project})


def really(folder, version):
    """The value of each condition, from an interpreter that has this version installed."""
    (folder / "the_lib-0.dist-info").mkdir(parents=True)
    (folder / "the_lib-0.dist-info/METADATA").write_text(f"Name: the-lib\nVersion: {version}\n")
    (folder / "lib.py").write_text(names(version))
    program = f"{HEAD}import json\nprint(json.dumps([{', '.join(CONDITIONS)}]))"
    return json.loads(subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True).stdout)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    return {version: really(tmp_path_factory.mktemp("site"), version) for version in (RELEASE, MAIN)}


def open_project(upstream, downstream, place):
    """`f0` and so on call `gone` if their condition holds, and `came` if not. Each is on one lane only."""
    old = upstream.commit(
        "Release", {**stated(place, RELEASE), "lib/api.py": "def gone(a): ...\ndef came(a, b): ...\n"}
    )
    new = upstream.commit(
        "Change (#7)", {**stated(place, MAIN), "lib/api.py": "def gone(a, b): ...\ndef came(a): ...\n"}
    )
    if place != "nowhere":
        upstream.git("tag", f"v{RELEASE}", old)
    if place == "tag":
        upstream.git("tag", f"v{MAIN}", new)
    head, numbers = f"{HEAD}from lib import api\n", range(len(CONDITIONS))
    pins = {"m2m.toml": SETTINGS, "anchor": f"{old}\n", "release": f"v{RELEASE}\n"}
    downstream.commit("Start", {**pins, "a.py": head + "".join(f"def f{n}():\n    pass\n" for n in numbers)})
    gated = (
        f"def f{n}():\n    if {CONDITIONS[n]}:\n        api.gone(1)\n    else:\n        api.came(1)\n" for n in numbers
    )
    downstream.write({"anchor": f"{new}\n", "a.py": head + "".join(gated)})
    return Project.open(downstream.path)


def breaks(findings, lane="main"):
    scopes = {finding.scope for finding in findings if finding.severity is Severity.BREAK and finding.lane == lane}
    return [f"f{n}" in scopes for n in range(len(CONDITIONS))]


@pytest.mark.parametrize("place", ["__init__", "module", "pyproject", "tag"])
def test_every_command_agrees_with_the_interpreter(upstream, downstream, real, place):
    project = open_project(upstream, downstream, place)
    assert breaks(analyze_range(analyzer_of(project), project.range(None, "main")).findings) == real[MAIN]
    assert [not broken for broken in breaks(check(analyzer_of(project)).findings, "release")] == real[RELEASE]

    lanes = list(zip(real[MAIN], real[RELEASE], strict=True))
    assert [(gate.main, gate.release) for gate in survey(analyzer_of(project)).gates] == lanes

    (rows,) = (file.rows for file in describe(project).files if file.path == "a.py")
    told = {edit.scope: edit.adaptation for row in rows for edit in row.edits}
    for number, (main, release) in enumerate(lanes):
        text = told.pop(f"f{number}")
        on_main, on_release = ("`api.gone`" if value else "`api.came`" for value in (main, release))
        assert (f"{on_release} on v{RELEASE} and {on_main} on main" if main != release else f"alls {on_main}.") in text
    assert told == {}


@pytest.mark.parametrize("place", ["earlier tag", "nowhere"])
def test_a_version_that_is_not_stated_is_never_guessed(upstream, downstream, real, place):
    project = open_project(upstream, downstream, place)
    values = [gate.main for gate in survey(analyzer_of(project)).gates]
    assert all(value in (None, truth) for value, truth in zip(values, real[MAIN], strict=True))
    assert (values[0], values[2]) == (None, None if place == "nowhere" else True)

    found = {
        finding.scope: finding.severity
        for finding in analyze_range(analyzer_of(project), project.range(None, "main")).findings
    }
    severities = {True: Severity.BREAK, None: Severity.REVIEW, False: None}
    assert [found.get(f"f{n}") for n in range(len(values))] == [severities[value] for value in values]
