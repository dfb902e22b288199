"""`m2m fix --port` on real repositories. The result is run on both lanes."""

import subprocess
import sys

import pytest

from m2m.codemod.gates.retire import retire_in_worktree
from m2m.commands.fix import fix
from m2m.commands.inputs import analyzer_of
from m2m.project import Project
from tests.support.gates import GATE_FUNCTION, SETTINGS

OLD = """\
def floor():
    return 1

def lowest():
    return floor() - 1

class Base:
    def __init__(self, size):
        self.size = size
        self.items = []

    def report(self):
        return self.size

    def plan(self, items):
        chosen = []
        for item in items:
            if item > self.size:
                break
            chosen.append(item)
        return chosen

    def clash(self, text):
        words = text.split()
        words = words[:2]
        return words

    def shadow(self, text):
        words = text.split()
        words.sort()
        return words

    def absent(self, text):
        n = len(text)
        words = text.split()
        words.reverse()
        return words
"""
NEW = (
    OLD.replace("def lowest():\n    return floor() - 1", "def cost(item):\n    return item * 2")
    .replace("        self.items = []", "        self.spare = size + 1\n        self.items = []")
    .replace("return self.size\n", "return self.spare\n")
    .replace("break", "continue")
    .replace("item > self.size", "item > self.size + 1")
    .replace("chosen.append(item)", "# Twice as dear.\n            chosen.append(cost(item))")
    .replace("words[:2]", "words[:3]")
    .replace("words.sort()", "key = len\n        words.sort(key=key)")
    .replace("words.reverse()", "del words[n:]")
)
APP = """\
from lib.core import Base, lowest


class Mine(Base):
    def __init__(self, size):
        self.size = size
        self.items = []

    def plan(self, items):
        chosen = []
        for item in items:
            if item > self.size:
                break  # too large
            chosen.append(item)
        return sorted(chosen)

    def clash(self, text):
        words = text.split()
        words = words[:1]
        return words

    def shadow(self, text):
        key = "mine"
        words = text.split()
        words.sort()
        return [key, *words]

    def absent(self, text):
        words = text.split()
        words.reverse()
        return words


print(Mine(5).plan([4, 9, 6, 2]), Mine(5).report(), lowest())
"""
LANES = {"release": (OLD, "1.0", "[4] 5 0"), "main": (NEW, "1.1.dev0", "[4, 8, 12] 6 0")}


def start(upstream, downstream, settings, files):
    commits = [
        upstream.commit(f"For {lane} (#7)", {"lib/__init__.py": f'__version__ = "{version}"\n', "lib/core.py": code})
        for lane, (code, version, _) in LANES.items()
    ]
    upstream.git("tag", "v1.0", commits[0])
    own = {"pkg/__init__.py": "", "pkg/utils.py": GATE_FUNCTION, "app.py": APP, **files}
    downstream.commit("Start", {"m2m.toml": settings, "anchor": commits[0], "release": "v1.0", **own})
    return Project.open(downstream.path), commits


def check_lane(lane, downstream, folder):
    code, version, expected = LANES[lane]
    (folder / lane / "lib").mkdir(parents=True, exist_ok=True)
    (folder / lane / "lib/__init__.py").write_text(f'__version__ = "{version}"\n')
    (folder / lane / "lib/core.py").write_text(code)
    command, env = [sys.executable, "-S", "-B", "app.py"], {"PYTHONPATH": str(folder / lane)}
    done = subprocess.run(command, cwd=downstream.path, env=env, capture_output=True, text=True)
    assert done.stdout.strip() == expected, done.stderr + downstream.read("app.py")


def test_a_port_serves_both_lanes_and_stays_for_review(upstream, downstream, tmp_path):
    project, commits = start(upstream, downstream, SETTINGS, {})
    report = fix(project, port=True)

    for lane in LANES:
        check_lane(lane, downstream, tmp_path)
    code = downstream.read("app.py")
    assert "# too large" in code and "# Twice as dear." in code
    assert APP[APP.index("    def clash") :] in code
    assert report.breaks == []
    reviews = [(f.scope, "--port" in f.effect) for f in report.reviews if f.is_drift]
    assert sorted(reviews) == [
        ("Mine.absent", False),
        ("Mine.clash", False),
        ("Mine.plan", True),
        ("Mine.shadow", False),
    ]
    left = {each.finding.scope: each for each in report.left}
    (conflict,) = left["Mine.clash"].conflicts
    assert (conflict.upstream, conflict.downstream) == ("-words = words[:2]\n+words = words[:3]", "words = words[:1]")
    assert code.splitlines()[conflict.line - 1].strip() == conflict.downstream
    assert "another `key`" in left["Mine.shadow"].reason
    assert "would read `n`" in left["Mine.absent"].reason

    again = fix(project, port=True)
    assert (again.edited, again.findings) == ((), report.findings)
    downstream.write({"anchor": commits[1]})
    assert retire_in_worktree(analyzer_of(project), "1.0", dry_run=False).left == ()
    check_lane("main", downstream, tmp_path)


@pytest.mark.parametrize(("requirement", "lanes"), [("lib>=1.0", LANES), ("", ["main"])], ids=["a range", "one lane"])
def test_without_a_gate_function(requirement, lanes, upstream, downstream, tmp_path):
    project, _ = start(upstream, downstream, SETTINGS.partition("[gates]")[0], {"requirements.txt": requirement})
    fix(project, port=True)
    for lane in lanes:
        check_lane(lane, downstream, tmp_path)
    assert ("_LIB_VERSION" in downstream.read("app.py")) == bool(requirement)


def test_a_name_that_would_mean_something_else_stops_the_port(upstream, downstream):
    project, _ = start(upstream, downstream, SETTINGS, {"app.py": f"{APP}\ncost = 3\n"})
    report = fix(project, dry_run=True, port=True)
    assert "this file has another `cost`" in {each.finding.scope: each.reason for each in report.left}["Mine.plan"]
    assert "continue" not in report.diff
