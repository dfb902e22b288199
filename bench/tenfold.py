"""Ten times the locked packages, and ten times the recorded tests. The goal for each is at most 12 times the CPU time.

    python -m bench.tenfold

The code on both sides grows with them, and each timed run starts with an empty cache.
"""

import os
import sys
import tempfile
from pathlib import Path

from bench.common import Measured, measure
from bench.lane_overhead import commit, variables
from tests.support.index import running_index
from tests.support.packages import publish

MOST_TIMES, RELEASES, FUNCTIONS, TESTS_IN_A_FILE = 12, 4, 25, 50


def m2m(folder: Path, env: dict[str, str], *words: str) -> Measured:
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "m2m", *words, "--format", "json"]
        return measure(command, folder, env | {"M2M_CACHE_DIR": cache})


def functions(name: str, first: str = "x") -> str:
    """A module whose first function takes `first`. Each text differs, so no parse is reused."""
    body = "def f{0}({1}):\n    return len('{2}') + {0}\n"
    return "".join(body.format(number, "x" if number else first, name) for number in range(FUNCTIONS))


def locked(root: Path, total: int) -> Measured:
    """A third of the packages are imported, by three files each. The last release of every second of those breaks."""
    names = [f"pkg{number}" for number in range(total)]
    files = {"requirements.txt": "".join(f"{name}==1.0\n" for name in names)}
    for name, copy in ((name, copy) for name in names[::3] for copy in range(3)):
        calls = "".join(f"    core.f{number}({copy})\n" for number in range(FUNCTIONS))
        files[f"app/{name}_{copy}.py"] = f"from {name} import core\n\ndef run():\n{calls}"
    commit(root, files | {"app/__init__.py": ""})
    with running_index() as index:
        for name, release in ((name, release) for name in names for release in range(1, RELEASES + 1)):
            first = "x, y" if release == RELEASES and int(name[3:]) % 2 else "x"
            source = {f"{name}/__init__.py": "", f"{name}/core.py": functions(f"{name} {release}", first)}
            publish(index, name, f"{release}.0", source)
        run = m2m(root, {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": index.url}, "deps")
    results = [row["result"] for row in run.output["dependencies"]]
    assert [results.count(each) for each in ("broken", "clear", "unused")] == [total // 6, total // 6, total * 2 // 3]
    return run


def recorded(root: Path, total: int) -> Measured:
    """Each test file has an upstream module of its own, and all share one more. One function in each changes."""
    names = [f"part{number}" for number in range(total // TESTS_IN_A_FILE)]
    library = {f"lib/{name}.py": functions(name) for name in (*names, "shared")}
    anchor = commit(root / "upstream", library | {"lib/__init__.py": ""})
    commit(root / "upstream", {path: text.replace(" + 0\n", " - 0\n") for path, text in library.items()})
    test = "def test_{0}():\n    assert {1}.f{2}({0}) + shared.f{2}({0})\n"
    files = {
        f"tests/test_{name}.py": f"from lib import {name}, shared\n"
        + "".join(test.format(number, name, number % FUNCTIONS) for number in range(TESTS_IN_A_FILE))
        for name in names
    }
    settings = f"""
        upstream = {{ repo = "../upstream", packages = ["lib"] }}
        anchor = {{ file = "anchor" }}
        tests = {{ paths = ["tests"], python = "{sys.executable}" }}
    """
    folder = root / "downstream"
    commit(folder, files | {"m2m.toml": settings, "anchor": anchor, ".gitignore": "__pycache__\n"})
    m2m(folder, variables(root), "test", "record")
    commit(folder, {})
    run = m2m(folder, variables(root), "test", "plan")
    assert f"{total - total // FUNCTIONS:,} of {total:,} recorded tests" in str(run.output), run.output
    return run


def main() -> None:
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_", "PYTHONDONTWRITEBYTECODE"))]:
        del os.environ[name]
    met = []
    for title, scenario, size in (("locked packages", locked, 30), ("recorded tests", recorded, 500)):
        seconds = []
        for total in (size, size * 10):
            with tempfile.TemporaryDirectory() as scratch:
                run = scenario(Path(scratch), total)
            seconds.append(run.cpu_seconds)
            cost = f"{run.cpu_seconds:5.1f} s of CPU ({run.cpu_seconds / seconds[0]:4.1f}x), {run.largest_mb:4.0f} MB"
            print(f"{total:5,} {title:15}: {cost}", flush=True)
        met.append(seconds[1] <= MOST_TIMES * seconds[0])
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
