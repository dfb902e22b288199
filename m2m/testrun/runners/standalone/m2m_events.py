"""What m2m asks of a test process, and the JSON lines in which the process answers. Needs only Python 3.8."""

from __future__ import annotations

import os
import re
import sys
from collections import Counter
from json import dumps, loads
from os import getpid, write  # bound now, since a test may replace them in `os`
from pathlib import Path
from typing import Any

MAX_TEXT = 6000
MAX_OUTPUT = 250_000


class Channel:
    def __init__(self, request_file: str, root: Path) -> None:
        request = loads(Path(request_file).read_bytes())
        self.root = root
        self.pid = getpid()
        self.events = os.open(request["events"], os.O_WRONLY | os.O_APPEND)
        self.rank = {file: rank for rank, file in enumerate(request["files"])}
        self.reorder: bool = request["reorder"]
        self.others: bool = request["others"]
        self.skip = set(request["skip"])
        self.exclude = re.compile(request["exclude"])
        self.ids = None if request["ids"] is None else set(request["ids"])
        self.spared = set(request["spared"])
        self.tracer: Any = getattr(sys.modules.get("m2m_trace"), "tracer", None)
        self.subtests: Counter[tuple[str, str]] = Counter()

    def emit(self, kind: str, **fields: Any) -> None:
        if getpid() == self.pid:
            if self.tracer:
                self.tracer.follow(kind, fields.get("id", ""))
            write(self.events, dumps({"kind": kind, **fields}, ensure_ascii=False).encode(errors="replace") + b"\n")

    def subtest(self, test: str, label: str, result: dict[str, Any]) -> None:
        """Report a subtest, unless it passed. Those of one label are told apart by their number."""
        label = re.sub(r"0x[0-9a-fA-F]{6,}", "0x", label)
        self.subtests[test, label] += 1
        if result["outcome"] != "passed":
            self.emit("subtest", id=test, label=label, number=self.subtests[test, label], **result)

    def relative(self, path: object) -> str:
        return Path(os.path.relpath(str(path), self.root)).as_posix()

    def is_wanted(self, test: str) -> bool:
        """Whether a test is in this process's share of the suite."""
        file = file_of(test)
        return (file in self.rank or (self.others and file not in self.skip)) and not self.exclude.match(test)

    def is_to_run(self, test: str) -> bool:
        return test not in self.spared and (self.ids is None or test in self.ids or file_of(test) in self.ids)


def file_of(test: str) -> str:
    return test.partition("::")[0]


def clipped(text: str, each_end: int = MAX_TEXT) -> str:
    return text if len(text) < 2 * each_end else f"{text[:each_end]}\n{text[-each_end:]}"
