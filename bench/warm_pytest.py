"""Runs pytest in forks of a process that has already imported it, which is several times cheaper than starting it."""

import atexit
import gc
import importlib
import io
import json
import os
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

UNUSED_PLUGINS = [
    "cacheprovider",
    "debugging",
    "doctest",
    "faulthandler",
    "legacypath",
    "logging",
    "pastebin",
    "setuponly",
    "setupplan",
    "stepwise",
    "threadexception",
    "unraisableexception",
]


class WarmPytest:
    """The client. It runs one command at a time, to its end."""

    def __init__(self) -> None:
        self._server = subprocess.Popen([sys.executable, "-I", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._lock = threading.Lock()

    def run(self, arguments: Sequence[str], cwd: Path, env: Mapping[str, str], log: Path) -> int:
        """The exit code of `python -m pytest ARGUMENTS`."""
        assert self._server.stdin and self._server.stdout
        with self._lock:
            self._server.stdin.write(json.dumps([list(arguments), str(cwd), dict(env), str(log)]).encode() + b"\n")
            self._server.stdin.flush()
            return int(self._server.stdout.readline())

    def close(self) -> None:
        self._server.communicate()


def _become_pytest(arguments: list[str], cwd: str, env: dict[str, str], log: str) -> int:
    """Do what the interpreter does at its start and at its end, with pytest between."""
    import pytest

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), descriptor)
    sys.path[:0] = [cwd, *env["PYTHONPATH"].split(os.pathsep)]
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    if "M2M_IMPORTS" in env:
        sys.modules.pop("sitecustomize", None)
        importlib.import_module("sitecustomize")
    code = pytest.main(arguments)
    atexit._run_exitfuncs()
    sys.stdout.flush()
    return code


def _warm_up() -> None:
    """Run pytest once, so that it imports and compiles what it only loads on first use."""
    import pytest

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        Path(folder, "test_warm.py").write_text("import unittest\ndef test():\n    assert [1] == [2]\n")
        pytest.main(
            ["--import-mode=importlib", "--capture=no", f"--junitxml={folder}/x.xml", f"--rootdir={folder}", folder]
        )


def _configure_ahead() -> None:
    """Register pytest's own plugins and their options once, which is a third of a short run. Each fork gets a copy."""
    from _pytest import config

    ready = config.get_config([word for name in UNUSED_PLUGINS for word in ("-p", f"no:{name}")])

    def get_config(args: Sequence[str] = (), plugins: object = None, **_: object) -> config.Config:
        ready.invocation_params = config.Config.InvocationParams(args=args, plugins=None, dir=Path.cwd())
        return ready

    config.get_config = get_config


def _skip_repeated_work() -> None:
    """Compile m2m's helpers once, and search only those of pytest's own plugins whose fixtures the examples use."""
    from _pytest.fixtures import FixtureManager

    helpers = (Path(__file__).parents[1] / "m2m/testrun/runners/standalone").glob("*.py")
    compiled = {text: compile(text, path, "exec") for path in helpers if (text := path.read_bytes())}
    to_code, search = SourceFileLoader.source_to_code, FixtureManager.parsefactories

    def source_to_code(loader: SourceFileLoader, data: bytes, path: str, **more: Any) -> CodeType:
        return _moved(compiled[data], path) if data in compiled else to_code(loader, data, path, **more)

    def parsefactories(manager: FixtureManager, *args: Any, **named: Any) -> None:
        holder = args[0] if args else named.get("holder")
        name = holder.__name__ if isinstance(holder, ModuleType) else type(holder).__module__
        if hasattr(type(holder), "nodeid") or not name.startswith(("_pytest.", "m2m_")) or name == "_pytest.subtests":
            search(manager, *args, **named)

    SourceFileLoader.source_to_code, FixtureManager.parsefactories = source_to_code, parsefactories


def _moved(code: CodeType, path: str) -> CodeType:
    inner = tuple(_moved(each, path) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_filename=path, co_consts=inner)


def _serve() -> None:
    _warm_up()
    _configure_ahead()
    _skip_repeated_work()
    gc.disable()
    gc.freeze()
    for line in sys.stdin.buffer:
        if (child := os.fork()) == 0:
            try:
                os._exit(_become_pytest(*json.loads(line)))
            except BaseException:
                traceback.print_exc()
                os._exit(70)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
