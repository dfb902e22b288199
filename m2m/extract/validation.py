"""Runs the checks on a built branch. A check that could not run is reported as such, with the reason."""

import os
import re
import shlex
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from m2m.config.extract import ExtractSettings
from m2m.extract.model import Check, CheckResult, Extraction
from m2m.git.scratch import Scratch
from m2m.model.testing import Outcome, Testing, TestResult, Verdict
from m2m.project.checkout import Checkout
from m2m.report.words import count, quote, series, short
from m2m.semantic.layout import DownstreamLayout
from m2m.testrun.runners.process import Supervisor
from m2m.util.errors import InputError, M2MError
from m2m.util.variables import inherited_variables

TESTS = "selected tests"
_SHOWN_LINES = 12
_MISSING_MODULE = re.compile(r"No module named '?(\w+)(?![\w.])")


def commands(settings: ExtractSettings) -> list[list[str]]:
    """Return `extract.checks` as lists of words. A string is split as a shell would, but no shell runs it."""
    try:
        return [shlex.split(each) if isinstance(each, str) else list(each) for each in settings.checks]
    except ValueError as error:
        raise InputError(
            f"extract.checks has a command that cannot be split: {error}.", "Correct its quotes."
        ) from error


def validate(
    checkout: Checkout,
    settings: ExtractSettings,
    scratch: Scratch,
    built: Extraction,
    tests: Callable[[Path, str], Testing] | None,
) -> tuple[list[Check], Testing]:
    """Run the checks on the new branch. `tests` runs the tests in a folder that the changes since a commit reach."""
    assert built.head is not None
    checks = [_whitespace(checkout, built.base, built.head), _names(built)]
    for command in commands(settings):
        with checkout.progress.step(f"Running {' '.join(command)}"):
            scratch.check_out(built.head)
            checks.append(_configured(checkout, settings, scratch, built, command))
    if not tests:
        return [*checks, Check(TESTS, CheckResult.NOT_RUN, "`--no-tests` was given")], Testing()
    scratch.check_out(built.head)
    try:
        testing = tests(scratch.path, built.base)
    except M2MError as error:
        return [*checks, Check(TESTS, CheckResult.NOT_RUN, error.cause)], Testing()
    own = DownstreamLayout(scratch.files_at(built.tip) | scratch.files_at(built.head))
    return [*checks, *_of_tests(testing, own)], testing


def _whitespace(checkout: Checkout, base: str, head: str) -> Check:
    done = checkout.repo.attempt("diff", "--check", "--no-color", "--no-ext-diff", base, head, "--")
    name, lines = "`git diff --check`", done.stdout.decode(errors="replace").splitlines()
    if problems := [line for line in lines if not line.startswith("+")]:
        return Check(name, CheckResult.FAILED, count(len(problems), "problem"), tuple(problems[:_SHOWN_LINES]))
    return Check(name, CheckResult.NOT_RUN, done.stderr) if done.code else Check(name, CheckResult.PASSED)


def _names(built: Extraction) -> Check:
    name = "names that the new Python code uses"
    if not any(file.path.endswith(".py") for file in built.files):
        return Check(name, CheckResult.PASSED, "no Python file changed")
    if built.unread and not built.undefined:
        return Check(
            name, CheckResult.NOT_RUN, f"{series((quote(each.file) for each in built.unread), 3)} cannot be parsed"
        )
    if not built.undefined:
        return Check(name, CheckResult.PASSED, "none was found missing")
    lines = [
        f"{each.file}:{each.line}: {each.name}" + (f", defined by {short(each.defined_by)}" if each.defined_by else "")
        for each in built.undefined
    ]
    return Check(name, CheckResult.FAILED, f"{count(len(lines), 'name')} undefined", tuple(lines[:_SHOWN_LINES]))


