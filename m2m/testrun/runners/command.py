"""Running `tests.command`: any runner that writes JUnit XML."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from m2m.model.testing import Outcome
from m2m.testrun.results import RawResult, Run, file_of, pattern
from m2m.testrun.runners.failures import last_error
from m2m.testrun.runners.junit import KnownFiles, parse_junit
from m2m.testrun.runners.launch import Launch, RunRequest, ending
from m2m.util.errors import InputError
from m2m.util.files import read_text

_NAME = "`tests.command`"


def run_command(launch: Launch, request: RunRequest) -> Run:
    """The results of whatever the command runs. It can be told which files, and never which tests."""
    if not request.files and not request.others:
        return Run()
    folder = launch.environment.scratch / "junit"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    report = folder / "report.xml"
    patience = launch.settings.timeout * max(len(launch.selection.known), 1)
    deadline = min(time.monotonic() + patience, launch.deadline)
    with launch.start(list(_words(launch, request, report)), M2M_JUNIT=str(report)) as child:
        while (code := child.poll()) is None and time.monotonic() < deadline:
            pass
        said = last_error(launch.shorten(child.output()))
    run, end = _read(launch, folder), f"{_NAME} {ending(code, patience)}"
    failed = any(result.failed for result in run.results.values())
    if not run.results:
        run.problem = run.problem or f"{end}, and wrote no result to {{junit}}: {said}".rstrip(": ")
        run.results = {file: RawResult(file, Outcome.NOT_RUN, error=run.problem) for file in request.files}
    elif code is None or code > 128 or bool(code) != failed:
        run.problem = f"{end}, though {'some' if failed else 'none'} of its results are failures: {said}".rstrip(": ")
    excluded = pattern(launch.exclude)
    run.results = {test: result for test, result in run.results.items() if not excluded.match(test)}
    run.found = [test for test in run.found if test in run.results]
    run.files = set(map(file_of, run.found))
    return run


def _words(launch: Launch, request: RunRequest, report: Path) -> Iterator[str]:
    order = {file: rank for rank, file in enumerate(launch.selection.known)}
    for word in (*launch.settings.command, *launch.settings.args):
        if word == "{files}":
            yield from (f"./{file}" for file in sorted(request.files, key=lambda file: order.get(file, len(order))))
        else:
            yield word.replace("{junit}", str(report)).replace("{python}", str(launch.environment.python))


def _read(launch: Launch, folder: Path) -> Run:
    """Some runners take the report's path for a folder, and write a file into it for each class."""
    run, known = Run(), KnownFiles(launch.selection.known)
    for file in sorted(file for file in folder.rglob("*.xml") if file.is_file()):
        try:
            run.merge(parse_junit(read_text(file), known.of_module, launch.shorten))
        except InputError as error:
            run.problem = f"The report of {_NAME} cannot be read. {error.cause}"
    return run
