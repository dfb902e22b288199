"""Starting the project's code: without our secrets, and so that none of it outlives the run."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from m2m.util.errors import RunError

STANDALONE = Path(__file__).parent / "standalone"

_POLL = 0.02
_TAIL = 20_000


class Cancelled(Exception):
    """The run was interrupted in another thread."""


@dataclass(frozen=True)
class Child:
    _watchdog: "subprocess.Popen[bytes]"
    _cancelled: threading.Event
    _log: Path
    _start: int

    def poll(self) -> int | None:
        """Wait a moment, and give the exit code if there is one. Death by a signal is 128 plus its number."""
        if self._cancelled.wait(_POLL):
            raise Cancelled
        return self._watchdog.poll()

    def output(self) -> str:
        """The end of what it has printed."""
        with self._log.open("rb") as file:
            file.seek(max(self._start, self._log.stat().st_size - _TAIL))
            return file.read(_TAIL).decode(errors="replace")


@dataclass(frozen=True)
class Supervisor:
    """Starts processes from any thread. Setting `cancelled` ends them all."""

    cancelled: threading.Event = field(default_factory=threading.Event)

    @contextmanager
    def start(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str], log: Path, stdout: Path | None = None
    ) -> Iterator[Child]:
        """On leaving, the process and all that it started are dead."""
        if os.name != "posix":
            raise RunError("Running tests needs Linux or macOS.", "Use WSL, or pass --no-tests.")
        with log.open("ab") as output, (stdout or log).open("ab") as printed:
            start = output.tell()
            watchdog = subprocess.Popen(
                [sys.executable, "-I", "-S", STANDALONE / "watchdog.py", *command],
                cwd=cwd,
                env=env,
                stdin=subprocess.PIPE,
                stdout=printed,
                stderr=output,
                start_new_session=True,
            )
        try:
            yield Child(watchdog, self.cancelled, log, start)
        finally:
            assert watchdog.stdin is not None
            with suppress(OSError):
                watchdog.stdin.close()
            watchdog.wait()

    def run(self, command: Sequence[str], cwd: Path, env: Mapping[str, str], log: Path) -> tuple[int, str]:
        """The exit code of a command, and the end of its output."""
        with self.start(command, cwd, env, log) as child:
            while (code := child.poll()) is None:
                pass
            return code, child.output()
