"""Running pytest until every test has reported, however often the process dies on the way."""

import math
import shutil
import signal
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import msgspec

from m2m.model.testing import Outcome
from m2m.testrun.environments.environment import Environment
from m2m.testrun.results import RawResult, Run, file_of, pattern
from m2m.testrun.runners.failures import BROKEN_CONFTEST, failure
from m2m.testrun.runners.process import Child, Supervisor
from m2m.util.ansi import strip_ansi
from m2m.util.progress import Step

# Importing a large library may take longer than any one test is allowed to.
STARTUP_SECONDS = 60
IMPORT_SECONDS = 10
_EXIT_SECONDS = 2
_FULL_DISK = 2**20


@dataclass(frozen=True)
class RunRequest:
    files: tuple[str, ...]
    """The test files, in the order in which to run them."""
    others: bool = False
    """Whether to go on with any other tests that pytest finds, outside the files and folders of `skip`."""
    skip: frozenset[str] = frozenset()
    ids: frozenset[str] | None = None
    """If given, only these tests, and the tests of these files, are run. The rest are just collected."""

    @classmethod
    def of(cls, tests: Iterable[str]) -> "RunRequest":
        """Just these tests. They are asked for by file, since one id that has gone would make pytest run nothing."""
        ids = list(tests)
        return cls(tuple(dict.fromkeys(map(file_of, ids))), ids=frozenset(ids))


class _Event(msgspec.Struct):
    kind: str
    id: str = ""
    ids: list[str] = []
    outcome: Outcome = Outcome.NOT_RUN
    seconds: float = 0.0
    message: str = ""
    text: str = ""
    stderr: str = ""


@dataclass(frozen=True)
class Runner:
    environment: Environment
    supervisor: Supervisor
    paths: tuple[str, ...]
    """Where pytest looks for tests."""
    args: tuple[str, ...]
    exclude: tuple[str, ...]
    timeout: float
    deadline: float = math.inf
    """The value of `time.monotonic` at which to give up."""

    def run(self, request: RunRequest, step: Step | None = None) -> Run:
        run = Run()
        paths = [path for path in self.paths if (self.environment.folder / path).exists()]
        pending: RunRequest | None = request
        while pending and (arguments := self._arguments(paths, pending)):
            attempt = _Attempt(self, pending, run, step or Step())
            attempt.execute(arguments)
            pending = attempt.remainder()
            for folder in attempt.blocked:
                paths = _around(folder, paths, request.files)
        return run

    def _arguments(self, paths: list[str], request: RunRequest) -> list[str]:
        """pytest imports whatever it is given by name, so it is given only what leads to a wanted test."""
        leading = {*request.files, *(str(above) for file in request.files for above in PurePosixPath(file).parents)}
        others = {path for path in paths if path not in request.skip and not pattern(self.exclude).match(path)}
        return [path for path in paths if path in leading or (request.others and path in others)]


