"""Targets for what m2m stores and reads again: the record of the tests, coverage.py's data, and the cache."""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from m2m.git import Repo
from m2m.project.state import store
from m2m.project.state.record import StoredRecord
from m2m.semantic.syntax.packing import pack, unpack
from m2m.semantic.syntax.parse import UnreadableSource, decode_source
from m2m.semantic.syntax.summarize import outline_of
from m2m.testrun.record.coverage_data import read_coverage
from m2m.testrun.record.parts import Parts
from m2m.testrun.record.sources import Sources
from m2m.testrun.record.usage import Place, State, Usage
from m2m.util.errors import InputError
from m2m.util.record_file import RecordFile, _checksum

from .base import SHA, examples, folder_with, target


@target(
    f'{{"version": 1, "upstream": "{SHA}", "setup": "a", "files": {{"t.py": "{SHA}"}}, "foreign": "a b", "places": '
    '["upstream:lib/a.py::A.b", "downstream:t.py::<module>", "downstream:data.json"], "shared": "1", '
    '"imports": {"upstream:lib/a.py::X": "0"}, "prepared": {"a@b=~1": "0,2"}, '
    '"tests": {"t.py::a[1]": {"used": "0-2", "left": "* a@b=1", "passed": false, "unseen": true}}}'
)
def records(data: bytes) -> None:
    """A record that is accepted can be stored again, and then says the same."""
    with folder_with({"record.json": data}) as root:
        try:
            usage = Usage.of(store.load(root / "record.json", StoredRecord))
        except (InputError, ValueError):
            return
        (root / "record.json").write_bytes(store.encode(usage.stored()))
        again = Usage.of(store.load(root / "record.json", StoredRecord))
    assert again.tests.keys() == usage.tests.keys() and set(map(str, again.places)) == set(map(str, usage.places))
    assert all(place.label and place.stem is not None for place in usage.places)
    assert all(State.parse(state).label for test in usage.tests.values() for state in test.left)


def _database(script: str, rows: dict[str, list[list[object]]]) -> bytes:
    """An SQLite file with small pages, so that it fits in one input."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(f"PRAGMA page_size = 512; {script}")
        for table, values in rows.items():
            for row in values:
                database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)
        database.commit()
        return database.serialize()


def _coverage(rows: list[list[object]]) -> bytes:
    """Each row is a context, a path, and either the bits of its lines or the two ends of an arc."""
    tables: dict[str, list[list[object]]] = {"context": [], "file": [], "line_bits": [], "arc": []}
    for number, (context, path, *lines) in enumerate(rows):
        tables["context"].append([number, context])
        tables["file"].append([number, path])
        bits = [bytes(each) if isinstance(each, list) else each for each in lines]
        tables["arc" if lines[1:] else "line_bits"].append([number, number, *bits])
    return _database(
        "CREATE TABLE context (id, context); CREATE TABLE file (id, path);"
        "CREATE TABLE line_bits (file_id, context_id, numbits); CREATE TABLE arc (file_id, context_id, fromno, tono)",
        tables,
    )


_MEASURED = {
    Place(True, "src/lib/__init__.py"): b"A = lambda: 1\n@b\ndef run():\n    global A\n    A = open(1)\nclass C: ...\n",
    Place(False, "t.py"): b"import lib\ndef test_a():\n    lib.run()\n",
}
_ROWS: list[list[object]] = [
    ["t.py::test_a|run", "C:\\site-packages\\lib\\__init__.py", [62]],
    ["t.py::test_a|setup", "/a/t.py", -2, 3],
    ["", "/a/lib/made.py", [2, 255]],
]


@target(json.dumps(_ROWS), _coverage(_ROWS), json.dumps([*_ROWS, [1, "t.py", [2]], ["", None, 1, 2]]))
def coverage_data(data: bytes) -> None:
    """A data file as bytes, or as the values in its rows, which random bytes would seldom change in kind."""
    with suppress(ValueError, TypeError, OverflowError, RecursionError, sqlite3.Error):
        data = _coverage(json.loads(data))
    blobs, parsed = {file: file.path for file in _MEASURED}, {f.path: Parts(text) for f, text in _MEASURED.items()}
    with folder_with({".coverage": data}) as root, suppress(InputError):
        usage = read_coverage([root / ".coverage"], Sources(Repo(Path()), Repo(Path()), blobs, {**parsed}), ["lib"])
        assert usage.tests and store.encode(usage.stored())


_RECORDS = {b"a": b"one", b"b": b"two" * 200}
_RECORD_FILE = _database(
    "CREATE TABLE records (key BLOB PRIMARY KEY, data BLOB, checksum INTEGER)",
    {"records": [[key, data, _checksum(key, data)] for key, data in _RECORDS.items()]},
)


@target(_RECORD_FILE, _RECORD_FILE[:457] + b"\xff" * 8 + _RECORD_FILE[465:])
def record_files(data: bytes) -> None:
    """Whatever the damage to a file in the cache, a record is either right or missing."""
    with folder_with({"records": data}) as root, closing(RecordFile(root / "records")) as file:
        for key, value in _RECORDS.items():
            assert file.get(key) in (value, None)
        file.put(b"c", b"three")
        file.save()
        assert file.get(b"c") in (b"three", None)


_SOURCES = examples("[a-z]*")[::40]


@target(*_SOURCES, *filter(None, (pack(outline_of(text)) for text in _SOURCES)))
def packed_summaries(data: bytes) -> None:
    """Any bytes unpack without an error, and the summary of any source comes back from its bytes."""
    unpack(data)
    try:
        packed = pack(outline_of(decode_source(data)))
    except UnreadableSource:
        return
    if packed:
        again = unpack(packed)
        assert again is not None and unpack(pack(again) or b"") is not None
