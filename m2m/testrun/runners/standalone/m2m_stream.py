"""A pytest plugin that runs what m2m asks for, and writes a JSON line for each thing that happens.

It runs in the project's environment, so it needs only the standard library, Python 3.8 and pytest 4.6.
"""

from __future__ import annotations

import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from m2m_events import MAX_OUTPUT, MAX_TEXT, Channel, clipped, file_of

# Each of these would end the run early, wait for a person, or move the tests out of this process.
_FORCED = {
    "maxfail": 0,
    "continue_on_collection_errors": True,
    "stepwise": False,
    "stepwise_skip": False,
    "stepwise_reset": False,
    "lf": False,
    "failedfirst": False,
    "newfirst": False,
    "usepdb": False,
    "trace": False,
    "looponfail": False,
    "numprocesses": 0,
    "dist": "no",
    "tbstyle": "short",
    "showlocals": False,
    "color": "no",
}
# Plugins that shuffle the tests must do so in the same way in every run.
_SEEDS = {"randomly_seed": 1, "random_order_seed": "1"}


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    # pytest-cov would take the place of the tracer.
    if "M2M_TRACE" in os.environ and hasattr(early_config.known_args_namespace, "no_cov"):
        early_config.known_args_namespace.no_cov = True
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    # Taken out of the environment, so that a pytest started by a test does not answer in our place.
    request = os.environ.pop("M2M_REQUEST", None)
    if request:
        for name, value in _FORCED.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        for name, value in _SEEDS.items():
            if str(getattr(config.option, name, "")).startswith("default"):
                setattr(config.option, name, value)
        root = getattr(config, "rootpath", None) or Path(str(config.rootdir))  # type: ignore[attr-defined]
        config.pluginmanager.register(Stream(request, root))
    yield


class Stream(Channel):  # type: ignore[misc]
    def __init__(self, request_file: str, root: Path) -> None:
        super().__init__(request_file, root)
        self.folders = {folder.as_posix() for file in self.rank for folder in Path(file).parents}
        self.result: dict[str, Any] = {}
        self.fixtures: list[Any] = []
        """The shared fixtures that are being set up."""

    # pytest goes by the names of a hook's parameters, and its release 7 renamed this one.
    if hasattr(pytest, "version_tuple"):

        @pytest.hookimpl(tryfirst=True)
        def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
            return self.is_ignored(self.relative(collection_path))

    else:

        @pytest.hookimpl(tryfirst=True)
        def pytest_ignore_collect(self, path: object) -> bool | None:  # type: ignore[misc]
            return self.is_ignored(self.relative(path))

    def is_ignored(self, path: str) -> bool | None:
        if path in self.rank or path in self.folders:
            return None
        return True if not self.others or path in self.skip or self.exclude.match(path) else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        self.emit("collecting", id=collector.nodeid)
        outcome = yield
        if outcome.excinfo:
            return
        report = outcome.get_result()
        error = getattr(getattr(getattr(report, "call", None), "excinfo", None), "value", None)
        if type(error).__name__ == "ConftestImportFailure":
            self.emit("blocked", id=self.relative(Path(str(error.path)).parent), **_explain(report))  # type: ignore[union-attr]
        else:
            self.emit("collected", id=collector.nodeid, outcome=report.outcome, **_explain(report))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, Any, None]:
        yield
        items[:] = [item for item in items if self.is_wanted(item.nodeid)]
        if self.reorder:
            items.sort(key=lambda item: self.rank.get(file_of(item.nodeid), len(self.rank)))
        self.emit("found", ids=[item.nodeid for item in items])
        items[:] = [item for item in items if self.is_to_run(item.nodeid)]
        self.emit("queued", ids=[item.nodeid for item in items])
        # A part of the suite cannot reach pytest-cov's threshold for the whole, which would change the exit code.
        coverage = getattr(config.pluginmanager.get_plugin("_cov"), "options", None)
        if coverage:
            coverage.cov_fail_under = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.result = {"outcome": "not-run", "seconds": 0.0}
        self.emit("started", id=nodeid)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """A fixture that is kept runs once, and counts for every test that gets it."""
        if not self.tracer or fixturedef.scope == "function":
            yield
            return
        self.fixtures.append(fixturedef)
        self.tracer.follow("fixture", _fixture_name(fixturedef))
        outcome = yield
        self.fixtures.pop()
        if not outcome.excinfo:
            self.tracer.state.add(outcome.get_result(), frozenset([fixturedef.argname]))
        self.tracer.follow(*(("fixture", _fixture_name(self.fixtures[-1])) if self.fixtures else ("resumed", "")))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        if self.tracer and call.when != "teardown":
            for fixture in getattr(getattr(item, "_request", None), "_fixture_defs", {}).values():
                if getattr(fixture, "scope", "") != "function":
                    self.tracer.note("fixture", _fixture_name(fixture))
        # pytest sets this attribute where a `skip` or `skipif` mark applies.
        if call.when == "setup" and call.excinfo and getattr(call.excinfo.value, "_use_item_location", False):
            self.result["marked"] = True

    # First, since pytest's terminal rewrites the report of a test that passed and has a failed subtest.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        outcome = "error" if report.failed and report.when != "call" else report.outcome
        label = getattr(report, "_sub_test_description", None) or getattr(report, "sub_test_description", None)
        if label:
            self.subtest(report.nodeid, label(), {"outcome": outcome, **_explain(report)})
            return
        self.result["seconds"] = self.result.get("seconds", 0.0) + report.duration
        if self.result.get("outcome") in ("failed", "error"):
            if report.failed:
                self.emit("teardown", id=report.nodeid, outcome=outcome, **_explain(report))
        elif report.failed or report.skipped:
            self.result.update(_explain(report), outcome=outcome)
        elif report.passed and report.when == "call":
            self.result.update(outcome="passed", message="")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.emit("finished", id=nodeid, **self.result)

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self.emit("end")


def _fixture_name(fixture: Any) -> str:
    return f"{getattr(fixture, 'baseid', '')}::{getattr(fixture, 'argname', '')}"


def _explain(report: pytest.TestReport | pytest.CollectReport) -> dict[str, str]:
    if report.passed:
        return {}
    if hasattr(report, "wasxfail"):
        return {"message": f"Expected to fail. {report.wasxfail}"}
    if isinstance(report.longrepr, tuple):
        return {"message": report.longrepr[2][:MAX_TEXT]}
    output = "\n".join(text for _, text in report.sections)
    return {
        "message": getattr(getattr(report.longrepr, "reprcrash", None), "message", "")[:MAX_TEXT],
        "text": clipped(report.longreprtext),
        "stderr": report.capstderr[-MAX_TEXT:],
        # Only a traceback makes the whole of it worth sending.
        "output": clipped(output, MAX_OUTPUT if 'File "' in output else 100),
    }
