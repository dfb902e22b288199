"""Grouping a lane's new failures by their root cause."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from m2m.model.findings import Finding
from m2m.model.lane import Lane
from m2m.model.testing import FailureGroup, TestResult
from m2m.testrun.results import Raised, RawResult
from m2m.testrun.runners.failures import root_signature, signature
from m2m.testrun.runners.roots import is_out_of_memory
from m2m.testrun.suspects import SuspectFinder


class Explained(NamedTuple):
    """A test with its verdict, and what that rests on."""

    test: TestResult
    result: RawResult
    finding: Finding | None = None
    root: Raised | None = None
    """The exception behind the test's own, if there is one."""

    @property
    def place(self) -> str | None:
        return f"{self.finding.file}:{self.finding.line}" if self.finding else None


def group(failures: Iterable[Explained], finder: SuspectFinder | None = None) -> list[FailureGroup]:
    """The failures of one lane by commit and finding, and by their root where no cause is known. Largest first."""
    members = defaultdict(list)
    for failure in failures:
        members[failure.test.commit, failure.test.evidence, failure.place, _likeness(failure)].append(failure)
    ordered = sorted(members.values(), key=lambda each: (-len(each), each[0].test.id))
    return [_group(each, finder) for each in ordered]


def _likeness(failure: Explained) -> Hashable:
    test, root = failure.test, failure.root
    if is_out_of_memory(test.error):
        return "memory"
    if test.commit or failure.finding:
        return "" if root else test.note
    return (root_signature(root), root.frames[-1:]) if root else (signature(failure.result), test.note)


def _group(members: list[Explained], finder: SuspectFinder | None) -> FailureGroup:
    error = Counter(each.test.error for each in members).most_common(1)[0][0]
    typical = next(each for each in members if each.test.error == error)
    test = typical.test
    found = FailureGroup(
        lane=test.lane,
        error=error,
        tests=tuple(each.test.id for each in members),
        commit=test.commit,
        pr=test.pr,
        evidence=test.evidence,
        finding=typical.place,
        note=test.note if all(each.test.note == test.note for each in members) else "",
        hidden_by=typical.result.error if typical.root and typical.result.error != error else "",
        out_of_memory=is_out_of_memory(error),
    )
    if finder is None or test.commit or typical.finding or test.lane is not Lane.MAIN:
        return found
    return finder.add_to(found, list(dict.fromkeys((each.root or each.result).frames for each in (typical, *members))))
