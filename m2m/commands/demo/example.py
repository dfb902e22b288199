"""Making two real git repositories from `example.toml`."""

import json
import os
import sys
from importlib import resources
from pathlib import Path

import msgspec

from m2m.git import Repo

_RELEASE = "v1.0.0"
_FIRST_COMMIT_TIME = 1_767_225_600


class ExampleEdit(msgspec.Struct, frozen=True):
    file: str
    new: str
    old: str = ""
    """The text that `new` replaces. Without it, `new` is the whole of a new file."""


class PullRequest(msgspec.Struct, frozen=True):
    subject: str
    edits: tuple[ExampleEdit, ...]


class Example(msgspec.Struct, frozen=True):
    upstream: dict[str, str]
    downstream: dict[str, str]
    pulls: tuple[PullRequest, ...]


def build_example(folder: Path) -> Path:
    """Returns the downstream, which is anchored at the upstream's first commit."""
    example = msgspec.toml.decode(resources.files(__package__).joinpath("example.toml").read_bytes(), type=Example)
    upstream = start_repository(folder / "engine", example.upstream)
    _git(upstream, "tag", _RELEASE)
    anchor = upstream.run("rev-parse", "HEAD")
    for day, pull in enumerate(example.pulls, 1):
        for edit in pull.edits:
            path = upstream.path / edit.file
            _write(path, path.read_text().replace(edit.old, edit.new) if edit.old else edit.new)
        _commit(upstream, pull.subject, day)
    settings = f"{example.downstream['m2m.toml']}python = {json.dumps(sys.executable, ensure_ascii=False)}\n"
    pins = {"engine-main.commit": f"{anchor}\n", "engine-release.tag": f"{_RELEASE}\n", "m2m.toml": settings}
    return start_repository(folder / "plugin", example.downstream | pins).path


def start_repository(path: Path, files: dict[str, str]) -> Repo:
    """A new repository with one commit."""
    for name, text in files.items():
        _write(path / name, text)
    repo = Repo(path)
    _git(repo, "init", "-q", "-b", "main", "--template=")
    _commit(repo, "Start the project", 0)
    return repo


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def _commit(repo: Repo, subject: str, day: int) -> None:
    _git(repo, "add", "--all", "--force")
    _git(repo, "commit", "-q", "-m", subject, day=day)


def _git(repo: Repo, *args: str, day: int = 0) -> None:
    """Git without the user's hooks or signing, and with fixed dates, so that the SHAs are the same everywhere."""
    identity = {
        "NAME": "m2m demo",
        "EMAIL": "demo@example.invalid",
        "DATE": f"{_FIRST_COMMIT_TIME + day * 86400} +0000",
    }
    env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
    repo.run(*args, env={**env, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"})
