"""The files that `test run` writes, and all else that `test collect` takes results from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from m2m.model.lane import Lane
from m2m.project import Project
from m2m.project.state import store
from m2m.testrun.imported import with_imported
from m2m.testrun.plan import CellRecord, RunPlan
from m2m.util.errors import InputError

CELL_FILES = "cell-*.json"


class CellFile(store.Stored, frozen=True, kw_only=True):
    schema: int = 1
    plan: str
    """The fingerprint of its plan."""
    record: CellRecord


@dataclass(frozen=True)
class Results:
    """What `collect` is given. A path may begin with `main=` or `release=`."""

    paths: Sequence[str] = ()
    baselines: Sequence[str] = ()


def save_record(folder: Path, plan: RunPlan, record: CellRecord) -> Path:
    file = folder / CELL_FILES.replace("*", record.cell)
    store.save(file, CellFile(plan=plan.fingerprint(), record=record))
    return file


def read_records(project: Project, plan: RunPlan, results: Results) -> list[CellRecord]:
    given, baselines = (
        [pair for text in texts for pair in _files(plan, text)] for texts in (results.paths, results.baselines)
    )
    foreign = [(lane, file) for lane, file in given if file.suffix != ".json"]
    ours = [file for _, file in given if file.suffix == ".json" and file.exists()]
    cells = latest_records(project, plan, ours)
    records = []
    for lane in (each.lane for each in plan.lanes):
        own = [cells[cell.id] for cell in plan.cells if cell.lane is lane and cell.id in cells]
        logs, before = ([path for each, path in pairs if each is lane] for pairs in (foreign, baselines))
        records += with_imported(plan, lane, own, logs, before)
    return records


def _files(plan: RunPlan, text: str) -> list[tuple[Lane, Path]]:
    """The files that `[LANE=]PATH` names, each with that lane."""
    name, separator, rest = text.partition("=")
    name, path = (name, Path(rest)) if separator and not Path(text).exists() else (Lane.MAIN, Path(text))
    lanes = [each.lane for each in plan.lanes]
    if name not in lanes:
        raise InputError(f"There is no lane {name!r}.", f"Write {' or '.join(f'{lane}={path}' for lane in lanes)}.")
    # The cells' folder is missing when none of them got as far as uploading.
    is_folder = path.is_dir() or not (path.exists() or path.suffix)
    files = (
        sorted(file for glob in (CELL_FILES, "*.xml", "*.log") for file in path.rglob(glob)) if is_folder else [path]
    )
    return [(Lane(name), file) for file in files]


def latest_records(project: Project, plan: RunPlan, files: Sequence[Path]) -> dict[str, CellRecord]:
    """For each cell, its record from the latest round. One from another plan gives way to a record that says so."""
    fingerprint, lanes = plan.fingerprint(), {cell.id: cell.lane for cell in plan.cells}
    records = []
    for file in files:
        try:
            loaded = store.load(file, CellFile)
        except InputError as error:
            project.progress.notice(f"A cell's file was left out. {error.cause}")
            continue
        record, known = loaded.record, lanes.get(loaded.record.cell) is loaded.record.lane
        if loaded.plan != fingerprint or not known:
            project.progress.notice(f"{file} is stale, and was left out: it is from another plan.")
            problem = f"The results of the cell {record.cell} are stale: they are for another tree, upstream or plan."
            record = CellRecord(cell=record.cell, lane=record.lane, problem=problem, rounds=0)
        records += [record] if known else []
    return {record.cell: record for record in sorted(records, key=lambda record: record.rounds)}
