"""The release moves from v1.0 to v1.1, which has renamed `first` but not yet `second`."""

import os
import subprocess
import sys

import pytest

from m2m.commands.advance import AdvanceRequest, advance
from m2m.project import Project
from m2m.util.errors import InputError
from tests.support.gates import GATE_FUNCTION, SETTINGS, clean

COPIES = """copies = [{ file = "Dockerfile*", pattern = 'LIB=(\\S+)' }]\n"""


def library(version, first, second, extra=""):
    core = f"def {first}(): return 1\ndef {second}(): return 2\ndef load(path{extra}): return 3\n"
    return {"lib/__init__.py": f'__version__ = "{version}"\n', "lib/core.py": core}


@pytest.fixture
def repo(upstream, downstream):
    upstream.commit("1.0", library("1.0", "first", "second"))
    upstream.git("tag", "v1.0")
    upstream.commit("1.1", library("1.1", "first_new", "second", ", lazy=False"))
    upstream.git("tag", "v1.1")
    anchor = upstream.commit("Main", library("1.2.dev0", "first_new", "second_new", ", lazy=False"))
    pins = {"anchor": anchor, "release": "v1.0\n", "Dockerfile": "ARG LIB=v1.0\n", "Dockerfile.arm": "ARG LIB=1.0\n"}
    downstream.commit("Start", {"m2m.toml": clean(SETTINGS) + COPIES, "pkg/utils.py": GATE_FUNCTION, **pins})
    return downstream


def move(repo, files, tag="v1.1", **options):
    header = "import lib.core\nfrom pkg.utils import version_is\n"
    repo.commit("Gates", {path: header + clean(text) for path, text in files.items()})
    report, _ = advance(Project.open(repo.path), AdvanceRequest(tests=False, release=tag, **options))
    return report, {path: repo.read(path).replace("import lib.core\n", "").replace(header[16:], "") for path in files}


def test_each_gate_is_retagged_or_retired_and_both_lanes_run(repo, upstream):
    gated = """
        def a():
            return lib.core.first() if version_is("1.0") else lib.core.first_new()

        def b():
            if not version_is('1.0'):
                return lib.core.second_new()
            return lib.core.second()

        def c():
            return lib.core.load("x") if version_is("1.0") else lib.core.load("x", lazy=True)

        def d():
            return lib.core.second() if lib.__version__ == "1.0" else lib.core.second_new()
    """
    report, files = move(repo, {"pkg/a.py": gated})
    assert files["pkg/a.py"] == clean("""
        def a():
            return lib.core.first_new()

        def b():
            if not version_is('1.1'):
                return lib.core.second_new()
            return lib.core.second()

        def c():
            return lib.core.load("x", lazy=True)

        def d():
            return lib.core.second() if lib.__version__ == "1.1" else lib.core.second_new()
    """)
    assert [repo.read(name) for name in ("release", "Dockerfile", "Dockerfile.arm")] == [
        "v1.1\n",
        "ARG LIB=v1.1\n",
        "ARG LIB=1.1\n",
    ]
    assert (report.release, report.findings) == ("v1.1", ())
    assert "2 gates retagged, 2 retired" in " ".join(report.notices)
    for ref in ("v1.1", "main"):
        upstream.git("checkout", "-q", ref)
        program = "from pkg.a import *; assert (a(), b(), c(), d()) == (1, 2, 3, 2)"
        env = {**os.environ, "PYTHONPATH": str(upstream.path)}
        subprocess.run([sys.executable, "-B", "-c", program], cwd=repo.path, env=env, check=True)


def test_evidence_reaches_a_gate_through_an_alias_an_import_or_a_shared_name(repo):
    _, files = move(
        repo,
        {
            "pkg/compat.py": 'OLD = version_is("1.0")\n',
            "pkg/user.py": "from pkg.compat import OLD\nx = lib.core.second() if OLD else lib.core.second_new()\n",
            "pkg/patches.py": 'if version_is("1.0"):\n    import pkg.old_patch\n',
            "pkg/old_patch.py": "lib.core.first()\n",
            "pkg/far.py": 'if version_is("1.0"):\n    from pkg.pair import OFFSET\n',
            "pkg/pair.py": """
                if version_is("1.0"):
                    OFFSET = lib.core.first()

                def shift(x):
                    return x + OFFSET if version_is("1.0") else x
            """,
        },
    )
    assert files["pkg/compat.py"] == 'OLD = version_is("1.1")\n'
    assert files["pkg/patches.py"].strip() == files["pkg/far.py"].strip() == ""
    assert files["pkg/pair.py"].strip() == "def shift(x):\n    return x"


def test_a_gate_without_evidence_stays_and_is_named(repo):
    report, files = move(repo, {"pkg/a.py": 'scale = 2 if version_is("1.0") else 1\n'})
    assert files["pkg/a.py"] == 'scale = 2 if version_is("1.1") else 1\n'
    assert any("check by hand: `pkg/a.py`" in notice for notice in report.notices)


def test_a_release_that_contains_main_needs_no_gate(repo, upstream):
    upstream.git("tag", "v1.2")
    _, files = move(repo, {"pkg/a.py": 'scale = 2 if version_is("1.0") else 1\n'}, tag="v1.2")
    assert files["pkg/a.py"] == "scale = 1\n"


def test_a_dry_run_and_an_unknown_tag_change_nothing(repo, upstream):
    upstream.commit("Later")
    report, _ = move(repo, {"pkg/a.py": 'scale = 2 if version_is("1.0") else 1\n'}, dry_run=True)
    assert report.release == "v1.1"
    with pytest.raises(InputError, match=r"v9\.9"):
        move(repo, {}, tag="v9.9")
    assert repo.git("status", "--porcelain") == ""
