"""What every kind of runner is given: the tests to run, and how to start a process for them."""

import signal
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from m2m.config.tests import TestSettings
from m2m.model.testing import parent_of
from m2m.testrun.environments.environment import Environment
from m2m.testrun.plan import Selection
from m2m.testrun.results import file_of
from m2m.testrun.runners.process import Child, Supervisor
from m2m.util.ansi import strip_ansi


@dataclass(frozen=True)
class RunRequest:
    files: tuple[str, ...]
    """The test files to load."""
    others: bool = False
    """Whether to go on with any other tests that the runner finds, outside the files and folders of `skip`."""
    skip: frozenset[str] = frozenset()
    ids: frozenset[str] | None = None
    """If given, only these tests, and the tests of these files, are run. The rest are just collected."""
    spared: frozenset[str] = frozenset()
    """Tests that are just collected, whatever `ids` says."""
    traced: bool = False
    """Whether to note which code each test runs."""

    @classmethod
    def of(cls, tests: Iterable[str]) -> "RunRequest":
        """Just these tests. They are asked for by file, since one id that has gone would make pytest run nothing."""
        ids = list(map(parent_of, tests))
        return cls(tuple(dict.fromkeys(map(file_of, ids))), ids=frozenset(ids))


@dataclass(frozen=True)
class Launch:
    """The setting of one run, which may take several processes."""

    environment: Environment
    supervisor: Supervisor
    settings: TestSettings
    selection: Selection
    exclude: tuple[str, ...]
    variables: Mapping[str, str]
    deadline: float

    def start(self, command: Sequence[str], **variables: str) -> AbstractContextManager[Child]:
        environment = self.environment
        return self.supervisor.start(command, environment.folder, {**self.variables, **variables}, environment.log)

    def shorten(self, text: str) -> str:
        """Text without colours, and without the folders that differ from run to run."""
        return self.environment.shorten(strip_ansi(text)).replace(self.variables["TMPDIR"], "/tmp")


def ending(code: int | None, patience: float) -> str:
    """How a process ended, as the predicate of a sentence. `code` is None if it was given up on."""
    if code is None:
        return f"was silent for {patience:g} seconds"
    if code - 128 in signal.Signals.__members__.values():
        return f"was killed by {signal.Signals(code - 128).name}"
    return f"exited with code {code}"
