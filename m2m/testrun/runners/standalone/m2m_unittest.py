"""Runs a suite that is written for `unittest`, and reports as the pytest plugin does. Needs only Python 3.8.

With arguments, they are a script, or `-m` and a module, that runs the suite in its own way, and m2m listens in.
With none, the files that m2m asks for are loaded and run.
"""

from __future__ import annotations

import importlib
import os
import runpy
import sys
import time
import traceback
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from m2m_events import MAX_TEXT, Channel, clipped

_clock = time.perf_counter


class Listener:
    """Chooses the tests of a suite that is about to run, and reports what its result object is told."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.queued: list[Any] = []
        self.finished: set[str] = set()
        self.current: Any = None
        self.result: dict[str, Any] = {}
        self.since = 0.0

    def install(self) -> None:
        """Every runner ends up calling a suite with a result, so that is where to listen."""
        original = unittest.TestSuite.run

        def run(suite: Any, result: Any, debug: bool = False) -> Any:
            unittest.TestSuite.run = original  # type: ignore[method-assign]
            try:
                self.prepare(suite, result)
                return original(suite, result, debug)
            finally:
                unittest.TestSuite.run = run  # type: ignore[method-assign, assignment]

        unittest.TestSuite.run = run  # type: ignore[method-assign, assignment]

    def prepare(self, suite: Any, result: Any) -> None:
        channel = self.channel
        for file in sorted({self.file(name) for name in list(sys.modules)}.intersection(channel.rank)):
            channel.emit("collected", id=file, outcome="passed")
        _prune(suite, lambda test: channel.is_wanted(self.name(test)))
        channel.emit("found", ids=[self.name(test) for test in _tests(suite) if not _is_unloaded(test)])
        _prune(suite, lambda test: _is_unloaded(test) or channel.is_to_run(self.name(test)))
        self.queued += _tests(suite)
        channel.emit("queued", ids=[self.name(test) for test in self.queued])
        result.failfast = False
        if getattr(result, "m2m_listener", None) is not self:
            result.m2m_listener = self
            for method in (name for name in dir(self) if name.startswith(("add", "startTest", "stopTest"))):
                setattr(result, method, _both(getattr(self, method), getattr(result, method)))

    def file(self, module: str) -> str:
        path = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
        if not isinstance(path, str):
            # The import failed, so the file is found by its name.
            stem = module.replace(".", "/")
            return next((file for file in self.channel.rank if f"/{file}".endswith(f"/{stem}.py")), f"{stem}.py")
        return str(self.channel.relative(path))

    def name(self, test: Any) -> str:
        """The id that pytest would give the test."""
        if _is_unloaded(test):
            return self.file(test._testMethodName)
        if hasattr(test, "_dt_test"):  # a doctest
            return f"{self.channel.relative(test._dt_test.filename)}::{test.id()}"
        kind = type(test)
        own = test.id().replace(f"{kind.__module__}.{kind.__qualname__}.", "", 1)
        return f"{self.file(kind.__module__)}::{kind.__qualname__}::{own}"

    def startTest(self, test: Any) -> None:
        self.current, self.result, self.since = test, {"outcome": "passed"}, _clock()
        self.channel.emit("started", id=self.name(test))

    def stopTest(self, test: Any) -> None:
        if test is self.current:
            self.current = None
            self.finish(self.name(test), {**self.result, "seconds": _clock() - self.since})

    def addFailure(self, test: Any, error: Any) -> None:
        self.record(test, _failure("failed", error))

    def addError(self, test: Any, error: Any) -> None:
        self.record(test, _failure("failed" if test is self.current and not _is_unloaded(test) else "error", error))

    def addSkip(self, test: Any, reason: str) -> None:
        method = getattr(test, getattr(test, "_testMethodName", ""), None)
        marked = any(getattr(each, "__unittest_skip__", False) for each in (type(test), method))
        self.record(test, {"outcome": "skipped", "message": str(reason), "marked": marked})

    def addExpectedFailure(self, test: Any, _: Any) -> None:
        self.record(test, {"outcome": "skipped", "message": "Expected to fail."})

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.record(test, {"outcome": "failed", "message": "Unexpected success"})

    def addSubTest(self, _: Any, subtest: Any, error: Any) -> None:
        self.record(subtest, _failure("failed", error) if error else {"outcome": "passed"})

    def record(self, test: Any, result: dict[str, Any]) -> None:
        if hasattr(test, "_subDescription"):
            self.channel.subtest(self.name(test.test_case), test._subDescription(), result)
        elif not isinstance(test, unittest.TestCase):
            self.record_fixture(test.id(), result)
        elif test is not self.current:
            self.finish(self.name(test), result)
        elif self.result["outcome"] in ("failed", "error"):
            self.channel.emit("teardown", id=self.name(test), **result)
        else:
            self.result = result

    def record_fixture(self, description: str, result: dict[str, Any]) -> None:
        """The outcome of a class's or module's fixture, which `unittest` describes as `setUpClass (module.Class)`."""
        step, _, owner = description.rstrip(")").partition(" (")
        members = [self.name(test) for test in self.queued if test.id().startswith(f"{owner}.")]
        waiting = [name for name in members if name not in self.finished]
        if step.startswith("setUp") and waiting:
            for name in waiting:
                self.finish(name, result)
        elif members:
            self.channel.emit("teardown", id=members[-1], **result)

    def finish(self, name: str, result: dict[str, Any]) -> None:
        self.finished.add(name)
        self.channel.emit("finished", id=name, **result)


def _both(first: Callable[..., None], second: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        first(*args)
        return second(*args)

    return call


def _is_unloaded(test: Any) -> bool:
    """Whether the test is the loader's stand-in for a module that failed or was skipped on import."""
    return type(test).__module__ == "unittest.loader"


