"""Killing a command, and checking what it left. `bench/kills.py` does this at length."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

from tests.robustness.world import SETTINGS, World, files_of
from tests.support.github.fake import TOKEN
from tests.support.repos import GitRepo

EXTRACT = ("extract", "--source", "../fork", "topic", "--branch", "carried", "--no-tests")
JSON = ("--format", "json")
COMMANDS = {
    "advance": ("advance",),
    "advance --release": ("advance", "--no-tests", "--release", "v1.1"),
    "fix": ("fix",),
    "fix --port": ("fix", "--port", *JSON),
    "deps --fix": ("deps", "--fix", *JSON),
    "test record": ("test", "record"),
    "publish": ("publish",),
    "extract --pr": (*EXTRACT, "--pr"),
    "extract --continue": ("extract", "--continue", "--no-tests"),
}


class Trial:
    """One command in one world, which is put back before each kill. The cache starts empty."""

    def __init__(self, name, root, github):
        self.name, self.root, self.github = name, root, github
        self.env = {
            "GITHUB_API_URL": github.api_url,
            "GITHUB_TOKEN": TOKEN,
            "M2M_CACHE_DIR": str(root / "world/cache"),
            "TMPDIR": str(root),
        }
        self.repo = self._prepared()
        self._pulls = deepcopy(github.pulls)
        for folder in (root / "world", github.root):
            shutil.copytree(folder, f"{folder}.saved", symlinks=True)
        self.before, self._checkout = self._files(), self._position()
        unpublished = self._published()
        whole = self._run(0, 0, "self")
        assert whole.returncode in (0, 1), whole.stdout + whole.stderr
        self.code, self._findings = whole.returncode, self._findings_in(whole.stdout)
        *self.writes, self.steps = map(int, whole.stderr.splitlines()[-1].split())
        self.after, self._result = self._files(), self._published()
        assert (self.after, self._result) != (self.before, unpublished), "the command does nothing in this world"

    def kill(self, step, delay=0.0, whom="group"):
        """Says whether the kill came before the command's end. Raises AssertionError if it did any harm."""
        self._restore()
        if self._run(step, delay, whom).returncode != -signal.SIGKILL:
            return False
        now = self._files()
        for path in self.before:
            assert now.get(path) in (self.before[path], self.after[path]), f"{path} is not whole"
        assert self._position() == self._checkout, "HEAD or the index changed"
        again = self.repo.m2m(*COMMANDS[self.name], env=self.env)
        if "No extraction is stopped" in again.stderr:  # it had finished, and this is what the message advises
            again = self.repo.m2m(*EXTRACT, env=self.env)
        assert again.code == self.code and "Traceback" not in again.stderr, f"exit {again.code}: {again.stderr}"
        now = self._files()
        assert now == self.after, f"differs: {sorted({path for path, _ in now.items() ^ self.after.items()})}"
        assert self._findings_in(again.stdout) == self._findings, f"it reports {self._findings_in(again.stdout)}"
        assert self._published() == self._result
        self.repo.git("fsck", "--no-dangling")
        return True

    def _prepared(self):
        world = World.make(self.root / "world")
        repo = world.downstream
        repo.git("config", "user.name", "Test")
        repo.git("config", "user.email", "test@example.invalid")
        # As a URL, the upstream is cloned into the cache, and kills fall there too.
        repo.commit("Use a URL", {"m2m.toml": SETTINGS.replace("../upstream", world.upstream.path.as_uri())})
        if self.name == "fix --port":
            world.copy_a_body()
        if self.name == "deps --fix":
            self.env |= world.lock_two_packages(self.root / "world/wheels")
        if self.name == "test record":
            assert repo.m2m("test", "record", env={"M2M_CACHE_DIR": str(self.root / "other-cache")}).code == 0
            repo.commit("Add a test", {"tests/test_first.py": "def test_value():\n    import plugin.first\n"})
        fork = GitRepo(self.root / "world/fork")
        fork.git("pull", "-q", str(repo.path), "main")
        fork.git("checkout", "-qb", "topic")
        fork.commit("Add a size", {"plugin/size.py": "SIZE = 1\n"})
        fork.commit("Use the size", {"plugin/__init__.py": "from plugin.size import SIZE\n"})
        if self.name == "extract --continue":
            repo.commit("Get in the way", {"plugin/__init__.py": "SIZE = 2\n"})
        self.github.host(repo)
        repo.write({"plugin/compat.py": repo.read("plugin/compat.py") + "# not committed\n", "notes.txt": "mine\n"})
        if self.name == "publish":
            assert repo.m2m("advance", "--no-tests", env=self.env).code == 1
        if self.name == "extract --continue":
            folder = repo.m2m(*EXTRACT, "--format", "json", env=self.env).json["folder"]
            Path(folder, "plugin/__init__.py").write_text("SIZE = 3\n")
        return repo

    def _run(self, step, delay, whom):
        script = Path(__file__).with_name("doomed.py")
        command = [sys.executable, "-P", script, str(step), str(delay), whom, *COMMANDS[self.name]]
        options = {"capture_output": True, "text": True, "process_group": 0}
        return subprocess.run(command, cwd=self.repo.path, env=os.environ | self.env, **options)

    def _restore(self):
        for folder in (self.root / "world", self.github.root):
            shutil.rmtree(folder)
            shutil.copytree(f"{folder}.saved", folder, symlinks=True)
        self.github.pulls[:] = deepcopy(self._pulls)

    def _files(self):
        """m2m's own output counts only by name, and the tests' durations without their numbers, since times vary."""
        files = files_of(self.repo.path)
        files |= {path: re.sub(rb"\d+\.\d+", b"", data) for path, data in files.items() if "durations" in path}
        return {path: b"" if path.startswith(".m2m/out/") else data for path, data in files.items()}

    def _findings_in(self, output):
        """An edit may leave something to review, of which a person must hear even if the run that made it died."""
        findings = json.loads(output)["findings"] if JSON[0] in COMMANDS[self.name] else []
        return [(each["file"], each["line"], each["kind"]) for each in findings]

    def _position(self):
        return self.repo.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"), self.repo.git("ls-files", "--stage")

    def _published(self):
        """Trees and subjects, since a commit's id depends on its time."""
        listing = ("for-each-ref", "--format=%(refname) %(tree) %(subject)", "refs/heads")
        pulls = [(pull.branch, pull.title, pull.state, pull.draft) for pull in self.github.pulls]
        return self.repo.git(*listing), self.github.git(*listing), pulls
