"""Kills, a full disk, a damaged cache, a second run and a force-push."""

import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from m2m.util.errors import FREE_SPACE, RunError
from m2m.util.files import write_atomic
from tests.robustness.kills import Trial
from tests.robustness.world import BREAKS, SETTINGS, breaks_in, files_of

ADVANCE = ("advance", "--no-tests", "--format", "json")


def start(world, *args, **options):
    command = [sys.executable, "-P", "-m", "m2m", *args]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=world.downstream.path, **pipes, **options)


@pytest.fixture
def by_url(world):
    world.downstream.commit("Use a URL", {"m2m.toml": SETTINGS.replace("../upstream", world.upstream.path.as_uri())})


@pytest.mark.parametrize("name", ["advance --release", "fix", "deps --fix", "publish", "extract --continue"])
def test_a_kill_between_two_writes_loses_nothing(name, tmp_path, github):
    trial = Trial(name, tmp_path, github)
    assert trial.kill(trial.writes[len(trial.writes) // 2])


def test_a_write_clears_the_drafts_of_dead_runs_but_not_of_live_ones(tmp_path):
    (tmp_path / ".m2m-dead.tmp").touch()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: write_atomic(tmp_path / "file", str(number % 10) * 1000), range(100)))
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
    assert len(set((tmp_path / "file").read_text())) == 1


def test_an_interrupt_exits_130_and_ends_the_tests(world, tmp_path):
    started = tmp_path / "started"
    slow = f"import os, time, lib\ndef test_slow():\n    os.symlink(str(os.getpid()), {str(started)!r})\n"
    world.downstream.commit("Be slow", {"tests/test_plugin.py": f"{slow}    time.sleep(60)\n"})
    with start(world, "advance", "--all", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as run:
        while not started.is_symlink() and run.poll() is None:
            time.sleep(0.05)
        run.send_signal(signal.SIGINT)
        said = run.communicate()[1]
    assert (run.returncode, "Traceback" in said) == (130, False)
    with pytest.raises(ProcessLookupError):
        for _ in range(200):
            os.kill(int(started.readlink().name), 0)
            time.sleep(0.05)


def test_a_write_that_finds_no_room_is_named_and_undone(world, m2m):
    """The limit on a file's size lets the copy of the anchor be written, and then stops the anchor's own file."""
    world.downstream.commit("Explain the anchor", {"ci/anchor": f"# {'-' * 200_000}\n{world.anchor}\n"})
    before = files_of(world.downstream.path)
    with start(world, *ADVANCE, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5))) as run:
        said = run.communicate()[1]
    assert (run.returncode, "ci/anchor" in said.partition("error: ")[2], FREE_SPACE in said) == (3, True, True), said
    assert files_of(world.downstream.path) == before
    assert breaks_in(m2m(*ADVANCE)) == BREAKS


def test_a_full_disk_overrides_other_advice():
    assert RunError("git fetch failed: No space left on device", "Check the network.").remedy == FREE_SPACE
    assert RunError("git fetch failed: timed out", "Check the network.").remedy == "Check the network."


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[: len(data) // 2], lambda _: b"\xff\0{"])
def test_a_damaged_cache_and_damaged_records_of_runs_change_no_result(world, m2m, by_url, tmp_path, damage):
    first = m2m(*ADVANCE)
    folders = (tmp_path / "cache", world.downstream.path / ".git/m2m", world.downstream.path / ".m2m/out")
    for file in [path for folder in folders for path in folder.rglob("*") if path.is_file()]:
        if file.name != ".gitignore":
            file.chmod(0o644)
            file.write_bytes(damage(file.read_bytes()))
    assert m2m("status").code == 0
    assert m2m(*ADVANCE).json == first.json


def test_runs_at_the_same_time_wait_or_exit_3(world, by_url):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda args: world.downstream.m2m(*args), [ADVANCE, ADVANCE, ("analyze", *ADVANCE[2:])]))
    assert sorted(ran.code for ran in runs) in ([1, 1, 1], [1, 1, 3])
    for ran in runs:
        assert breaks_in(ran) == BREAKS if ran.code == 1 else "Another m2m run" in ran.stderr
    assert world.downstream.read("ci/anchor") == f"{world.tip}\n"


def test_extract_keeps_the_cache_under_its_cap(world, tmp_path):
    world.downstream.write({"m2m.toml": "[cache]\nmax_gb = 0\n"})
    ran = world.downstream.m2m("extract", "--source", world.upstream.path.as_uri(), world.anchor, "--dry-run")
    assert ran.code == 0, ran.stderr
    assert [path.suffix for path in (tmp_path / "cache/upstreams").iterdir()] in ([], [".lock"])


def test_a_force_push_is_in_the_report(world, m2m, by_url):
    world.downstream.commit("Advance", {"ci/anchor": world.tip})
    assert m2m("analyze").code == 0
    world.upstream.git("tag", "-d", "v1.1")
    world.upstream.git("commit", "-q", "--amend", "-m", "Say it again (#3)")
    ran = m2m(*ADVANCE)
    assert ran.json["range"]["relation"] == "diverged"
    assert "force-pushed" in ran.stderr
    assert "force-pushed" in world.downstream.read(".m2m/out/pr-body.md")
