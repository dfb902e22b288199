"""What older and newer versions of git do differently."""

import os
import shutil
import subprocess

import pytest

from m2m.git import Repo
from m2m.git.export import borrow_history
from m2m.upstream.sources import open_source
from m2m.util.progress import Progress


def test_cloning_avoids_the_options_that_git_refused_together_before_2_38(upstream, tmp_path, monkeypatch):
    commit = upstream.commit("Start")
    old = tmp_path / "bin/git"
    old.parent.mkdir()
    old.write_text(f'#!/bin/sh\ncase "$*" in *--bare*--origin*) exit 128 ;; esac\nexec {shutil.which("git")} "$@"\n')
    old.chmod(0o755)
    monkeypatch.setenv("PATH", f"{old.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'clone.defaultRemoteName=elsewhere'")
    repo = open_source(upstream.path.as_uri(), tmp_path, tmp_path / "cache", Progress()).repo
    assert (repo.find_commit("main"), repo.remote_url()) == (commit, upstream.path.as_uri())


def test_reftable_as_the_users_default_format(upstream, tmp_path, monkeypatch):
    if subprocess.run(["git", "init", "--ref-format=reftable", tmp_path / "probe"], capture_output=True).returncode:
        pytest.skip("reftable needs git 2.45")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    commit = upstream.commit("Start", {"a.py": ""})
    upstream.git("tag", "v1.0")
    upstream.git("clone", "-q", "--depth=1", upstream.path.as_uri(), "../shallow")
    assert open_source("shallow", tmp_path, tmp_path / "cache", Progress()).repo.find_commit("main") == commit
    (tmp_path / "build").mkdir()
    borrow_history(Repo(upstream.path), commit, tmp_path / "build")
    assert Repo(tmp_path / "build").run("describe", "--tags") == "v1.0"
