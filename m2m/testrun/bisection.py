"""Finding the commit since which each of many tests fails. Tests that need the same commit share one run."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from m2m.git.history import Range
from m2m.model.testing import Outcome
from m2m.testrun.plan import BlamedCommit
from m2m.testrun.results import RawResult, Run
from m2m.testrun.runners.failures import fail_alike
from m2m.util.progress import Step

Probe = Callable[[str, list[str]], Run | None]
"""Runs some tests at a commit. None once the time is up."""

UNREPRODUCED = BlamedCommit(note="It does not fail the same way without the rest of the run.")
OUT_OF_TIME = BlamedCommit(note="Bisection ran out of time; see `tests.bisect_budget`.")
OUTSIDE = BlamedCommit(note="It fails with the old upstream's code too, so no commit in the range is to blame.")
_SAMPLE = 6
_HINTS = 2
_UNIMPORTABLE = re.compile(r"(Syntax|Indentation|Tab|Import|ModuleNotFound)Error")


class Seen(Enum):
    PASSED = auto()
    SAME = auto()
    """It failed as it does at the new end."""
    OTHER = auto()
    UNTESTABLE = auto()


Observations = tuple[tuple[str, Seen], ...]


class CommitGraph:
    """The commits of a range as bits, so that a set of suspects is an integer."""

    def __init__(self, span: Range, content: Mapping[str, object]) -> None:
        """`content` identifies the code at the old end, at each commit and at each parent."""
        self.span, self.content = span, content
        self.commits = {commit.sha: commit for commit in span.commits}
        self.bit = {commit.sha: 1 << index for index, commit in enumerate(span.commits)}
        self.upto: dict[str, int] = defaultdict(int)
        """Each commit with its ancestors."""
        self.suspects = 0
        self.reverts = []
        earlier = {content[span.old]}
        for commit in span.commits:
            self.upto[commit.sha] = self.bit[commit.sha]
            for parent in commit.parents:
                self.upto[commit.sha] |= self.upto[parent]
            if all(content[parent] != content[commit.sha] for parent in commit.parents):
                self.suspects |= self.bit[commit.sha]
                if content[commit.sha] in earlier or "revert" in commit.subject.lower():
                    self.reverts.append(commit.sha)
            earlier.add(content[commit.sha])

    def members(self, commits: int) -> list[str]:
        """Oldest first."""
        return [sha for sha, bit in self.bit.items() if commits & bit]

    def narrow(self, seen: Mapping[str, Seen], good: set[Seen]) -> tuple[int, str | None]:
        """The suspects that are left, and the earliest commit that is known to be bad."""
        suspects, bad = self.suspects, None
        for commit in (commit for commit, what in seen.items() if what in good):
            suspects &= ~self.upto[commit]
        for commit in sorted(seen, key=lambda commit: -self.bit.get(commit, 0)):
            if seen[commit] not in {*good, Seen.UNTESTABLE} and suspects & self.bit.get(commit, 0):
                suspects, bad = suspects & self.upto[commit], commit
        return suspects, bad


@dataclass
class Bisection:
    graph: CommitGraph
    probe: Probe
    hints: Sequence[str] = ()
    """Commits that are likely to blame. Trying one settles its tests in two runs."""
    step: Step = field(default_factory=Step)
    """Is told how many of the failures are settled."""
    _known: dict[tuple[object, str], Seen] = field(default_factory=dict)

    def blame(self, failures: Sequence[RawResult]) -> dict[str, BlamedCommit]:
        """`failures` are the results at the new end, in the order in which they ran."""
        found = {}
        if len(failures) > 4 * _SAMPLE:
            # Many failures tend to have few causes, so a sample finds hints that save the rest most of their runs.
            sample = self._search(failures[:: len(failures) // _SAMPLE], 0, len(failures))
            found = {test: blamed for test, blamed in sample.items() if blamed.commit}
            self.hints = commonest([*(blamed.commit for blamed in found.values()), *self.hints])
        rest = [failure for failure in failures if failure.id not in found]
        return self._search(rest, len(found), len(failures)) | found

    def _search(self, failures: Sequence[RawResult], done: int, total: int) -> dict[str, BlamedCommit]:
        seen: dict[str, Observations] = {failure.id: () for failure in failures}
        advice: dict[Observations, str | BlamedCommit] = {}
        while True:
            waiting = defaultdict(list)
            for failure in failures:
                if seen[failure.id] not in advice:
                    advice[seen[failure.id]] = self._advise(dict(seen[failure.id]))
                if isinstance(commit := advice[seen[failure.id]], str):
                    waiting[commit].append(failure)
            self.step.update(done + len(failures) - sum(map(len, waiting.values())), total)
            commit = max(waiting, key=lambda commit: len(waiting[commit]), default="")
            if not commit or not self._observe(commit, waiting[commit]):
                return {
                    test: end if isinstance(end := advice[each], BlamedCommit) else OUT_OF_TIME
                    for test, each in seen.items()
                }
            for failure in waiting[commit]:
                seen[failure.id] += ((commit, self._known[self.graph.content[commit], failure.id]),)

    def _observe(self, commit: str, failures: list[RawResult]) -> bool:
        content = self.graph.content[commit]
        if untried := [failure for failure in failures if (content, failure.id) not in self._known]:
            run = self.probe(commit, [failure.id for failure in untried])
            if run is None:
                return False
            self._known |= {(content, failure.id): _compare(failure, run.of(failure.id)) for failure in untried}
        return True

    def _advise(self, seen: dict[str, Seen]) -> str | BlamedCommit:
        """The next commit to try, or the answer.

        First it looks for where the present error began. If the test failed in another way just before that, it goes
        on to where the test stopped passing, which also sees through a break that was reverted.
        """
        began, bad = self.graph.narrow(seen, good={Seen.PASSED, Seen.OTHER})
        if commit := self._split(began, bad, seen):
            return commit
        stopped, first = self.graph.narrow(seen, good={Seen.PASSED})
        if commit := self._split(stopped, first, seen):
            return commit
        if first is None:
            return BlamedCommit(note="The last commits of the range could not be tested.") if stopped else UNREPRODUCED
        if stopped.bit_count() > 1:
            return self._one_of(stopped, seen)
        return self._confirm(first, bad if began.bit_count() == 1 else None, seen)

    def _split(self, suspects: int, bad: str | None, seen: Mapping[str, Seen]) -> str | None:
        untried = [commit for commit in self.graph.members(suspects) if commit not in seen]
        if not untried:
            return None
        if bad in self.hints:
            return untried[-1]
        half = suspects.bit_count() / 2
        middle = min(untried, key=lambda commit: abs((suspects & self.graph.upto[commit]).bit_count() - half))
        return next((hint for hint in self.hints if hint in untried), middle)

    def _confirm(self, first: str, began: str | None, seen: Mapping[str, Seen]) -> str | BlamedCommit:
        """The answer, once the commit's parent is seen to pass and no later revert fixes the test."""
        graph = self.graph
        parent = next(iter(graph.commits[first].parents), graph.span.old)
        reverts = [commit for commit in graph.reverts if graph.upto[commit] & graph.bit[first]]
        if untried := [commit for commit in (parent, *reverts) if commit not in seen]:
            return untried[0]
        if seen[parent] is Seen.PASSED:
            later = began and began != first and seen[first] is Seen.OTHER
            return BlamedCommit(first, f"Its error changed again at {began[:12]}." if began and later else "")
        if graph.span.old not in seen:
            return graph.span.old
        if seen[graph.span.old] is not Seen.PASSED:
            return OUTSIDE
        # A side branch began at a commit where the test failed for another reason.
        return (
            BlamedCommit(began)
            if began and began != first
            else BlamedCommit(note="It fails on a branch from before the range.")
        )

    def _one_of(self, suspects: int, seen: Mapping[str, Seen]) -> str | BlamedCommit:
        old = self.graph.span.old
        if Seen.PASSED not in seen.values():
            return OUTSIDE if old in seen else old
        commits = self.graph.members(suspects)
        return BlamedCommit(
            note=f"The cause is one of {len(commits)} commits from {commits[0][:12]} to {commits[-1][:12]}, "
            "and all but the last could not be tested."
        )


def commonest(commits: Sequence[str | None]) -> list[str]:
    """The few commits that are worth trying first. A wrong hint costs two runs."""
    return [commit for commit, _ in Counter(filter(None, commits)).most_common(_HINTS)]


def _compare(present: RawResult, there: RawResult | None) -> Seen:
    if there is None:
        return Seen.UNTESTABLE
    if there.outcome is Outcome.PASSED:
        return Seen.PASSED
    if there.outcome is present.outcome and fail_alike(present, there):
        return Seen.SAME
    broken = there.id != present.id or _UNIMPORTABLE.match(there.error)
    return Seen.OTHER if there.failed and not broken else Seen.UNTESTABLE
