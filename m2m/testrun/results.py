"""What pytest said about each test, before any judgement."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from m2m.model.testing import Outcome

FAILING = frozenset({Outcome.FAILED, Outcome.ERROR, Outcome.TIMEOUT, Outcome.CRASHED})


class Frame(msgspec.Struct, frozen=True, array_like=True):
    path: str
    line: int


class RawResult(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    """A node id. It is a file's path where the file as a whole failed to import, was skipped or did not run."""
    outcome: Outcome
    seconds: float = 0.0
    error: str = ""
    """One line."""
    detail: str = ""
    """The rest of the error, which often quotes an exception that a helper or a subprocess caught."""
    frames: tuple[Frame, ...] = ()
    """The end of the traceback, innermost last."""

    @property
    def failed(self) -> bool:
        return self.outcome in FAILING


def weight(outcome: Outcome) -> int:
    """How much an outcome says about a test."""
    return 3 if outcome in FAILING else (Outcome.NOT_RUN, Outcome.SKIPPED, Outcome.PASSED).index(outcome)


def file_of(test: str) -> str:
    return test.partition("::")[0]


def function_of(test: str) -> str:
    """The id without its parameters."""
    file, separator, rest = test.partition("::")
    return file + separator + rest.partition("[")[0]


def enclosing(test: str) -> list[str]:
    """The ids of a test's function, classes and file, innermost first."""
    parts = function_of(test).split("::")
    ids = ("::".join(parts[:length]) for length in range(len(parts), 0, -1))
    return [outer for outer in ids if outer != test]


def pattern(globs: Iterable[str]) -> re.Pattern[str]:
    """Matches the paths and node ids that one of `globs` names, or that lie under one. `*` also matches `/`."""
    wild = {"**/": "(?:.*/)?", "*": ".*", "?": "."}
    cleaned = (glob.strip().removeprefix("./").rstrip("/") for glob in globs)
    split = (re.split(r"(\*\*/|\*|\?)", "*" if glob == "." else glob) for glob in cleaned if glob)
    options = ["".join(wild.get(part) or re.escape(part) for part in parts) for parts in split]
    return re.compile(rf"(?:{'|'.join(options)})(?:$|/|::|\[)" if options else "(?!)")


@dataclass
class Run:
    results: dict[str, RawResult] = field(default_factory=dict)
    """By id, in the order in which they ran."""
    found: list[str] = field(default_factory=list)
    """The tests that were collected, whether or not they were asked for."""
    files: set[str] = field(default_factory=set)
    """The files that were imported, whether or not they hold a test."""
    problem: str = ""
    """Why the results cannot be taken as complete."""

    def add(self, result: RawResult) -> None:
        """An id can be reported twice. A later result hides no failure, and a later skip hides no pass."""
        earlier = self.results.get(result.id)
        if earlier is None or weight(result.outcome) > weight(earlier.outcome):
            self.results[result.id] = result

    def of(self, test: str) -> RawResult | None:
        """What became of an id that another run reported. None if there is no such test here."""
        for name in (test, *enclosing(test)):
            if name in self.results:
                return self.results[name]
        if test not in self._inside:
            return None
        # A file or class that could be collected has passed, unless all of its tests that ran were skipped.
        inner = self._inside[test]
        skipped = inner and all(result.outcome is Outcome.SKIPPED for result in inner)
        return RawResult(test, Outcome.SKIPPED if skipped else Outcome.PASSED)

    @cached_property
    def _inside(self) -> dict[str, list[RawResult]]:
        inside: dict[str, list[RawResult]] = {file: [] for file in self.files}
        for test in self.found:
            for outer in enclosing(test):
                # A function's bare id is left out: it is not the same test as its parametrized cases.
                if outer != function_of(test):
                    inside.setdefault(outer, []).extend([self.results[test]] if test in self.results else [])
        return inside