def _tests(suite: Any) -> Iterator[Any]:
    for each in suite:
        yield from _tests(each) if isinstance(each, unittest.BaseTestSuite) else [each]


def _prune(suite: Any, keep: Callable[[Any], bool]) -> None:
    suite._tests = [each for each in suite if isinstance(each, unittest.BaseTestSuite) or keep(each)]
    for each in suite:
        if isinstance(each, unittest.BaseTestSuite):
            _prune(each, keep)


def _failure(outcome: str, error: Any) -> dict[str, Any]:
    text = "".join(traceback.format_exception(*error))
    # The loader wraps an import's error, whose traceback becomes the message.
    message = "".join(traceback.format_exception_only(*error[:2]))
    is_wrapped = "Failed to import test module" in message or issubclass(error[0], SyntaxError)
    return {"outcome": outcome, "message": "" if is_wrapped else message[:MAX_TEXT], "text": clipped(text)}


def _import(channel: Channel, file: str) -> Any:
    """Import a file from the first folder above it that is no package."""
    path = channel.root / file
    home = next(folder for folder in path.parents if folder == channel.root or not (folder / "__init__.py").exists())
    if str(home) not in sys.path:
        sys.path.insert(0, str(home))
    module = importlib.import_module(".".join(path.relative_to(home).with_suffix("").parts))
    if channel.relative(module.__file__) != file:
        raise ImportError(f"{channel.relative(module.__file__)} has the same module name. Add an __init__.py.")
    return module


def _run_files(channel: Channel) -> int:
    """Load and run the files in the order of `unittest`'s discovery. Returns the exit code."""
    suite, broken = unittest.TestSuite(), False
    for file in sorted(channel.rank, key=lambda file: file.split("/")):
        channel.emit("collecting", id=file)
        try:
            suite.addTest(unittest.defaultTestLoader.loadTestsFromModule(_import(channel, file)))
        except unittest.SkipTest as skip:
            channel.emit("collected", id=file, outcome="skipped", message=str(skip))
        except Exception:
            channel.emit("collected", id=file, **_failure("failed", sys.exc_info()))
            broken = True
        else:
            channel.emit("collected", id=file, outcome="passed")
    return int(not unittest.TextTestRunner().run(suite).wasSuccessful() or broken)


def _run_script(channel: Channel, words: list[str]) -> None:
    if words[0] == "-m":
        sys.argv, sys.path[0] = words[1:], str(channel.root)
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = words, str((channel.root / words[0]).parent)
        runpy.run_path(str(channel.root / words[0]), run_name="__main__")


def main() -> None:
    channel = Channel(os.environ.pop("M2M_REQUEST"), Path.cwd())
    Listener(channel).install()
    try:
        if sys.argv[1:]:
            _run_script(channel, sys.argv[1:])
        else:
            sys.exit(_run_files(channel))
    finally:
        channel.emit("end")


if __name__ == "__main__":
    main()
