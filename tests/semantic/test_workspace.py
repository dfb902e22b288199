import gc
from collections import Counter

import pytest

from m2m import api
from m2m.semantic import stored_summaries
from m2m.semantic import workspace as workspace_module
from m2m.semantic.modules import Module
from m2m.semantic.syntax.code import Function, Outline
from m2m.semantic.syntax.parse import UnreadableSource
from m2m.semantic.workspace import Workspace
from tests.support.gates import two_lanes

USER = "from lib.a import f, g\n\n\ndef run():\n    return f(size=1), g()\n"
F, G = "def f(size):\n    return size + 1\n", "def g():\n    return 2\n"


@pytest.fixture
def project(upstream, downstream):
    """Two lanes, and a range in which `f` moves to another module."""
    two_lanes(upstream, downstream, {"pkg/user.py": USER}, {"lib/a.py": F + G})
    upstream.commit("Add (#8)", {"lib/c.py": "x = 1\n"})
    upstream.commit("Move (#9)", {"lib/a.py": G, "lib/b.py": F})
    return downstream


@pytest.fixture
def summarized(monkeypatch):
    texts, real = Counter(), workspace_module.outline_of
    for module in (workspace_module, stored_summaries):
        monkeypatch.setattr(module, "outline_of", lambda text: texts.update([text]) or real(text))
    return texts


def fix(folder):
    from m2m.commands.fix import fix
    from m2m.project import Project

    assert fix(Project.open(folder)).fixed


def advance(folder):
    assert api.advance(folder, fix=True, tests=False).resolved


def advance_to_safe(folder):
    assert api.advance(folder, new="safe", tests=False, dry_run=True).blocker


def describe(folder):
    from m2m.commands.describe import describe
    from m2m.project import Project

    (folder / "pkg/user.py").write_text(
        USER.replace("from lib.a import f, g", "from lib.a import g\nfrom lib.b import f")
    )
    assert describe(Project.open(folder)).resolved


def check(folder):
    (folder / "pkg/user.py").write_text(USER + "from lib.a import h\n")
    assert api.check(folder, base="HEAD").findings


@pytest.mark.parametrize("command", [fix, advance, advance_to_safe, describe, check])
def test_a_command_summarizes_each_text_once(project, summarized, command):
    command(project.path)
    assert F + G in summarized
    assert set(summarized.values()) == {1}


def test_a_later_command_summarizes_only_new_texts(project, upstream, summarized):
    assert api.analyze(project.path).findings
    summarized.clear()
    upstream.commit("Edit (#10)", {"lib/a.py": G + "y = 2\n"})
    assert api.analyze(project.path).findings
    assert list(summarized) == [G + "y = 2\n"]


def test_a_finished_call_leaves_no_module_alive(project):
    def alive():
        gc.collect()
        return {id(each): each for each in gc.get_objects() if type(each) in (Module, Outline, Function)}

    before = alive()
    report = api.advance(project.path, fix=True, tests=False)
    assert report.resolved
    assert alive().keys() <= before.keys()


def test_contents_are_fetched_once_until_the_limit_drops_the_least_recently_used():
    workspace, asked = Workspace(max_content=8), []

    def read(*blobs):
        return workspace.read(blobs, lambda missing: asked.extend(missing) or {b: b.encode() * 4 for b in missing})

    for blobs in ("ab", "a", "c", "a", "b"):
        read(*blobs)
    assert asked == list("abcb")
    assert read(*"xyz") == {"x": b"xxxx", "y": b"yyyy", "z": b"zzzz"}


def test_summaries_are_limited_and_a_syntax_error_is_remembered(summarized):
    workspace = Workspace(max_summarized=12)
    for text in ("a = 1\n", "b = 1\n", "a = 1\n", "c = 1\n", "b = 1\n"):
        assert list(workspace.outline(text, text).names) == [text[0]]
    for _ in range(2):
        with pytest.raises(UnreadableSource, match="line 1"):
            workspace.outline("bad", "x = (")
    assert summarized == {"a = 1\n": 1, "b = 1\n": 2, "c = 1\n": 1, "x = (": 1}
