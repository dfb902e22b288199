"""What a runner said about each test, before any verdict."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from m2m.model.testing import Outcome, parent_of

FAILING = frozenset({Outcome.FAILED, Outcome.ERROR, Outcome.TIMEOUT, Outcome.CRASHED})
_PYTEST_ITSELF = re.compile(r"\b(?:_pytest|pluggy)[/\\]")


class Frame(msgspec.Struct, frozen=True, array_like=True):
    path: str
    line: int


class Raised(msgspec.Struct, frozen=True, array_like=True):
    """An exception in one line, with the end of its traceback."""

    error: str
    frames: tuple[Frame, ...] = ()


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
    collecting: bool = False
    """Whether it came about while a file or a class was being collected."""
    marked: bool = False
    """Whether a mark or a decorator skipped it, which does not depend on the tests that ran before."""
    unnamed_skips: int = 0
    """For a file that passed: how many of its tests were skipped, where a log shows only dots."""
    roots: tuple[Raised, ...] = ()
    """The exceptions that may lie behind `error`, from its chain and from the test's output. The likeliest is first."""
    printed: bool = False
    """For an error in a fixture: whether the test had any output."""

    @property
    def root(self) -> Raised:
        """The likeliest root, which may be the test's own exception."""
        return self.roots[0] if self.roots else Raised(self.error, self.frames)

    @property
    def failed(self) -> bool:
        return self.outcome in FAILING

    @property
    def uncollected(self) -> bool:
        """Whether it is the failure of a whole file or class, none of whose tests ran."""
        return self.failed and (self.collecting or "::" not in self.id)

    @property
    def own_lines(self) -> list[int]:
        """The lines of the test's own file that the traceback passes through."""
        return [frame.line for frame in self.frames if f"/{frame.path}".endswith(f"/{file_of(self.id)}")]


def weight(outcome: Outcome) -> int:
    """How much an outcome says about a test."""
    return 3 if outcome in FAILING else (Outcome.NOT_RUN, Outcome.SKIPPED, Outcome.PASSED).index(outcome)


def file_of(test: str) -> str:
    return test.partition("::")[0]


def subtest_id(test: str, label: str, number: int = 1) -> str:
    """The id of a subtest. `label` has its message and parameters, and `number` counts those with that label."""
    return f"{test}::subtest {label}{f' #{number}' if number > 1 else ''}"


def teardown_id(test: str) -> str:
    """The id of an error in the teardown of a test that has another result already."""
    return f"{test}::teardown"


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
    upstream_imported: bool | None = None
    """Whether the tests imported the lane's upstream. None where m2m could not watch."""
    _fixture_roots: dict[Raised, tuple[Raised, ...]] = field(default_factory=dict, compare=False, repr=False)

    def add(self, result: RawResult) -> None:
        """An id can be reported twice. A later result hides no failure, and a later skip hides no pass."""
        earlier = self.results.get(result.id)
        if earlier is None or weight(result.outcome) > weight(earlier.outcome):
            self.results[result.id] = self._with_fixture_roots(result) if result.outcome is Outcome.ERROR else result

    def _with_fixture_roots(self, result: RawResult) -> RawResult:
        """A shared fixture runs for its first test only. The others get the same exception, and none of the output."""
        own = Raised(result.error, tuple(frame for frame in result.frames if not _PYTEST_ITSELF.search(frame.path)))
        if result.printed:
            self._fixture_roots[own] = result.roots
        elif result.frames and (roots := self._fixture_roots.get(own)):
            return msgspec.structs.replace(result, roots=roots)
        return result

    def merge(self, other: "Run") -> None:
        """Take in the results of a log or a JUnit file, which name no tests but those that they report on."""
        for result in other.results.values():
            self.add(result)
        self.found = list(dict.fromkeys(parent_of(test) for test in self.results if "::" in test))
        self.problem = self.problem or other.problem

    def has_passed(self, test: str) -> bool:
        """Whether a test passed. A subtest has passed only if its test got to the end, since it may not be reached."""
        parent = self.results.get(parent_of(test))
        return parent is not None and parent.outcome is Outcome.PASSED and self.results.get(test, parent) is parent

    def of(self, test: str) -> RawResult | None:
        """What became of an id that another run reported. None if there is no such test here."""
        if test not in self.results and (parent := parent_of(test)) != test:
            # Subtests are reported only where they do not pass.
            whole = self.of(parent)
            ran = whole and (whole.outcome is Outcome.PASSED or (whole.failed and not whole.uncollected))
            return RawResult(test, Outcome.PASSED) if ran else whole
        for name in (test, *enclosing(test)):
            if name in self.results:
                return self.results[name]
        if test not in self._inside:
            return None
        # A file or class that could be collected has passed, unless all of its tests that ran were skipped.
        inner = self._inside[test]
        skipped = sum(result.outcome is Outcome.SKIPPED for result in inner)
        return RawResult(
            test, Outcome.SKIPPED if inner and skipped == len(inner) else Outcome.PASSED, unnamed_skips=skipped
        )

    @cached_property
    def _inside(self) -> dict[str, list[RawResult]]:
        inside: dict[str, list[RawResult]] = {file: [] for file in self.files}
        for test in self.found:
            for outer in enclosing(test):
                # A function's bare id is left out: it is not the same test as its parametrized cases.
                if outer != function_of(test):
                    inside.setdefault(outer, []).extend([self.results[test]] if test in self.results else [])
        return inside
