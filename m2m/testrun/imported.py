"""Results from hardware that m2m cannot drive: JUnit XML and pytest logs, for a lane or for its baseline."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from m2m.model.lane import Lane
from m2m.model.testing import Outcome
from m2m.testrun.comparison import counterparts, with_missing
from m2m.testrun.plan import IMPORTED, CellRecord, RunPlan
from m2m.testrun.results import Run, file_of, pattern
from m2m.testrun.runners.junit import KnownFiles, parse_junit
from m2m.testrun.runners.logs import parse_log
from m2m.util.errors import InputError
from m2m.util.files import read_text

MAX_BYTES = 256 * 2**20


def with_imported(
    plan: RunPlan, lane: Lane, records: Sequence[CellRecord], files: Sequence[Path], baselines: Sequence[Path]
) -> list[CellRecord]:
    """A lane's records, with one more for `files`. `baselines` serve any test whose own baseline is missing."""
    known = KnownFiles(plan.selection.known)
    before, baseline_problem = Run(), ""
    for path in baselines:
        run = _read(path, known)
        if run.problem:
            baseline_problem = f"The baseline is not from a finished run, so it was not used. {run.problem}"
        else:
            before.merge(run)
    if files:
        now = Run()
        for path in files:
            now.merge(_read(path, known))
        records = [
            *records,
            _record(plan, lane, now, before, baseline_problem or ("" if baselines else "No baseline was given.")),
        ]
    return [_with_baseline(record, before) for record in records]


def _record(plan: RunPlan, lane: Lane, now: Run, before: Run, baseline_problem: str) -> CellRecord:
    named = set(map(file_of, now.found))
    comparable = Run(found=[test for test in before.found if file_of(test) in named])
    excluded = pattern(plan.lane(lane).exclude)
    results = [
        result
        for result in with_missing(now, comparable, plan.edited)
        if not excluded.match(result.id) and (result.failed or result.unnamed_skips or result.id not in named)
    ]
    return CellRecord(
        cell=IMPORTED, lane=lane, results=tuple(results), problem=now.problem, baseline_problem=baseline_problem
    )


def _with_baseline(record: CellRecord, before: Run) -> CellRecord:
    own = [result for result in record.baseline if result.outcome is not Outcome.NOT_RUN]
    return replace(record, baseline=(*record.baseline, *counterparts(record.results, before), *own))


def _read(path: Path, known: KnownFiles) -> Run:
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