def _configured(
    checkout: Checkout, settings: ExtractSettings, scratch: Scratch, built: Extraction, command: list[str]
) -> Check:
    name, folder = quote(" ".join(command)), scratch.path
    # A file whose name begins with `-` must not pass for an option.
    files = [re.sub("^-", "./-", file.path) for file in built.files if (folder / file.path).is_file()]
    lists = {"{files}": files, "{python_files}": [path for path in files if path.endswith((".py", ".pyi"))]}
    if any(word in lists and not lists[word] for word in command):
        return Check(name, CheckResult.NOT_RUN, "no such file changed")
    program, *words = (part for word in command for part in lists.get(word, [word.replace("{base}", built.base)]))
    # A path such as `.venv/bin/ruff` is not tracked, so it is only in the user's own checkout.
    places = [folder / program, checkout.root / program] if "/" in program else [program]
    found = next(filter(None, map(shutil.which, places)), None) if "\0" not in "".join(command) else None
    if found is None:
        return Check(name, CheckResult.NOT_RUN, f"{quote(program)} is not installed")
    code, output = _run(scratch, [os.fspath(found), *words], settings.check_timeout)
    lines = tuple(line.replace(f"{folder}/", "") for line in output.splitlines() if line.strip())[-_SHOWN_LINES:]
    if code == 0:
        return Check(name, CheckResult.PASSED)
    if code and words[:1] == ["-m"] and len(lines) == 1 and (module := _MISSING_MODULE.search(lines[0])):
        return Check(name, CheckResult.NOT_RUN, f"{quote(module[1])} is not installed")
    why = f"exit code {code}" if code else f"stopped after {settings.check_timeout:g} seconds"
    return Check(name, CheckResult.FAILED, why, lines)


def _run(scratch: Scratch, command: Sequence[str], timeout: float) -> tuple[int | None, str]:
    deadline = time.monotonic() + timeout
    with Supervisor().start(command, scratch.path, inherited_variables(), scratch.path / ".git/check.log") as child:
        while (code := child.poll()) is None and time.monotonic() < deadline:
            pass
        return code, child.output()


def _of_tests(testing: Testing, own: DownstreamLayout) -> Iterator[Check]:
    """Yield one check for each way that tests ended, so that "passed" never includes a test that did not run."""
    groups: dict[tuple[CheckResult, str], list[TestResult]] = defaultdict(list)
    for test in testing.tests:
        groups[_ending(test, own)].append(test)
    order = list(CheckResult)
    for (result, reason), tests in sorted(groups.items(), key=lambda group: (order.index(group[0][0]), group[0][1])):
        files = Counter(test.id.partition("::")[0] for test in tests)
        whole_files = not any("::" in test.id for test in tests)
        name = count(len(tests), "selected test file" if whole_files else "selected test")
        failures = [
            f"{test.id}: {test.error}" for test in tests if result in (CheckResult.FAILED, CheckResult.PREEXISTING)
        ]
        yield Check(name, result, reason or f"in {series(map(quote, files), 2)}", tuple(failures[:_SHOWN_LINES]))
    problem = next((lane.problem for lane in testing.lanes if not lane.finished), "")
    if not groups or (problem and not any(result is CheckResult.NOT_RUN for result, _ in groups)):
        yield Check(TESTS, CheckResult.NOT_RUN, problem.rstrip(".") or "no test reaches the changed files")


def _ending(test: TestResult, own: DownstreamLayout) -> tuple[CheckResult, str]:
    if test.outcome is Outcome.SKIPPED:
        return CheckResult.NOT_RUN, "skipped by pytest"
    if test.verdict in (Verdict.OK, Verdict.FIXED):
        return CheckResult.PASSED, ""
    if test.verdict is Verdict.FLAKY:
        return CheckResult.PASSED, "only when tried again"
    module = _MISSING_MODULE.search(test.error)
    if module and not _is_own(module[1], test, own):
        return CheckResult.NOT_RUN, f"the dependency {quote(module[1])} is missing"
    if test.verdict in (Verdict.NOT_RUN, Verdict.INFRASTRUCTURE):
        return CheckResult.NOT_RUN, test.error.rstrip(".")
    return CheckResult.PREEXISTING if test.verdict is Verdict.PREEXISTING else CheckResult.FAILED, ""


def _is_own(module: str, test: TestResult, own: DownstreamLayout) -> bool:
    """Return whether a missing module is the project's own. If so, the extraction left it out."""
    sibling = PurePosixPath(test.id.partition("::")[0]).parent / f"{module}.py"
    return bool(own.path_of(module)) or module in own.folders or sibling.as_posix() in own.blobs
