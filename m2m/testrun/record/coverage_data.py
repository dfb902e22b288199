"""A record from coverage.py's data file with test contexts, for hardware that m2m cannot drive.

Such data shows lines and nothing else, so what the tracer would have seen is assumed wherever the source allows it.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from pathlib import Path

from m2m.semantic.syntax.parse import MAX_FILE_BYTES
from m2m.testrun.record.parts import Part, PartKind
from m2m.testrun.record.sources import Sources
from m2m.testrun.record.traces import Paths
from m2m.testrun.record.usage import ANNOTATIONS, ANYTHING, LOADED, Place, TestUsage, Usage
from m2m.testrun.results import file_of
from m2m.util.errors import InputError
from m2m.util.files import check_size

MAX_DATA_BYTES = 1 << 30
MAX_LINES = 20_000_000
"""In all the files, with a line counted once for each context that ran it."""
_HOW = "Run `pytest --cov=UPSTREAM --cov=. --cov-context=test` at the anchor, with the tests among the measured files."
_STARTS_PROCESSES = frozenset(["subprocess", "multiprocessing", "Popen", "ProcessPoolExecutor", "fork", "system"])
_USES_OUTSIDE = frozenset(["environ", "putenv", "open", "write_text", "write_bytes", "mkdir", "makedirs"])
_MANY_CONTEXTS = 10

_Lines = dict[str, dict[Place, int]]
"""By context and file: a bit for each line that ran. Sets of numbers would take hundreds of times the memory."""
_Called = frozenset[Place | None]
"""The parts that hold a line, with None for one in which the line runs at import."""


def is_coverage_data(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"


def read_coverage(files: Sequence[Path], sources: Sources, packages: Sequence[str]) -> Usage:
    lines = _read_lines(files, cache(partial(_place, sources=sources, paths=Paths(sources, packages))))
    measured = {file for by_file in lines.values() for file in by_file}
    if not any(file.upstream for file in measured):
        raise InputError(f"{files[0]} has no line of the upstream.", _HOW)
    sources.load(measured)
    usage = Usage(shared={file.with_key(LOADED) for file in measured}, foreign={ANNOTATIONS})
    called_in: dict[Place, Callable[[int], _Called]]
    called_in = {file: cache(partial(_called_at, sources, file)) for file in measured}
    of_call = cache(partial(_of_call, sources))
    for context, by_file in lines.items():
        test, _, phase = context.rpartition("|")
        own = _usage(by_file, called_in, of_call)
        # The data does not say which fixtures are kept, or which tests get them.
        if phase != "run":
            usage.shared |= own.used
        if Place(False, file_of(test)) in measured:
            usage.tests.setdefault(test, TestUsage()).add(own)
    if not usage.tests:
        raise InputError(f"{files[0]} has no context that names a measured test of this project.", _HOW)
    return usage


def _read_lines(files: Sequence[Path], place_of: Callable[[str], Place | None]) -> _Lines:
    lines: _Lines = defaultdict(lambda: defaultdict(int))
    total = 0
    for file in files:
        check_size(file, file.stat().st_size, MAX_DATA_BYTES)
        own: _Lines = defaultdict(lambda: defaultdict(int))
        for context, name, bits in _rows(file):
            if place := place_of(name):
                own[context][place] |= bits
                total += (bits & ~lines[context][place]).bit_count()
                lines[context][place] |= bits
            if total > MAX_LINES:
                raise InputError(
                    f"With {file}, the data has over {MAX_LINES:,} pairs of a test and a line that it ran.",
                    "Measure fewer tests. Those that the record lacks always run.",
                )
        if len(own) >= _MANY_CONTEXTS and not _has_a_shared_line(own):
            raise InputError(
                f"{file} has each line for one test only, so it does not show all that the later tests ran.",
                "Measure again with COVERAGE_CORE=ctrace in the environment.",
            )
    return lines


def _has_a_shared_line(lines: _Lines) -> bool:
    """coverage.py's `sysmon` core notes a line only for the first test that runs it, and the file does not say so."""
    seen: dict[Place, int] = defaultdict(int)
    for place, bits in (pair for context, by_file in lines.items() if context for pair in by_file.items()):
        if seen[place] & bits:
            return True
        seen[place] |= bits
    return False


def _usage(
    by_file: dict[Place, int], called_in: dict[Place, Callable[[int], _Called]], of_call: Callable[[_Called], TestUsage]
) -> TestUsage:
    """Thousands of tests run the same lines, so what a line means is worked out once and only looked up here."""
    usage = TestUsage()
    for file, bits in by_file.items():
        numbers = map(re.Match.start, re.finditer("1", f"{bits:b}"[::-1]))
        for called in set(map(called_in[file], numbers)):
            usage.add(of_call(called))
    return usage


def _of_call(sources: Sources, called: _Called) -> TestUsage:
    usage = TestUsage(used=set(filter(None, called)))
    if None in called:
        usage.left.add(ANYTHING)  # it imported a module, whose objects later tests use
    for part in filter(None, map(sources.part, usage.used)):
        mentions = part.call_mentions.every
        usage.left |= part.effects.shared | part.effects.given
        usage.left |= {part.name} if part.is_decorated and not part.name.startswith("test") else set()
        usage.left |= set() if _USES_OUTSIDE.isdisjoint(mentions) else {ANYTHING}
        usage.unseen |= not _STARTS_PROCESSES.isdisjoint(mentions)
    return usage


def _called_at(sources: Sources, file: Place, line: int) -> _Called:
    parts = ((place, sources.part(place)) for place in sources.at_line(file, line))
    return frozenset(place if part and _is_in_a_call(part, line) else None for place, part in parts)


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


def _rows(file: Path) -> Iterator[tuple[str, str, int]]:
    """Each context and path, with a bit for each line that ran. coverage.py documents this schema.

    SQLite lets a column hold values of any type.
    """
    joined = "join file on file.id = file_id join context on context.id = context_id"
    try:
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as data:
            for context, path, bits in data.execute(f"select context, path, numbits from line_bits {joined}"):
                yield str(context), str(path), int.from_bytes(bits, "little")
            for context, path, *ends in data.execute(f"select context, path, fromno, tono from arc {joined}"):
                yield str(context), str(path), sum(1 << line for line in set(ends) if 0 < line <= MAX_FILE_BYTES)
    except (sqlite3.Error, TypeError) as error:
        raise InputError(f"{file} is not a data file of coverage.py 5 or later: {error}.", _HOW) from error
