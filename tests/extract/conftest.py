import pytest

from m2m.commands import extract as stage
from m2m.extract.request import ExtractRequest
from m2m.project import Project
from tests.support.github import github  # noqa: F401
from tests.support.repos import GitRepo


class Forks:
    """A source, and a downstream that shares its first commit."""

    def __init__(self, folder, files):
        self.source, self.down = GitRepo(folder / "source"), GitRepo(folder / "down")
        self.base = self.source.commit("Start", files)
        self.down.git("pull", "-q", str(self.source.path), "main")
        self.down.clock += 10_000

    @property
    def project(self):
        return Project.open(self.down.path)

    def plan(self, *commits, **asked):
        return self.extract(*commits, options=stage.ExtractOptions(dry_run=True), **asked).extraction

    def planned(self, *commits, **asked):
        return [pick.commit for pick in self.plan(*commits, **asked).commits]

    def build(self, *commits, **asked):
        return self.extract(*commits, **asked).extraction

    def extract(self, *commits, options=None, **asked):
        request = ExtractRequest(**{"source": str(self.source.path), "commits": commits, "branch": "feature"} | asked)
        return stage.extract(self.project, request, options or stage.ExtractOptions(tests=False))

    def resume(self, name=None):
        return stage.resume(self.project, name, None, stage.ExtractOptions(tests=False)).extraction

    def edit(self, subject, path, old, new, repo=None):
        repo = repo or self.source
        text = repo.read(path)
        assert old in text
        return repo.commit(subject, {path: text.replace(old, new).encode()})

    def checkout_state(self):
        files = {path: path.read_bytes() for path in self.down.path.glob("[!.]*") if path.is_file()}
        status = self.down.git("status", "--porcelain", "--branch", "--ignored")
        return files, status, self.down.git("rev-parse", "HEAD"), self.down.git("worktree", "list")


@pytest.fixture
def forks(tmp_path):
    return lambda files: Forks(tmp_path, files)


@pytest.fixture
def numbers(forks):
    """Forks with two files of numbered lines."""
    text = "".join(f"line {number}.\n" for number in range(1, 31))
    return forks({"a.txt": text, "b.txt": text})
