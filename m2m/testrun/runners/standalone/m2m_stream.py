"""A pytest plugin that runs what m2m asks for, and writes a JSON line for each thing that happens.

It runs in the project's environment, so it needs only the standard library, Python 3.8 and pytest 7.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Generator
from json import dumps, loads
from os import getpid, write  # bound now, since a test may replace them in `os`
from pathlib import Path
from typing import Any

import pytest

_MAX_TEXT = 6000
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


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    # Taken out of the environment, so that a pytest started by a test does not answer in our place.
    request = os.environ.pop("M2M_REQUEST", None)
    if request:
        for name, value in _FORCED.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        config.pluginmanager.register(Stream(loads(Path(request).read_bytes()), config.rootpath))
    yield


class Stream:
    def __init__(self, request: dict[str, Any], root: Path) -> None:
        self.root = root
        self.pid = getpid()
        self.events = os.open(request["events"], os.O_WRONLY | os.O_APPEND)
        self.rank = {file: rank for rank, file in enumerate(request["files"])}
        self.folders = {folder.as_posix() for file in self.rank for folder in Path(file).parents}
        self.others: bool = request["others"]
        self.skip = set(request["skip"])
        self.exclude = re.compile(request["exclude"])
        self.ids = None if request["ids"] is None else set(request["ids"])
        self.packages: list[str] = request["packages"]
        self.result: dict[str, Any] = {}

    def emit(self, kind: str, **fields: Any) -> None:
        if getpid() == self.pid:
            write(self.events, dumps({"kind": kind, **fields}, ensure_ascii=False).encode(errors="replace") + b"\n")

    def relative(self, path: object) -> str:
        return Path(os.path.relpath(str(path), self.root)).as_posix()

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        path = self.relative(collection_path)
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
            self.emit("blocked", id=self.relative(Path(error.path).parent), **_explain(report))  # type: ignore[union-attr]
        else:
            self.emit("collected", id=collector.nodeid, outcome=report.outcome, **_explain(report))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, Any, None]:
        yield
        items[:] = [item for item in items if self.wanted(item.nodeid)]
        items.sort(key=lambda item: self.rank.get(_file(item.nodeid), len(self.rank)))
        self.emit("found", ids=[item.nodeid for item in items])
        if self.ids is not None:
            items[:] = [item for item in items if item.nodeid in self.ids or _file(item.nodeid) in self.ids]
        origins = [getattr(sys.modules.get(name), "__file__", None) for name in self.packages]
        self.emit("origins", ids=[origin for origin in origins if isinstance(origin, str)])
        self.emit("queued", ids=[item.nodeid for item in items])

    def wanted(self, nodeid: str) -> bool:
        file = _file(nodeid)
        return (file in self.rank or (self.others and file not in self.skip)) and not self.exclude.match(nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.result = {"outcome": "not-run", "seconds": 0.0}
        self.emit("started", id=nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.result["seconds"] = self.result.get("seconds", 0.0) + report.duration
        if self.result.get("outcome") in ("failed", "error"):
            return
        if report.failed:
            self.result.update(_explain(report), outcome="failed" if report.when == "call" else "error")
        elif report.skipped:
            self.result.update(_explain(report), outcome="skipped")
        elif report.passed and report.when == "call":
            self.result.update(outcome="passed", message="")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.emit("finished", id=nodeid, **self.result)

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self.emit("end")


def _file(nodeid: str) -> str:
    return nodeid.partition("::")[0]


def _explain(report: pytest.TestReport | pytest.CollectReport) -> dict[str, str]:
    if report.passed:
        return {}
    if hasattr(report, "wasxfail"):
        return {"message": f"Expected to fail. {report.wasxfail}"}
    if isinstance(report.longrepr, tuple):
        return {"message": report.longrepr[2][:_MAX_TEXT]}
    text = report.longreprtext
    return {
        "message": getattr(getattr(report.longrepr, "reprcrash", None), "message", "")[:_MAX_TEXT],
        "text": text if len(text) < 2 * _MAX_TEXT else f"{text[:_MAX_TEXT]}\n{text[-_MAX_TEXT:]}",
        "stderr": report.capstderr[-_MAX_TEXT:],
    }
