"""Running tests in an environment, with whichever runner the project uses."""

import math
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from m2m.config.tests import TestSettings
from m2m.testrun.environments.environment import Environment
from m2m.testrun.plan import Selection
from m2m.testrun.record.traces import start_tracing
from m2m.testrun.results import Run
from m2m.testrun.runners.command import run_command
from m2m.testrun.runners.imports import check_imports
from m2m.testrun.runners.launch import Launch, RunRequest
from m2m.testrun.runners.process import STANDALONE, Supervisor
from m2m.testrun.runners.starting_files import StartingFiles
from m2m.testrun.runners.stream import run_streaming
from m2m.util.progress import Step

_HELPERS = ("sitecustomize.py", "m2m_events.py", "m2m_unittest.py", "m2m_django.py", "m2m_trace.py", "m2m_state.py")


@dataclass(frozen=True)
class Runner:
    """Runs tests, each time from the same files, so that two runs differ only in what is being compared."""

    environment: Environment
    supervisor: Supervisor
    settings: TestSettings
    selection: Selection
    exclude: tuple[str, ...]
    starting_files: StartingFiles
    deadline: float = math.inf
    """The value of `time.monotonic` at which to give up."""

    @classmethod
    def of(
        cls,
        environment: Environment,
        supervisor: Supervisor,
        settings: TestSettings,
        selection: Selection,
        exclude: tuple[str, ...],
    ) -> "Runner":
        """A runner for an environment in which no test has run yet."""
        scratch = environment.scratch
        (scratch / "helpers").mkdir(exist_ok=True)
        for name in _HELPERS:
            shutil.copy(STANDALONE / name, scratch / "helpers")
        files = StartingFiles([environment.folder, scratch / "home", scratch / "upstream"], scratch / "start")
        return cls(environment, supervisor, settings, selection, exclude, files)

    def run(self, request: RunRequest, step: Step | None = None) -> Run:
        self.starting_files.restore()
        notes = self.environment.scratch / "imports.tsv"
        notes.write_bytes(b"")
        # Not under `scratch`, whose path is too long for a socket's.
        with tempfile.TemporaryDirectory(prefix="m2m", ignore_cleanup_errors=True) as temporary:
            variables = self._variables(notes, temporary) | (start_tracing(self.environment) if request.traced else {})
            launch = Launch(
                self.environment, self.supervisor, self.settings, self.selection, self.exclude, variables, self.deadline
            )
            run = (
                run_command(launch, request)
                if self.settings.command
                else run_streaming(launch, request, step or Step())
            )
        check_imports(notes, self.environment, run)
        return run

    def _variables(self, notes: Path, temporary: str) -> dict[str, str]:
        environment = self.environment
        # One hash seed gives sets, and the tests that are made from them, the same order in every run.
        variables = {"PYTHONHASHSEED": "1", **environment.variables}
        if "TMPDIR" not in environment.extra_variables:
            variables["TMPDIR"] = temporary
        return variables | {
            "PYTHONPATH": os.pathsep.join([str(environment.scratch / "helpers"), variables["PYTHONPATH"]]),
            "M2M_IMPORTS": str(notes),
            "M2M_PACKAGES": " ".join(environment.packages),
        }
