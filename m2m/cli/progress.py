"""Progress on standard error: live on a terminal, and plain lines anywhere else."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from m2m.util.progress import Progress, Step

if TYPE_CHECKING:
    import rich.progress

QUIET_SECONDS = 30.0
"""How often a piped step says how far it is: enough to show a CI log's reader that it is alive."""
_WORTH_A_LINE = 2.0


@dataclass
class _Reporting(Step):
    report: Callable[[int, int], None]

    def update(self, done: int, total: int) -> None:
        self.report(done, total)


@dataclass
class PlainProgress(Progress):
    clock: Callable[[], float] = time.monotonic
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _told: set[str] = field(default_factory=set)

    @contextmanager
    def step(self, title: str) -> Iterator[Step]:
        last = self.clock()

        def report(done: int, total: int) -> None:
            nonlocal last
            if self.clock() - last >= QUIET_SECONDS:
                last = self.clock()
                self._say(f"{title}: {done}/{total}")

        self._say(title)
        yield _Reporting(report)

    def notice(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._say(f"note: {text}")

    def _say(self, line: str) -> None:
        with self._lock:
            print(_printable(line), file=sys.stderr, flush=True)


class LiveProgress(Progress):
    """A line for each running step. It is drawn only while one runs, so other output never meets it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._display: rich.progress.Progress | None = None
        self._told: set[str] = set()

    @contextmanager
    def step(self, title: str) -> Iterator[Step]:
        started, title = time.monotonic(), _printable(title)
        with self._lock:
            display = self._display = self._display or _start_display()
            task = display.add_task(title, total=None, count="")
        try:
            yield _Reporting(
                lambda done, total: display.update(task, completed=done, total=total, count=f"{done}/{total}")
            )
            if (seconds := time.monotonic() - started) >= _WORTH_A_LINE:
                display.console.print(f"{title} ({seconds:.0f} s)", style="dim")
        finally:
            with self._lock:
                display.remove_task(task)
                if not display.tasks:
                    display.stop()
                    self._display = None

    def notice(self, text: str) -> None:
        with self._lock:
            if text in self._told:
                return
            self._told.add(text)
            if self._display:
                self._display.console.print(f"note: {_printable(text)}")
            else:
                print(f"note: {_printable(text)}", file=sys.stderr)


def terminal_progress() -> Progress:
    return LiveProgress() if sys.stderr.isatty() and os.environ.get("TERM") != "dumb" else PlainProgress()


def _start_display() -> "rich.progress.Progress":
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.SpinnerColumn(finished_text=" "),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=16),
        progress.TextColumn("{task.fields[count]}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True, markup=False, highlight=False, emoji=False),
        transient=True,
        redirect_stdout=False,
    )
    display.start()
    return display


def _printable(text: str) -> str:
    """The text without control sequences, which could give commands to the terminal or a CI runner."""
    plain = "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)
    return plain.replace("\n", "\n  | ").replace("##[", "## [")
