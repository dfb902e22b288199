"""A record as it is worked with: sets of places in place of the stored ranges."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from m2m.project.state.record import RecordedTest, StoredRecord, from_ranges, to_ranges

ANYTHING = "*"
"""Among the names of state: files and variables, which any test may read."""
LOADED = "<module>"
"""The key of a module's being imported."""
ANNOTATIONS = "<annotations>"
"""Among the words of other packages: one of them may go by a function's annotations."""


class Place(NamedTuple):
    upstream: bool
    path: str
    key: str = ""
    """A part of a module. Empty for a file or a folder that was read."""

    @classmethod
    def parse(cls, text: str) -> "Place":
        side, _, rest = text.partition(":")
        path, _, key = rest.partition("::")
        return cls(side == "upstream", path, key)

    def __str__(self) -> str:
        return f"{'upstream' if self.upstream else 'downstream'}:{self.path}{self.key and '::'}{self.key}"

    @property
    def file(self) -> "Place":
        return Place(self.upstream, self.path)

    @property
    def stem(self) -> str:
        """The last name of its module."""
        return PurePosixPath(self.path.removesuffix("/__init__.py")).stem

    def with_key(self, key: str) -> "Place":
        return Place(self.upstream, self.path, key)

    @property
    def label(self) -> str:
        owner = "the upstream's " if self.upstream else ""
        return f"{owner}`{self.path}`" if self.key[:1] in ("", "<") else f"`{self.key}` in {owner}`{self.path}`"


class State(NamedTuple):
    """Something that a test or a fixture left behind."""

    name: str
    module: str = ""
    """The last name of the module, if it is one of its variables that was assigned."""
    digest: str = ""
    """Of the value, if that is plain data."""

    @classmethod
    def parse(cls, text: str) -> "State":
        rest, _, digest = text.partition("=")
        name, _, module = rest.partition("@")
        return cls(name, module, digest)

    @property
    def is_cached(self) -> bool:
        """Whether it is plain data that was added to an object which serves missing attributes by itself."""
        return self.digest.startswith("~")

    @property
    def label(self) -> str:
        return "files or variables" if self.name == ANYTHING else f"`{self.name}`"


METADATA = Place(True, "METADATA")
"""Stands for the file with the installed upstream's version."""
ENTRY_POINTS = Place(True, "entry_points.txt")


@dataclass
class TestUsage:
    used: set[Place] = field(default_factory=set)
    left: set[str] = field(default_factory=set)
    passed: bool = True
    unseen: bool = False

    def add(self, other: "TestUsage") -> None:
        self.used |= other.used
        self.left |= other.left
        self.unseen |= other.unseen


@dataclass
class Usage:
    tests: dict[str, TestUsage] = field(default_factory=dict)
    shared: set[Place] = field(default_factory=set)
    imports: dict[Place, set[Place]] = field(default_factory=lambda: defaultdict(set))
    prepared: dict[str, set[Place]] = field(default_factory=lambda: defaultdict(set))
    foreign: set[str] = field(default_factory=set)
    unimportable: set[Place] = field(default_factory=set)

    @classmethod
    def of(cls, record: StoredRecord) -> "Usage":
        """Raises `ValueError` for a record that is damaged or too large."""
        places = list(map(Place.parse, record.places))
        record.check_size()

        def expand(ranges: str) -> set[Place]:
            return {place for run in from_ranges(ranges, len(places)) for place in places[run.start : run.stop]}

        usage = cls(shared=expand(record.shared), foreign=set(record.foreign.split()))
        usage.unimportable = expand(record.unimportable)
        usage.imports |= {Place.parse(statement): expand(ranges) for statement, ranges in record.imports.items()}
        usage.prepared |= {state: expand(ranges) for state, ranges in record.prepared.items()}
        for name, test in record.tests.items():
            usage.tests[name] = TestUsage(expand(test.used), set(test.left.split()), test.passed, test.unseen)
        return usage

    @property
    def places(self) -> set[Place]:
        by_tests = (test.used for test in self.tests.values())
        at_import = (self.imports, self.unimportable, *self.imports.values())
        return self.shared.union(*at_import, *self.prepared.values(), *by_tests)

    def update(self, newer: "Usage") -> None:
        """Take in a run of some of the tests."""
        self.tests |= newer.tests
        self.shared |= newer.shared
        self.foreign |= newer.foreign
        self.unimportable |= newer.unimportable
        for statement, used in newer.imports.items():
            self.imports[statement] |= used
        for state, used in newer.prepared.items():
            self.prepared[state] |= used

    def stored(self) -> StoredRecord:
        """Places that the same tests use are listed together, which makes the ranges few."""
        users: dict[Place, list[int]] = {place: [] for place in self.places}
        for number, name in enumerate(sorted(self.tests)):
            for place in self.tests[name].used:
                users[place].append(number)
        order = sorted(users, key=lambda place: (users[place], place))
        numbers = {place: number for number, place in enumerate(order)}

        def ranges(places: Iterable[Place]) -> str:
            return to_ranges(map(numbers.__getitem__, places))

        return StoredRecord(
            places=tuple(map(str, order)),
            shared=ranges(self.shared),
            imports={str(statement): ranges(used) for statement, used in self.imports.items()},
            prepared={state: ranges(used) for state, used in self.prepared.items()},
            unimportable=ranges(self.unimportable),
            foreign=" ".join(sorted(self.foreign)),
            tests={
                name: RecordedTest(
                    used=ranges(test.used), left=" ".join(sorted(test.left)), passed=test.passed, unseen=test.unseen
                )
                for name, test in self.tests.items()
            },
        )
