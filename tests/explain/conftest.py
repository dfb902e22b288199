import pytest

from m2m.commands.describe import describe
from m2m.project import Project

SETTINGS = """
[upstream]
repo = "../upstream"
web = "https://github.com/acme/lib"
packages = ["lib"]
[anchor]
file = "anchor.txt"
[gates]
equals = ["version_is"]
"""


class Branch:
    """A downstream on a branch that moves the anchor over whatever the upstream has gained since `start`."""

    def __init__(self, upstream, downstream):
        self.upstream, self.downstream = upstream, downstream

    def start(self, upstream_files, files):
        old = self.upstream.commit("Start (#1)", {"lib/__init__.py": "", **upstream_files})
        self.downstream.commit("Start", {"m2m.toml": SETTINGS, "anchor.txt": f"{old}\n", **files})
        self.downstream.git("remote", "add", "origin", "https://github.com/acme/plugin")
        self.downstream.git("checkout", "-q", "-b", "bump")

    def describe(self, files=None):
        self.downstream.write({"anchor.txt": self.upstream.git("rev-parse", "HEAD") + "\n", **(files or {})})
        self.report = describe(Project.open(self.downstream.path))
        return self.report

    def rows(self, path):
        return next(file.rows for file in self.report.files if file.path == path)

    def edits(self, path):
        return sorted((edit for row in self.rows(path) for edit in row.edits), key=lambda edit: edit.line)

    def causes(self):
        """The origin, evidence and pull requests of each edit's row, by the edit's file and scope."""
        return {
            f"{file.path} {edit.scope}".strip(): (row.origin, row.basis, *(cause.pr for cause in row.causes))
            for file in self.report.files
            for row in file.rows
            for edit in row.edits
            if file.path != "anchor.txt"
        }


@pytest.fixture
def branch(upstream, downstream):
    return Branch(upstream, downstream)
