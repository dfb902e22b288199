import json
import sys
from dataclasses import dataclass, field

import pytest

from m2m.git.snapshot import tree_id
from m2m.model import testing as model
from m2m.model.lane import Lane
from tests.support.github import FakeGitHub, github, pauses  # noqa: F401
from tests.support.repos import GitRepo, call_m2m

BRANCH = "m2m/advance"
SETTINGS = """
[upstream]
repo = "../upstream"
packages = ["lib"]

[anchor]
file = "anchor.txt"

[tests]
paths = ["tests"]
python = {python}

[github]
repo = "acme/plugin"
"""
FILES = {
    ".gitignore": "__pycache__/\n",
    "plugin/__init__.py": "import lib\n\nSPEED = 1\n",
    "tests/test_plugin.py": "import lib, plugin\n\ndef test_speed():\n    assert plugin.SPEED >= lib.NEEDED\n",
}


@dataclass
class Bot:
    """A downstream on the fake GitHub, and m2m run in this process. The upstream's third target needs a fix."""

    github: FakeGitHub
    checkout: GitRepo
    targets: list
    monkeypatch: pytest.MonkeyPatch
    capfd: pytest.CaptureFixture
    tested: list = field(default_factory=list)
    during_tests: object = None

    def m2m(self, *args, checkout=None):
        return call_m2m((checkout or self.checkout).path, args, self.monkeypatch, self.capfd)

    def advance(self, target, *args, checkout=None, expect=0):
        ran = self.m2m("advance", "--to", self.targets[target], *args, checkout=checkout)
        assert ran.code == expect, ran.stderr
        return ran

    def night(self, target, *args, expect=0):
        """`advance --pr` in a fresh checkout, as a schedule runs it."""
        return self.advance(target, "--pr", *args, checkout=self.github.clone(), expect=expect)

    def configure(self, lines):
        self.checkout.commit("Configure", {"m2m.toml": self.checkout.read("m2m.toml") + lines})
        self.checkout.git("push", "-q", "origin", "main")

    @property
    def pull(self):
        return self.github.pulls[-1]

    @property
    def tip(self):
        return self.github.tip(BRANCH)

    def read(self, path):
        return self.github.read(BRANCH, path)

    def holds(self, commit):
        return self.github.git("merge-base", "--is-ancestor", commit, BRANCH) is not None

    def subjects(self):
        return self.github.git("log", "--format=%s", "--topo-order", f"main..{BRANCH}").splitlines()

    def run_tests(self, inputs, span, analysis, **options):
        """Stands in for the test stage, which takes seconds. It judges the files as test_plugin.py would."""
        project = inputs.checkout
        tree = tree_id(project.repo)
        self.tested.append(tree)
        if self.during_tests:
            self.during_tests(project.root)
        failed = span.new == self.targets[3] and "SPEED = 1" in (project.root / "plugin/__init__.py").read_text()
        outcome, verdict = (
            (model.Outcome.FAILED, model.Verdict.NEW) if failed else (model.Outcome.PASSED, model.Verdict.OK)
        )
        return model.Testing(
            lanes=(model.LaneRun(lane=Lane.MAIN, upstream=span.new, label="main", tree=tree, finished=True),),
            tests=(
                model.TestResult(
                    id="tests/test_plugin.py::test_speed", lane=Lane.MAIN, outcome=outcome, verdict=verdict
                ),
            ),
        )


@pytest.fixture
def bot(github, upstream, downstream, monkeypatch, capfd):  # noqa: F811
    versions = ["NEEDED = 0\n", "NEEDED = 1\n", "NEEDED = 1\nMORE = 1\n", "NEEDED = 2\nMORE = 1\n"]
    targets = [
        upstream.commit(f"Step (#{number + 1})", {"lib/__init__.py": text}) for number, text in enumerate(versions)
    ]
    settings = SETTINGS.format(python=json.dumps(sys.executable))
    downstream.commit("Start", {**FILES, "m2m.toml": settings, "anchor.txt": f"{targets[0]}\n"})
    github.host(downstream)
    bot = Bot(github, downstream, targets, monkeypatch, capfd)
    monkeypatch.setattr("m2m.commands.advance.run_tests", bot.run_tests)
    return bot
