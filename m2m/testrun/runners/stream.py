"""Running pytest or `unittest` until every test has reported, however often the process dies on the way."""

import shutil
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import msgspec

from m2m.model.testing import Outcome
from m2m.testrun.results import FAILING, RawResult, Run, file_of, pattern, subtest_id, teardown_id
from m2m.testrun.runners.failures import BROKEN_CONFTEST, failure, printed_in
from m2m.testrun.runners.launch import Launch, RunRequest, ending
from m2m.testrun.runners.process import Child
from m2m.util.progress import Step

# Importing a large library may take longer than any one test is allowed to.
STARTUP_SECONDS = 60
IMPORT_SECONDS = 10
_EXIT_SECONDS = 2
_FULL_DISK = 2**20
_NO_TESTS = 5
_SIGNALS = 128
_NAMES = {"pytest": "pytest", "unittest": "unittest", "django": "Django's test runner"}


class _Event(msgspec.Struct):
    kind: str
    id: str = ""
    ids: list[str] = []
    outcome: Outcome = Outcome.NOT_RUN
    seconds: float = 0.0
    message: str = ""
    text: str = ""
    stderr: str = ""
    output: str = ""
    marked: bool = False
    label: str = ""
    number: int = 1


def run_streaming(launch: Launch, request: RunRequest, step: Step) -> Run:
    run = Run()
    paths = [path for path in launch.selection.paths if (launch.environment.folder / path).exists()]
    pending: RunRequest | None = request
    while pending and (command := _command(launch, paths, pending)):
        attempt = _Attempt(launch, pending, run, step)
        attempt.execute(command)
        pending = attempt.remainder()
        for folder in attempt.blocked:
            paths = _around(folder, paths, request.files)
    return run


def _command(launch: Launch, paths: list[str], request: RunRequest) -> list[str]:
    """The command of a process. Empty if there is nothing to run."""
    settings, environment = launch.settings, launch.environment
    if settings.framework != "pytest":
        script = settings.script or (("manage.py", "test") if settings.framework == "django" else ())
        words = (*script, *settings.args) if script else ()
        wanted = request.files or request.others
        return [str(environment.python), "-m", f"m2m_{settings.framework}", *words] if wanted else []
    # pytest imports whatever it is given by name, so it is given only what leads to a wanted test.
    leading = {*request.files, *(str(above) for file in request.files for above in PurePosixPath(file).parents)}
    others = {path for path in paths if path not in request.skip and not pattern(launch.exclude).match(path)}
    given = [f"./{path}" for path in paths if path in leading or (request.others and path in others)]
    options = ("-p", "m2m_stream", f"--rootdir={environment.folder}", *settings.args)
    return [str(environment.python), "-m", "pytest", *options, *given] if given else []


