"""`m2m test collect` on 10,000 and 100,000 results. Time may grow 12 times, and memory must stay under 2 GB.

    python bench/many_results.py

A tenth of the tests fail, and half of those fail on the baseline too. Each run ends with the report on disk.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from lane_overhead import make_project, variables

TESTS_IN_A_FILE = 100
STAMP = "2026-01-02T03:04:05.6789012Z"


def cases(total: int, every: int) -> Iterator[tuple[str, str, str]]:
    """The module, the name and the error of each test, of which one in `every` fails."""
    for number in range(total):
        error = "" if number % every else f"KeyError: 'key {number % 997}'"
        yield f"test_{number // TESTS_IN_A_FILE}", f"test_case[{number}]", error


def log(total: int, every: int) -> str:
    lines, tracebacks = ["=== test session starts ==="], []
    for module, name, error in cases(total, every):
        lines.append(f"tests/{module}.py::{name} \x1b[32m{'FAILED' if error else 'PASSED'}\x1b[0m [ 50%]")
        if error:
            tracebacks += [
                f"___ {name} ___",
                *[f"tests/{module}.py:3: in test_case", "    call()"] * 10,
                f"E   {error}",
            ]
    lines += ["=== FAILURES ===", *tracebacks, f"=== {total // every} failed in 1.00s ==="]
    return "".join(f"{STAMP} {line}\n" for line in lines)


def junit(total: int, every: int) -> str:
    entries = (
        f'<testcase classname="tests.{module}" name="{name}" time="0.1">'
        + (error and f'<failure message="{error}">tests/{module}.py:3: in test_case\nE   {error}</failure>')
        + "</testcase>"
        for module, name, error in cases(total, every)
    )
    return f"<testsuite>{''.join(entries)}</testsuite>"


def measure(total: int, suffix: str) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    write = junit if suffix == "xml" else log
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        files = {f"tests/test_{number}.py": "import lib\n" for number in range(total // TESTS_IN_A_FILE)}
        folder = make_project(root, files)
        (root / f"now.{suffix}").write_text(write(total, 10))
        (root / f"before.{suffix}").write_text(write(total, 20))
        arguments = ["--to", "latest", f"../now.{suffix}", "--baseline", f"../before.{suffix}"]
        start = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            [sys.executable, "-m", "m2m", "test", "collect", *arguments], cwd=folder, env=variables(root), **quiet
        ) as m2m:
            usage = os.wait4(m2m.pid, 0)[2]
        wall = time.perf_counter() - start
        tests = json.loads((folder / ".m2m/out/report.json").read_bytes())["tests"]
    assert (len(tests), sum(test["verdict"] == "new" for test in tests)) == (total, total // 20)
    cpu, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{total:7,} results as {suffix}: {cpu:5.1f} s of CPU, {wall:5.1f} s in all, {megabytes:4.0f} MB")
    return cpu, megabytes


if __name__ == "__main__":
    pairs = [(measure(10_000, suffix), measure(100_000, suffix)) for suffix in ("log", "xml")]
    sys.exit(any(large[0] > 12 * small[0] or large[1] > 2000 for small, large in pairs))
