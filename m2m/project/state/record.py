"""`record.json`: which parts of the upstream and of the downstream each test ran."""

from collections.abc import Iterable
from itertools import groupby

import msgspec

from m2m.project.state.store import Stored

FILE = "record.json"
MAX_USES = 20_000_000
"""Pairs of a test and a place that it ran. A short range can stand for many, and each takes memory."""


class RecordedTest(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    used: str
    """Positions in `StoredRecord.places`, such as `0-12,40`."""
    left: str = ""
    """The state that it left for other tests, with spaces between: `name[@module][=digest]`, or `*` for any."""
    passed: bool = True
    unseen: bool = False
    """Whether it ran code that could not be followed."""


class StoredRecord(Stored, frozen=True):
    upstream: str = ""
    """The commit that the tests ran with."""
    setup: str = ""
    """A digest of the settings and the requirements."""
    files: dict[str, str] = msgspec.field(default_factory=dict)
    """The blob id of each downstream file among `places`."""
    places: tuple[str, ...] = ()
    """Such as `upstream:lib/core.py::Engine.step`, or `downstream:tests/data.json` for a file that was read."""
    shared: str = ""
    """What ran before the first test or after the last."""
    imports: dict[str, str] = msgspec.field(default_factory=dict)
    """What each statement of a module ran while it was imported."""
    prepared: dict[str, str] = msgspec.field(default_factory=dict)
    """For the state that shared fixtures set: what they ran."""
    unimportable: str = ""
    """The modules whose import failed."""
    foreign: str = ""
    """The words in the source of other packages that import the upstream, with spaces between."""
    tests: dict[str, RecordedTest] = msgspec.field(default_factory=dict)

    def check_size(self) -> None:
        """Raises `ValueError` if it would take too much memory to use, or has a damaged range."""
        every = (self.shared, *self.imports.values(), *self.prepared.values(), *(t.used for t in self.tests.values()))
        if sum(len(run) for ranges in every for run in from_ranges(ranges, len(self.places))) > MAX_USES:
            raise ValueError(f"it has over {MAX_USES:,} pairs of a test and a place that it ran")


def to_ranges(numbers: Iterable[int]) -> str:
    runs = ([number for _, number in run] for _, run in groupby(enumerate(sorted(numbers)), lambda n: n[1] - n[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def from_ranges(text: str, limit: int) -> list[range]:
    """Raises `ValueError` unless the text is ranges of numbers below `limit`."""
    ends = [(int(run.partition("-")[0]), int(run.rpartition("-")[2])) for run in text.split(",") if run]
    if any(last >= limit for _, last in ends):
        raise ValueError(f"{text[:40]!r} names a place that is not listed")
    return [range(first, last + 1) for first, last in ends]