@dataclass
class _Attempt:
    """One pytest process. It adds what it learns to `run`."""

    runner: Runner
    request: RunRequest
    run: Run
    step: Step
    current: _Event | None = None
    """The test or collector that has started and not finished."""
    queued: list[str] | None = None
    blocked: list[str] = field(default_factory=list)
    """The folders whose conftest cannot be imported."""
    ended: bool = False
    advanced: bool = False
    """Whether it settled anything, so that another process would get further."""
    cause: str = ""
    patience: float = STARTUP_SECONDS
    done_before: int = 0

    def execute(self, paths: list[str]) -> None:
        runner, environment = self.runner, self.runner.environment
        events, request = environment.scratch / "events.jsonl", environment.scratch / "request.json"
        events.write_bytes(b"")
        exclude = pattern(runner.exclude).pattern
        extras = {"events": str(events), "exclude": exclude, "packages": environment.packages}
        request.write_bytes(msgspec.json.encode(msgspec.to_builtins(self.request) | extras))
        options = ("-p", "m2m_stream", f"--rootdir={environment.folder}", *runner.args)
        command = [str(environment.python), "-m", "pytest", *options, *(f"./{path}" for path in paths)]
        variables = {**environment.variables, "M2M_REQUEST": str(request)}
        with (
            runner.supervisor.start(command, environment.folder, variables, environment.log) as child,
            events.open("rb") as stream,
        ):
            code = self._follow(child, stream.read)
            self._conclude(code, environment.shorten(strip_ansi(child.output())))

    def _follow(self, child: Child, read: Callable[[], bytes]) -> int | None:
        """Take in events until the process ends. None if it falls silent for too long."""
        decoder, rest, heard = msgspec.json.Decoder(_Event), b"", time.monotonic()
        self.patience = max(self.runner.timeout, STARTUP_SECONDS)
        while True:
            code = child.poll()
            *lines, rest = (rest + read()).split(b"\n")
            for line in lines:
                try:
                    self._take(decoder.decode(line))
                except (msgspec.DecodeError, UnicodeDecodeError):
                    self.run.problem = "A test wrote into the stream of results."
            now = time.monotonic()
            heard = now if lines else heard
            if code is not None or now > min(heard + self.patience, self.runner.deadline):
                return code

    def _take(self, event: _Event) -> None:
        match event.kind:
            case "collecting":
                self.current, self.patience = event, max(self.runner.timeout, IMPORT_SECONDS)
            case "started":
                self.current, self.patience = event, self.runner.timeout
            case "collected":
                self.current = None
                self._collected(event)
            case "blocked":
                self.current = None
                self._block(event.id, self._result(event))
            case "found":
                self.run.found = list(dict.fromkeys([*self.run.found, *event.ids]))
            case "origins":
                self.run.problem = self.runner.environment.impostor(event.ids) or self.run.problem
            case "queued":
                self.queued, self.done_before = event.ids, len(self.run.results)
            case "finished":
                self.current, self.patience = None, max(self.runner.timeout, IMPORT_SECONDS)
                self._settle(self._result(event))
                self.step.update(len(self.run.results), self.done_before + len(self.queued or ()))
            case "end":
                self.ended, self.patience = True, _EXIT_SECONDS

    def _collected(self, event: _Event) -> None:
        if self._is_folder(event.id):
            if event.outcome is not Outcome.PASSED:
                self._block(event.id or ".", self._result(event))
        elif event.outcome is Outcome.PASSED:
            self.run.files.add(file_of(event.id))
        else:
            outcome = Outcome.ERROR if event.outcome is Outcome.FAILED else event.outcome
            self._settle(msgspec.structs.replace(self._result(event), outcome=outcome))

    def _conclude(self, code: int | None, output: str) -> None:
        """Lay the end of the process on whatever was running at the time."""
        said = failure("", Outcome.NOT_RUN, output)
        if code is None and time.monotonic() > self.runner.deadline:
            self.advanced, self.run.problem = False, "The time ran out."
        elif self.current:
            result = _interruption(self.current.id, code, self.patience, said)
            if self._is_folder(result.id):
                self._block(result.id or ".", result)
            else:
                self._settle(result)
        elif self.queued is None and (conftest := BROKEN_CONFTEST.search(output)):
            self._block(conftest[1] or ".", said)
        elif self.queued is not None and not self.ended and all(test in self.run.results for test in self.queued):
            self.run.problem = f"After the last test, pytest {_ending(code, self.patience)}."
        self.cause = f"pytest {_ending(code, self.patience)}: {said.error}".rstrip(": ")
        if code and shutil.disk_usage(self.runner.environment.scratch).free < _FULL_DISK:
            # pytest's own word on it could not be written either.
            self.cause += ". No space left on device: free some, or move M2M_CACHE_DIR."
        if self.queued is None and not self.advanced:
            for file in self.request.files:
                self.run.results.setdefault(file, msgspec.structs.replace(said, id=file, error=self.cause))
            self.run.problem = self.run.problem or self.cause

    def remainder(self) -> RunRequest | None:
        """What is left for another process."""
        results = self.run.results
        if self.queued is None or self.blocked:
            # Before pytest 8, a broken conftest ends the whole collection, so the other files get another chance.
            if not self.advanced or "." in self.blocked:
                return None
            if not self.queued:
                files = tuple(file for file in self.request.files if file not in results)
                return replace(self.request, files=files, skip=self.request.skip | set(results) | set(self.blocked))
        left = [test for test in self.queued or () if test not in results]
        if self.advanced and left:
            return RunRequest.of(left)
        # A test that the first process found may be missing from a later one.
        asked = () if self.request.ids is None else (test for test in self.run.found if test in self.request.ids)
        for test in (*left, *asked):
            results.setdefault(test, RawResult(test, Outcome.NOT_RUN, error=self.cause))
        return None

    def _block(self, folder: str, cause: RawResult) -> None:
        skipped = cause.outcome is Outcome.SKIPPED
        conftest = (PurePosixPath(folder) / "conftest.py").as_posix()
        error = cause.error if skipped else f"{conftest} could not be imported: {cause.error}"
        under = pattern([folder])
        for file in [file for file in self.request.files if under.match(file)] or [conftest]:
            outcome = Outcome.SKIPPED if skipped else Outcome.NOT_RUN
            self._settle(msgspec.structs.replace(cause, id=file, outcome=outcome, error=error))
        self.blocked.append(folder)

    def _settle(self, result: RawResult) -> None:
        self.advanced = self.advanced or result.id not in self.run.results
        self.run.add(result)

    def _result(self, event: _Event) -> RawResult:
        if event.outcome is Outcome.PASSED:
            return RawResult(event.id, event.outcome, event.seconds)
        shorten = self.runner.environment.shorten
        texts = (shorten(event.text), shorten(event.message), shorten(event.stderr))
        return failure(event.id, event.outcome, *texts, seconds=event.seconds)

    def _is_folder(self, node: str) -> bool:
        return "::" not in node and (self.runner.environment.folder / node).is_dir()


def _interruption(test: str, code: int | None, patience: float, said: RawResult) -> RawResult:
    if code is None:
        return RawResult(test, Outcome.TIMEOUT, patience, f"No result after {patience:g} seconds.")
    return RawResult(test, Outcome.CRASHED, error=f"The test process {_ending(code, patience)}.", detail=said.error)


def _ending(code: int | None, patience: float) -> str:
    if code is None:
        return f"was silent for {patience:g} seconds"
    if code - 128 in signal.Signals.__members__.values():
        return f"was killed by {signal.Signals(code - 128).name}"
    return f"exited with code {code}"


def _around(folder: str, paths: list[str], files: Iterable[str]) -> list[str]:
    """Arguments that lead to the other files without making pytest load the conftest of `folder` at its start."""
    inside, above = pattern([folder]), {parent.as_posix() for parent in PurePosixPath(folder).parents}
    kept = [path for path in paths if path not in above and not inside.match(path)]
    opened = pattern(path for path in paths if path in above)
    for file in files:
        if opened.match(file) and not inside.match(file):
            steps = (*reversed(PurePosixPath(file).parents), Path(file))
            kept.append(next(step.as_posix() for step in steps if step.as_posix() not in above))
    return list(dict.fromkeys(kept))
