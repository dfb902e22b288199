"""A record from coverage.py's data file with test contexts, for hardware that m2m cannot drive.

Such data shows lines and nothing else, so what the tracer would have seen is assumed wherever the source allows it.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from m2m.testrun.record.parts import Part, PartKind
from m2m.testrun.record.sources import Sources
from m2m.testrun.record.traces import Paths
from m2m.testrun.record.usage import ANYTHING, LOADED, Place, TestUsage, Usage
from m2m.testrun.results import file_of
from m2m.util.errors import InputError

_HOW = "Run `pytest --cov=UPSTREAM --cov=. --cov-context=test` at the anchor, with the tests among the measured files."
_STARTS_PROCESSES = frozenset(["subprocess", "multiprocessing", "Popen", "ProcessPoolExecutor", "fork", "system"])
_USES_OUTSIDE = frozenset(["environ", "putenv", "open", "write_text", "write_bytes", "mkdir", "makedirs"])

_Lines = dict[str, dict[Place, set[int]]]
"""By context and file."""


def is_coverage_data(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"


def read_coverage(files: Sequence[Path], sources: Sources, packages: Sequence[str]) -> Usage:
    paths = Paths(sources, packages)
    lines: _Lines = defaultdict(lambda: defaultdict(set))
    for file in files:
        rows = list(_rows(file))
        places = {name: _place(name, sources, paths) for name in {name for _, name, _ in rows}}
        for context, name, numbers in rows:
            if place := places[name]:
                lines[context][place].update(numbers)
    measured = {file for by_file in lines.values() for file in by_file}
    if not any(file.upstream for file in measured):
        raise InputError(f"{files[0]} has no line of the upstream.", _HOW)
    sources.load(measured)
    usage = Usage(shared={file.with_key(LOADED) for file in measured})
    for context, by_file in lines.items():
        test, _, phase = context.rpartition("|")
        own = _usage(by_file, sources)
        # The data does not say which fixtures are kept, or which tests get them.
        if phase != "run":
            usage.shared |= own.used
        if Place(False, file_of(test)) in measured:
            usage.tests.setdefault(test, TestUsage()).add(own)
    if not usage.tests:
        raise InputError(f"{files[0]} has no context that names a measured test of this project.", _HOW)
    return usage


def _usage(by_file: dict[Place, set[int]], sources: Sources) -> TestUsage:
    usage = TestUsage()
    for file, numbers in by_file.items():
        for number, place in ((line, each) for line in numbers for each in sources.at_line(file, line)):
            if (part := sources.part(place)) and _is_in_a_call(part, number):
                usage.used.add(place)
            else:
                usage.left.add(ANYTHING)  # it imported a module, whose objects later tests use
    for part in filter(None, map(sources.part, usage.used)):
        mentions = part.call_mentions.every
        usage.left |= part.effects.shared | part.effects.given
        usage.left |= {part.name} if part.is_decorated and not part.name.startswith("test") else set()
        usage.left |= set() if _USES_OUTSIDE.isdisjoint(mentions) else {ANYTHING}
        usage.unseen |= not _STARTS_PROCESSES.isdisjoint(mentions)
    return usage


def _is_in_a_call(part: Part, line: int) -> bool:
    """Whether a line runs when a function is called, as opposed to when it is defined."""
    if part.kind is not PartKind.FUNCTION:
        return any(re.search(r"\bLambda\(", text) for text in part.text)
    return any(each.body[0].lineno <= line <= (each.end_lineno or line) for each in part.functions)


def _place(name: str, sources: Sources, paths: Paths) -> Place | None:
    """The file of either repository with which a path on another machine ends. The longest match counts."""
    pieces = name.replace("\\", "/").split("/")
    for relative in ("/".join(pieces[start:]) for start in range(len(pieces))):
        for place in (Place(False, relative), paths.in_upstream(relative)):
            if place and place in sources.blobs:
                return place
    return None


def _rows(file: Path) -> Iterator[tuple[str, str, list[int]]]:
    """Each context and path, with lines that ran. coverage.py documents this schema."""
    joined = "join file on file.id = file_id join context on context.id = context_id"
    try:
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as data:
            for context, path, bits in data.execute(f"select context, path, numbits from line_bits {joined}"):
                yield (
                    context,
                    path,
                    [8 * at + bit for at, byte in enumerate(bits) for bit in range(8) if byte >> bit & 1],
                )
            for context, path, *ends in data.execute(f"select context, path, fromno, tono from arc {joined}"):
                yield context, path, [line for line in ends if line > 0]
    except (sqlite3.Error, TypeError) as error:
        raise InputError(f"{file} is not a data file of coverage.py 5 or later: {error}.", _HOW) from error
