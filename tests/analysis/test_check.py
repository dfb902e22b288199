import pytest
import yaml

from m2m.analysis.check import check
from m2m.commands.advance import AdvanceRequest, advance
from m2m.commands.inputs import analyzer_of
from m2m.project import Project
from m2m.util.errors import InputError
from tests.support.gates import two_lanes
from tests.support.index import serve_index, wheel

RELEASE = {"lib/core.py": "def load(path, strict): ...\n"}
MAIN = {"lib/core.py": "def load(path): ...\n\n\ndef fresh(): ...\n"}
GATED = """
    from lib.core import load

    from pkg.utils import version_is


    def run():
        if version_is("1.0"):
            return load("a", strict=True)
        return load("a")
"""
UNGATED = "from lib.core import fresh\n"


@pytest.fixture
def repo(upstream, downstream):
    two_lanes(upstream, downstream, {"pkg/a.py": GATED}, RELEASE, MAIN)
    return downstream


def places(report):
    return sorted((finding.lane, finding.file, finding.line) for finding in report.breaks)


def checked(repo, base=None):
    return places(check(analyzer_of(Project.open(repo.path)), base))


def test_the_hook_passes_a_right_gate_and_fails_an_inverted_one(repo, request):
    (hook,) = yaml.safe_load((request.config.rootpath / ".pre-commit-hooks.yaml").read_text())
    arguments = hook["entry"].split()[1:]
    assert repo.m2m(*arguments).code == 0
    repo.write({"pkg/a.py": GATED.replace("if version_is", "if not version_is")})
    ran = repo.m2m(*arguments, "--format", "json")
    assert ran.code == 1
    assert [(finding["lane"], finding["line"]) for finding in ran.json["findings"]] == [("main", 8), ("release", 9)]
    assert "`pkg/a.py:7` may be inverted" in ran.json["notices"][-1]


def test_an_inverted_gate_is_named_though_the_base_has_one_of_its_breaks(repo):
    inverted = GATED.replace("if version_is", "if not version_is")
    repo.commit("Break main", {"pkg/a.py": inverted.replace('"a")', '"a", strict=True)')})
    repo.write({"pkg/a.py": inverted})
    report = repo.m2m("check", "--base", "HEAD", "--format", "json").json
    assert [finding["lane"] for finding in report["findings"]] == ["release"]
    assert "may be inverted" in report["notices"][-1]


def test_an_adaptation_for_main_breaks_the_release_unless_its_folder_is_excluded(repo):
    repo.write({"pkg/next/b.py": UNGATED})
    assert checked(repo) == [("release", "pkg/next/b.py", 1)]
    repo.write({"m2m.toml": repo.read("m2m.toml") + 'exclude = ["pkg/next"]\n'})
    assert checked(repo) == []


def test_the_release_may_come_from_the_index(repo, upstream, monkeypatch):
    upstream.git("tag", "-d", "v1.0")
    repo.write({"pkg/b.py": UNGATED, "m2m.toml": repo.read("m2m.toml") + 'package = "lib"\n'})
    with serve_index(monkeypatch) as index:
        index.add("lib-1.0-py3-none-any.whl", wheel({"lib/__init__.py": "__version__ = '1.0'", **RELEASE}))
        assert checked(repo) == [("release", "pkg/b.py", 1)]


def test_base_hides_old_findings_wherever_they_moved(repo):
    broken = "import lib.core\n\n\ndef run():\n    lib.core.fresh()\n"
    repo.commit("Break the release", {"pkg/b.py": broken, "pkg/c.py": UNGATED})
    repo.git("switch", "-qc", "work")
    moved = "# A new line.\n" + broken.replace("    lib", "    x = lib.core.fresh()\n    lib")
    repo.commit("Work", {"pkg/b.py": moved, "pkg/c.py": None, "pkg/renamed.py": UNGATED})
    assert len(checked(repo)) == 3
    assert checked(repo, "main") == [("release", "pkg/b.py", 6)]


def test_base_is_where_the_branch_left_it(repo):
    repo.commit("Break the release", {"pkg/b.py": UNGATED})
    repo.git("branch", "work")
    repo.commit("Mend it", {"pkg/b.py": None})
    repo.git("switch", "-q", "work")
    assert checked(repo, "main") == []


def test_a_branch_answers_for_the_anchor_that_it_moves(repo, upstream):
    repo.write({"anchor": upstream.commit("Drop load", {"lib/core.py": "def fresh(): ...\n"})})
    assert ("main", "pkg/a.py", 1) in checked(repo, "HEAD")


@pytest.mark.parametrize("ref", ["nowhere", "--all", ""])
def test_an_unknown_base_is_bad_input(repo, ref):
    with pytest.raises(InputError, match="--base"):
        checked(repo, ref)


def test_advance_reports_the_release_lane_or_says_that_it_could_not(repo, upstream):
    upstream.commit("Later")
    repo.write({"pkg/b.py": UNGATED, "pkg/c.py": "from lib.core import never_there\n"})
    report, _ = advance(Project.open(repo.path), AdvanceRequest(tests=False))
    assert places(report) == [("release", "pkg/b.py", 1)]
    upstream.git("tag", "-d", "v1.0")
    report, _ = advance(Project.open(repo.path), AdvanceRequest(tests=False))
    assert any("release lane (v1.0) was not analyzed" in notice for notice in report.notices)


def test_a_call_that_another_class_may_take_is_no_break(upstream, downstream):
    core = """
        from abc import abstractmethod

        class Plain:
            def __init__(self): ...

        class Pluggable:
            def __new__(cls, **options): ...
            def __init__(self): ...

        class Backend:
            @abstractmethod
            def __init__(self): ...

        def build(kind: type[Backend], **options):
            return kind(**options)
    """
    calls = "from lib import core\ncore.Plain(a=1)\ncore.Pluggable(a=1)\ncore.build(object, a=1)\n"
    two_lanes(upstream, downstream, {"pkg/a.py": calls}, {"lib/core.py": core}, {"lib/core.py": core, "lib/b.py": ""})
    assert checked(downstream) == [("main", "pkg/a.py", 2), ("release", "pkg/a.py", 2)]
