"""The order of the rows in the body and on the page: by the weight of their cause, with the anchor's last."""

from dataclasses import dataclass, field

from m2m.report.model import Basis, FileRows, Origin, Report, Row
from m2m.report.words import cause_label
from m2m.report.worklist import pulls
from m2m.semantic.layout import is_test

_ORIGINS = (Origin.RANGE, Origin.INHERITED, Origin.UNEXPLAINED, Origin.DOWNSTREAM, Origin.ANCHOR)


@dataclass(eq=False)
class FileTable:
    """A file's own rows, and the rows of other files that only mirror or repeat them."""

    file: FileRows
    rows: list[Row] = field(default_factory=list)
    echoes: list[tuple[FileRows, Row]] = field(default_factory=list)


def tables(report: Report) -> list[FileTable]:
    weights = {pull.label: place for place, pull in enumerate(pulls(report))}

    def rank(row: Row) -> tuple[int, int]:
        places = (weights.get(cause_label(each.commit, each.pr, each.version), 0) for each in row.causes)
        return _ORIGINS.index(row.origin), min(places, default=0)

    def file_rank(file: FileRows) -> tuple[object, ...]:
        return min(map(rank, file.rows), default=(0, 0)), is_test(file.path), not all(map(_is_original, file.rows))

    found = {file.path: FileTable(file) for file in sorted(report.files, key=file_rank)}
    homes: dict[str, FileTable] = {}
    told: dict[object, FileTable] = {}
    rows = [(table, row) for table in found.values() for row in table.file.rows]
    # The rows that others can mirror go first, since they may be listed under another file themselves.
    for table, row in sorted(rows, key=lambda pair: bool(pair[1].mirrors)):
        mirrored = (
            found.get(row.mirrors) if row.mirrors in found and found[row.mirrors].rows else homes.get(row.mirrors)
        )
        home = table if row.noted else mirrored or told.setdefault(_gist(row), table)
        if home is table:
            table.rows.append(row)
        else:
            home.echoes.append((table.file, row))
            homes.setdefault(table.file.path, home)
    for table in found.values():
        table.rows.sort(key=rank)
    return sorted((table for table in found.values() if table.rows), key=lambda table: rank(table.rows[0]))


def _is_original(row: Row) -> bool:
    return row.basis is not Basis.FOLLOWS


def _gist(row: Row) -> object:
    """What two rows share if the second would tell a reviewer nothing but its place and its edit."""
    return (
        row.origin,
        tuple((each.commit, each.detail) for each in row.causes),
        row.why,
        "" if row.causes else row.adaptation,
    )