@dataclass
class _Attempt:
    """One test process. It adds what it learns to `run`."""

    launch: Launch
    request: RunRequest
    run: Run
    step: Step
    current: _Event | None = None
    """The test or collector that has started and not finished."""
    queued: list[str] | None = None
    blocked: list[str] = field(default_factory=list)
    """The folders whose conftest cannot be imported."""
    ended: bool = False
    failed: bool = False
    """Whether it reported a failure."""
    advanced: bool = False
    """Whether it settled anything, so that another process would get further."""
    cause: str = ""
    patience: float = STARTUP_SECONDS
    done_before: int = 0

    def execute(self, command: list[str]) -> None:
        launch, scratch = self.launch, self.launch.environment.scratch
        events, request = scratch / "events.jsonl", scratch / "request.json"
        events.write_bytes(b"")
        exclude = pattern(launch.exclude).pattern
        extras = {"events": str(events), "exclude": exclude, "reorder": launch.selection.independent}
        request.write_bytes(msgspec.json.encode(msgspec.to_builtins(self.request) | extras))
        with launch.start(command, M2M_REQUEST=str(request)) as child, events.open("rb") as stream:
            code = self._follow(child, stream.read)
            self._conclude(code, launch.shorten(child.output()))

    def _follow(self, child: Child, read: Callable[[], bytes]) -> int | None:
        """Take in events until the process ends. None if it falls silent for too long."""
        decoder, rest, heard = msgspec.json.Decoder(_Event), b"", time.monotonic()
        self.patience = max(self.launch.settings.timeout, STARTUP_SECONDS)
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
            if code is not None or now > min(heard + self.patience, self.launch.deadline):
                return code

    def _take(self, event: _Event) -> None:
        self.failed = self.failed or event.outcome in FAILING or event.kind == "blocked"
        match event.kind:
            case "collecting":
                self.current, self.patience = event, max(self.launch.settings.timeout, IMPORT_SECONDS)
            case "started":
                self.current, self.patience = event, self.launch.settings.timeout
            case "collected":
                self.current = None
                self._collected(event)
            case "blocked":
                self.current = None
                self._block(event.id, self._result(event))
            case "found":
                self.run.found = list(dict.fromkeys([*self.run.found, *event.ids]))
            case "subtest":
                self._add_part(subtest_id(event.id, event.label, event.number), event)
            case "teardown":
                self._add_part(teardown_id(event.id), event)
            case "queued":
                self.queued, self.done_before = event.ids, len(self.run.results)
            case "finished":
                self.current, self.patience = None, max(self.launch.settings.timeout, IMPORT_SECONDS)
                self._settle(self._result(event))
                self.step.update(len(self.run.results), self.done_before + len(self.queued or ()))
            case "end":
                self.ended, self.patience = True, _EXIT_SECONDS

    def _add_part(self, name: str, event: _Event) -> None:
        self.run.add(msgspec.structs.replace(self._result(event), id=name))

    def _collected(self, event: _Event) -> None:
        if self._is_folder(event.id):
            if event.outcome is not Outcome.PASSED:
                self._block(event.id or ".", self._result(event))
        elif event.outcome is Outcome.PASSED:
            self.run.files.add(file_of(event.id))
        else:
            outcome = Outcome.ERROR if event.outcome is Outcome.FAILED else event.outcome
            self._settle(msgspec.structs.replace(self._result(event), outcome=outcome, collecting=True))

    def _conclude(self, code: int | None, output: str) -> None:
        """Lay the end of the process on whatever was running at the time."""
        said = failure("", Outcome.NOT_RUN, output)
        end = f"{_NAMES[self.launch.settings.framework]} {ending(code, self.patience)}"
        if code is None and time.monotonic() > self.launch.deadline:
            self.advanced, self.run.problem = False, "The time ran out."
        elif self.current:
            result = _interruption(self.current.id, code, self.patience, said)
            if self._is_folder(result.id):
                self._block(result.id or ".", result)
            else:
                self._settle(result)
        elif self.queued is None and (conftest := BROKEN_CONFTEST.search(output)):
            self._block(conftest[1] or ".", said)
        elif self.queued is not None and all(test in self.run.results for test in self.queued):
            self.run.problem = self._disagreement(code, end, said.error) or self.run.problem
        self.cause = f"{end}: {said.error}".rstrip(": ")
        if code and shutil.disk_usage(self.launch.environment.scratch).free < _FULL_DISK:
            # pytest's own word on it could not be written either.
            self.cause += ". No space left on device: free some, or move M2M_CACHE_DIR."
        if self.queued is None and not self.advanced:
            for file in self.request.files:
                self.run.results.setdefault(file, msgspec.structs.replace(said, id=file, error=self.cause))
            self.run.problem = self.run.problem or self.cause

    def _disagreement(self, code: int | None, end: str, said: str) -> str:
        """What is wrong with the way in which the process ended, once all of its tests have reported."""
        if not self.ended:
            return f"After the last test, {end}."
        # A script may exit with its count of failures. A thread that a test left may keep the process alive.
        most = 1 if self.launch.settings.framework == "pytest" else _SIGNALS
        if code is None or (0 < code <= most if self.failed else code == 0):
            return ""
        if code == _NO_TESTS and not any(
            self.run.results[test].outcome is Outcome.PASSED for test in self.queued or ()
        ):
            return ""
        return f"The results have {'a' if self.failed else 'no'} failure, and yet {end}: {said}".rstrip(": ")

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
        wanted = (self.request.ids or frozenset()) - self.request.spared
        asked = (test for test in self.run.found if test in wanted)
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
        shorten = self.launch.shorten
        texts = (shorten(event.text), shorten(event.message), shorten(event.stderr))
        result = failure(
            event.id, event.outcome, *texts, seconds=event.seconds, printed=printed_in(shorten(event.output))
        )
        return msgspec.structs.replace(result, marked=event.marked and event.outcome is Outcome.SKIPPED)

    def _is_folder(self, node: str) -> bool:
        return "::" not in node and (self.launch.environment.folder / node).is_dir()


def _interruption(test: str, code: int | None, patience: float, said: RawResult) -> RawResult:
    if code is None:
        return RawResult(test, Outcome.TIMEOUT, patience, f"No result after {patience:g} seconds.")
    return RawResult(test, Outcome.CRASHED, error=f"The test process {ending(code, patience)}.", detail=said.error)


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
