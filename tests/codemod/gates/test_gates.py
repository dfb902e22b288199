import pytest

from m2m.codemod.gates.retire import retire_in_worktree
from m2m.codemod.gates.survey import survey
from m2m.commands.inputs import analyzer_of
from m2m.project import Project
from m2m.util.errors import InputError
from tests.support.gates import two_lanes

CALLS = """
    from pkg.utils import version_is

    a = "old" if version_is("1.0") else "new"
    b = "older" if version_is("0.9") else "newer"
"""
CHECKS = """
    import lib
    from packaging.version import Version

    a = "old" if lib.__version__ == "1.0" else "new"
    b = "old" if Version(lib.__version__) < Version("0.5") else "new"
    c = "next" if Version(lib.__version__) >= Version("2.0") else "now"
"""


def values(repo):
    return [
        (gate.line, gate.main, gate.release, gate.dead) for gate in survey(analyzer_of(Project.open(repo.path))).gates
    ]


def test_the_command_lists_gates_and_retires_them(upstream, downstream):
    two_lanes(upstream, downstream, {"pkg/a.py": CALLS})
    listed = downstream.m2m("gates")
    assert listed.code == 0
    assert "main: false, release v1.0: true\n    pkg/a.py:3\n" in listed.stdout
    assert "main: false, release v1.0: false\n    pkg/a.py:4 dead\n" in listed.stdout

    planned = downstream.m2m("gates", "--retire", "0.9", "--dry-run")
    assert '+b = "newer"\n' in planned.stdout
    assert downstream.git("status", "--porcelain") == ""

    done = downstream.m2m("gates", "--retire", "v1.0", "--format", "json")
    assert (done.code, done.json["schema"], done.json["files"]) == (0, 1, ["pkg/a.py"])
    assert "v1.0 is still the release lane" in done.json["notices"][0]
    assert 'a = "new"\nb = "older" if' in downstream.read("pkg/a.py")


def test_with_one_lane_every_call_is_dead_and_no_upstream_is_needed(downstream):
    downstream.write({"m2m.toml": '[gates]\nequals = ["version_is"]\n', "a.py": CALLS})
    assert values(downstream) == [(3, False, None, True), (4, False, None, True)]


def test_comparisons_use_the_version_that_main_declares(upstream, downstream):
    two_lanes(upstream, downstream, {"pkg/a.py": CHECKS}, main={"lib/__init__.py": '__version__ = "2.0"\n'})
    assert values(downstream) == [(4, False, True, False), (5, False, False, True), (6, True, False, False)]
    retire_in_worktree(analyzer_of(Project.open(downstream.path)), "0.4", dry_run=False)
    assert [line for line, *_ in values(downstream)] == [4, 6]
    retire_in_worktree(analyzer_of(Project.open(downstream.path)), "1.0", dry_run=False)
    assert downstream.read("pkg/a.py") == 'a = "new"\nb = "new"\nc = "next"\n'


def test_a_version_derived_from_tags_is_only_known_to_be_later(upstream, downstream):
    two_lanes(upstream, downstream, {"pkg/a.py": CHECKS}, main={"lib/__init__.py": "__version__ = derived()\n"})
    assert values(downstream) == [(4, False, True, False), (5, False, False, True), (6, None, False, False)]
    result = retire_in_worktree(analyzer_of(Project.open(downstream.path)), "1.0", dry_run=False)
    assert [(spot.line, "does not follow" in spot.reason) for spot in result.left] == [(6, True)]


@pytest.mark.parametrize("version", ["", "latest", "--all", "1.0 1.1"])
def test_what_is_no_version_is_refused(downstream, version):
    with pytest.raises(InputError, match="is not a version"):
        retire_in_worktree(analyzer_of(Project.open(downstream.path)), version, dry_run=False)


def test_probes_have_values_and_are_left_to_a_person(upstream, downstream):
    probes = """
        import lib.core

        try:
            from lib.fresh import helper
        except ImportError:
            helper = None
        a = 1 if hasattr(lib.core.Model, "old") else 2
        b = 1 if hasattr(lib.core, "Model") else 2
        c = 1 if hasattr(lib.core.Model, "_patched") else 2
    """
    release = {"lib/core.py": "class Model:\n    def old(self): ...\n"}
    main = {"lib/core.py": "class Model: ...\n", "lib/fresh.py": "def helper(): ...\n"}
    two_lanes(upstream, downstream, {"pkg/a.py": probes}, release, main)
    assert values(downstream) == [(3, True, False, False), (7, False, True, False), (8, True, True, False)]
    result = retire_in_worktree(analyzer_of(Project.open(downstream.path)), "1.0", dry_run=False)
    assert ([spot.line for spot in result.left], result.files) == ([3, 7], ())
