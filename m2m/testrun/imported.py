"""Results from hardware that m2m cannot drive: JUnit XML and pytest logs, for a lane or for its baseline."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from m2m.model.lane import Lane
from m2m.model.testing import Outcome
from m2m.testrun.comparison import counterparts, with_missing
from m2m.testrun.plan import IMPORTED, CellRecord, RunPlan
from m2m.testrun.results import Run, file_of, pattern
from m2m.testrun.runners.junit import parse_junit
from m2m.testrun.runners.logs import parse_log
from m2m.util.errors import InputError
from m2m.util.files import read_text

MAX_BYTES = 256 * 2**20


class _Files:
    """Finds the test file that another machine meant, though it ran pytest in another folder."""

    def __init__(self, known: Sequence[str]) -> None:
        self._exact = {_dotted(file): file for file in known}
        self._endings: dict[str, str | None] = {}
        for file in known:
            for ending in _endings(_dotted(file)):
                self._endings[ending] = None if ending in self._endings else file

    def of_module(self, module: str) -> str | None:
        return (
            self._exact.get(module)
            or self._endings.get(module)
            or next(filter(None, map(self._exact.get, _endings(module))), None)
        )

    def of_test(self, test: str) -> str:
        file = file_of(test)
        return (self.of_module(_dotted(file)) or file) + test[len(file) :]


def _dotted(file: str) -> str:
    return file.removesuffix(".py").replace("\\", "/").replace("/", ".")


def _endings(module: str) -> Iterable[str]:
    parts = module.split(".")[-50:]
    return (".".join(parts[start:]) for start in range(len(parts)))


def with_imported(
    plan: RunPlan, lane: Lane, records: Sequence[CellRecord], files: Sequence[Path], baselines: Sequence[Path]
) -> list[CellRecord]:
    """A lane's records, with one more for `files`. `baselines` serve any test whose own baseline is missing."""
    known = _Files(plan.selection.known)
    before, doubt = Run(), ""
    for path in baselines:
        run = _read(path, known)
        if run.problem:
            doubt = f"The baseline is not from a finished run, so it was not used. {run.problem}"
        else:
            _merge(before, run)
    if files:
        now = Run()
        for path in files:
            _merge(now, _read(path, known))
        records = [*records, _record(plan, lane, now, before, doubt or ("" if baselines else "No baseline was given."))]
    return [_with_baseline(record, before) for record in records]


def _record(plan: RunPlan, lane: Lane, now: Run, before: Run, doubt: str) -> CellRecord:
    named = set(map(file_of, now.found))
    comparable = Run(found=[test for test in before.found if file_of(test) in named])
    excluded = pattern(plan.lane(lane).exclude)
    results = [
        result
        for result in with_missing(now, comparable, plan.edited)
        if not excluded.match(result.id) and (result.failed or result.id not in named)
    ]
    return CellRecord(cell=IMPORTED, lane=lane, results=tuple(results), problem=now.problem, baseline_problem=doubt)


def _with_baseline(record: CellRecord, before: Run) -> CellRecord:
    own = [result for result in record.baseline if result.outcome is not Outcome.NOT_RUN]
    return replace(record, baseline=(*record.baseline, *counterparts(record.results, before), *own))


def _merge(merged: Run, run: Run) -> None:
    for result in run.results.values():
        merged.add(result)
    merged.found = [test for test in merged.results if "::" in test]
    merged.problem = merged.problem or run.problem


def _read(path: Path, known: _Files) -> Run:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is larger than {MAX_BYTES >> 20} MiB.", "Give JUnit XML, or cut the log to pytest's part."
        )
    text = read_text(path).lstrip()
    try:
        is_xml = path.suffix.lower() == ".xml" or text.startswith(("<?xml", "<testsuite", "<!DOCTYPE"))
        parsed = parse_junit(text, known.of_module) if is_xml else parse_log(text)
    except InputError as error:
        raise InputError(f"Cannot read results from {path}. {error.cause}", error.remedy) from error
    run = Run(problem=parsed.problem and f"{path.name}: {parsed.problem}")
    for result in parsed.results.values():
        run.add(result if is_xml else replace(result, id=known.of_test(result.id)))
    return run
