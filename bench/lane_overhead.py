"""The time of a lane of 1,000 tests against that of plain pytest. The goal is at most 1.1 times, plus 2 seconds.

    python bench/lane_overhead.py

The lane is timed as the whole of `m2m advance --all`: start-up, analysis, the copy, the baseline and the report.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FILES, TESTS_IN_A_FILE, ROUNDS = 50, 20, 5


def commit(folder: Path, files: dict[str, str]) -> str:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git = ["git", "-C", str(folder), "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid"]
    for command in (["init", "-q", "-b", "main"], ["add", "-A"], ["commit", "-q", "-m", "Change"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


def make_project(root: Path, tests: dict[str, str]) -> Path:
    """A downstream with these test files, whose upstream is one commit ahead of its anchor."""
    anchor = commit(root / "upstream", {"lib/__init__.py": "def double(x):\n    return x + x\n"})
    commit(root / "upstream", {"lib/__init__.py": "def double(x):\n    return 2 * x\n"})
    settings = f"""
        upstream = {{ repo = "../upstream", packages = ["lib"] }}
        anchor = {{ file = "anchor" }}
        tests = {{ paths = ["tests"], python = "{sys.executable}" }}
    """
    commit(root / "downstream", {"m2m.toml": settings, "anchor": anchor, ".gitignore": "__pycache__\n", **tests})
    return root / "downstream"


def variables(root: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return inherited | {"M2M_CACHE_DIR": str(root / "cache"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def seconds(module: list[str], folder: Path, env: dict[str, str]) -> tuple[float, float]:
    """Wall time and CPU time."""
    start, used = time.perf_counter(), children_cpu()
    subprocess.run([sys.executable, "-m", *module], cwd=folder, env=env, check=True, capture_output=True)
    return time.perf_counter() - start, children_cpu() - used


def children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure(pause: float) -> bool:
    test = "def test_{0}():\n    time.sleep({1})\n    assert lib.double({0}) == {0} * 2\n"
    text = "import time\nimport lib\n" + "".join(test.format(number, pause) for number in range(TESTS_IN_A_FILE))
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        folder = make_project(root, {f"tests/test_{number}.py": text for number in range(FILES)})
        env = variables(root)
        rounds = [
            (
                *seconds(["pytest", "tests"], folder, env | {"PYTHONPATH": str(root / "upstream")}),
                *seconds(["m2m", "advance", "--all"], folder, env),
            )
            for _ in range(ROUNDS)
        ]
    plain, plain_cpu, lane, lane_cpu = map(statistics.median, zip(*rounds, strict=True))
    allowed = 1.1 * plain + 2
    print(f"tests of {pause * 1000:2.0f} ms: pytest {plain:5.2f} s, m2m {lane:5.2f} s, allowed {allowed:5.2f} s")
    print(f"    of CPU: pytest {plain_cpu:5.2f} s, m2m {lane_cpu:5.2f} s")
    return lane <= allowed


if __name__ == "__main__":
    met = [measure(pause) for pause in (0, 0.01)]
    sys.exit(not all(met))
