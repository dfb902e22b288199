"""Real git repositories for tests, and m2m run in them as a user runs it."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from m2m.cli import main
from tests.support.warm import warm_m2m


class GitRepo:
    """A repository whose commits have fixed dates, so that their SHAs repeat."""

    def __init__(self, path: Path):
        self.path = path
        self.clock = 1_700_000_000
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *args):
        self.clock += 60
        identity = {"NAME": "Test", "EMAIL": "test@example.invalid", "DATE": f"{self.clock} +0000"}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        done = subprocess.run(["git", *args], cwd=self.path, env=os.environ | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())

    def read(self, name):
        return (self.path / name).read_text()

    def commit(self, subject, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def m2m(self, *args, env=None):
        return run_m2m(self.path, *args, env=env)


@dataclass
class Ran:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)


def run_m2m(cwd, *args, env=None):
    command = [warm_m2m(), *map(str, args)]
    done = subprocess.run(command, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True)
    return Ran(done.returncode, done.stdout, done.stderr)


def call_m2m(cwd, args, monkeypatch, capfd):
    """The command line in this process, which saves the start of a new one."""
    monkeypatch.chdir(cwd)
    monkeypatch.setattr(sys, "argv", ["m2m", *map(str, args)])
    with pytest.raises(SystemExit) as stopped:
        main()
    return Ran(stopped.value.code, *capfd.readouterr())
