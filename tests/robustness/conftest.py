import shutil
import sys
from dataclasses import replace

import pytest

from m2m.cli import main
from tests.robustness.world import World
from tests.support.github import github, pauses  # noqa: F401
from tests.support.repos import GitRepo, Ran


@pytest.fixture(scope="session")
def first_world(fence, tmp_path_factory):
    return World.make(tmp_path_factory.mktemp("world"))


@pytest.fixture
def world(first_world, tmp_path):
    shutil.copytree(first_world.upstream.path.parent, tmp_path, dirs_exist_ok=True)
    return replace(first_world, upstream=GitRepo(tmp_path / "upstream"), downstream=GitRepo(tmp_path / "downstream"))


@pytest.fixture
def m2m(world, monkeypatch, capfd):
    """The command line, run in this process to save its start-up."""

    def run(*args, folder="."):
        monkeypatch.chdir(world.downstream.path / folder)
        monkeypatch.setattr(sys, "argv", ["m2m", *map(str, args)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Ran(stopped.value.code, *capfd.readouterr())

    return run
