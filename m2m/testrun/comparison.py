"""Asking the baseline about what a lane's run left open."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from m2m.model.testing import Outcome, PackageChange, parent_of
from m2m.testrun.environments.environment import InstalledPackage
from m2m.testrun.results import Raised, RawResult, Run, enclosing, file_of, function_of
from m2m.testrun.runners.launch import RunRequest
from m2m.testrun.runners.runner import Runner
from m2m.util.progress import Step

# What pytest itself spends on a test, beyond the time that it reports.
_OVERHEAD = 0.004
VANISHED = "The baseline has this test, and the lane does not. If that is right, exclude it or edit its file."


def run_baseline(runner: Runner, request: RunRequest, survey: Run, now: Run, spare_seconds: float, step: Step) -> Run:
    """Repeat the lane's `request` as far as the last test that did not pass. `survey` is the baseline's collection."""
    # Whether a file can be imported, the survey has already shown.
    unpassed = [each for each in now.results.values() if each.outcome is Outcome.SKIPPED or each.failed]
    in_company = [each.id for each in unpassed if not each.marked and not each.uncollected]
    tests = {
        *up_to(survey.found, [*in_company, *_first(now, spare_seconds)]),
        *(each.id for each in unpassed if each.marked),
    }
    if not tests.intersection(survey.found).difference(survey.results):
        return survey
    ran = runner.run(dataclasses.replace(request, ids=frozenset(tests)), step)
    return Run(survey.results | ran.results, survey.found, survey.files, survey.problem or ran.problem)


def up_to(order: Sequence[str], tests: Iterable[str]) -> Sequence[str]:
    """The start of `order`, as far as the last one that is among `tests`, or in a file or class that is."""
    wanted = set(map(parent_of, tests))
    ends = (
        end for end in range(len(order), 0, -1) if not wanted.isdisjoint([order[end - 1], *enclosing(order[end - 1])])
    )
    return order[: next(ends, 0)] if wanted else ()


def _first(now: Run, budget: float) -> Iterator[str]:
    """The first tests of a run, as many as fit in `budget` seconds."""
    for result in now.results.values():
        budget -= result.seconds + _OVERHEAD
        if budget < 0:
            return
        yield result.id


def counterparts(now: Sequence[RawResult], before: Run) -> list[RawResult]:
    """The baseline's result for each of the lane's, under the lane's ids, with only what a verdict needs."""
    pairs = ((result, before.of(result.id)) for result in now)
    return [
        replace(
            old,
            id=new.id,
            detail="",
            roots=tuple(Raised(root.error) for root in old.roots),
            frames=tuple(frame for frame in old.frames if frame.path.endswith(file_of(new.id))),
            collecting=old.uncollected,
        )
        for new, old in pairs
        if old
    ]


def with_missing(now: Run, before: Run, edited: Sequence[str]) -> list[RawResult]:
    """The lane's results, with a `not-run` for each test of the baseline that the lane did not get to, or lost."""
    by_file = defaultdict(list)
    for test in before.found:
        by_file[file_of(test)].append(test)
    results = []
    for result in now.results.values():
        named = by_file.get(result.id) if result.outcome is Outcome.NOT_RUN and result.id not in edited else None
        results += [replace(result, id=test) for test in named or [result.id]]
    if now.problem:
        return results
    # Cases whose ids merely changed, as when they hold the upstream's version, have not vanished.
    fewer = Counter(map(function_of, before.found)) - Counter(map(function_of, now.found))
    present, deliberate = set(now.found), set(edited)
    gone = (test for test in before.found if function_of(test) in fewer and test not in present)
    unexplained = (test for test in gone if not any(outer in now.results for outer in enclosing(test)))
    lost = (test for test in unexplained if file_of(test) not in deliberate)
    return [*results, *(RawResult(test, Outcome.NOT_RUN, error=VANISHED) for test in lost)]


def package_changes(
    before: Mapping[str, InstalledPackage], after: Mapping[str, InstalledPackage]
) -> list[PackageChange]:
    old, new = ({name: each.version for name, each in side.items()} for side in (before, after))
    return [
        PackageChange(name, old.get(name), new.get(name))
        for name in sorted(old | new)
        if old.get(name) != new.get(name)
    ]


def lost_modules(before: Mapping[str, InstalledPackage], after: Mapping[str, InstalledPackage]) -> dict[str, str]:
    return {module: name for name, each in before.items() if name not in after for module in sorted(each.modules)}
