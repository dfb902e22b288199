"""Code that the analysis benchmarks share: options, scratch checkouts, and measuring a command."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

_SAMPLE_SECONDS = 0.2


@dataclass
class Measured:
    output: Any
    seconds: float
    largest_mb: float
    """The peak resident memory of its largest process."""
    total_mb: float
    """The peak of all its processes together, with shared pages counted once. 0 unless it was sampled."""
    cpu_seconds: float
    """Of all its processes."""


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--upstream", type=Path, required=True, help="a git repository, which is only read")
    parser.add_argument("--downstream", type=Path, required=True, help="a git repository, which is only read")
    parser.add_argument("--at", default="HEAD", help="the downstream's commit")
    parser.add_argument("--to", required=True, help="the new end of the upstream range")
    parser.add_argument("--package", required=True)
    parser.add_argument("--gate", action="append", default=[])
    return parser


def git(folder: Path, *args: str) -> str:
    return subprocess.check_output(["git", "-C", str(folder), *args], text=True).strip()


def checkout(source: Path, ref: str, folder: Path, *patterns: str) -> Path:
    """A working tree of the files that match `patterns`, which borrows its objects from `source`."""
    git(folder.parent, "clone", "-q", "--shared", "--no-checkout", str(source.resolve()), folder.name)
    git(folder, "sparse-checkout", "set", "--no-cone", "*.py", "*.pyi", *patterns)
    git(folder, "checkout", "-q", "--detach", git(source, "rev-parse", f"{ref}^{{commit}}"))
    return folder


def downstream_at(args: argparse.Namespace, ref: str, folder: Path) -> Path:
    return checkout(args.downstream, ref, folder, "*.toml", "*.cfg", "*.ini", "*.txt", "*.in")


def command_line(name: str, args: argparse.Namespace, old: str, new: str) -> list[str]:
    command = [sys.executable, "-m", "m2m", name, "--format", "json", "--from", old, "--to", new]
    command += ["--upstream", str(args.upstream.resolve()), "--package", args.package]
    return command + [word for gate in args.gate for word in ("--gate", gate)]


def analyze(args: argparse.Namespace, folder: Path, old: str, new: str, cache: Path, sample: bool = False) -> Measured:
    return measure(command_line("analyze", args, old, new), folder, {"M2M_CACHE_DIR": str(cache)}, sample)


def measure(command: list[str], folder: Path, env: dict[str, str] | None = None, sample: bool = False) -> Measured:
    """Run a command that prints JSON. Sampling its memory takes time, so timed runs do not sample."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start, total = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=folder, env=os.environ | (env or {}), stdout=stdout, stderr=stderr)
        while sample and process.status() != psutil.STATUS_ZOMBIE:
            total = max(total, _in_use(process))
            time.sleep(_SAMPLE_SECONDS)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        stdout.seek(0)
        stderr.seek(0)
        if os.waitstatus_to_exitcode(status) not in (0, 1) or not (output := stdout.read()):
            sys.exit(f"{' '.join(command)} failed:\n{stderr.read().decode(errors='replace')[-2000:]}")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Measured(json.loads(output), seconds, usage.ru_maxrss / 1024, total / 2**20, cpu_seconds)


def _in_use(root: psutil.Process) -> int:
    total = 0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total
