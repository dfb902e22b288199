"""Asking the baseline about what a lane's run left open."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from m2m.model.testing import Outcome, PackageChange
from m2m.testrun.environments.environment import InstalledPackage
from m2m.testrun.results import RawResult, Run, enclosing, file_of, function_of
from m2m.testrun.runners.failures import signature
from m2m.testrun.runners.runner import Runner, RunRequest
from m2m.util.progress import Step

# What pytest itself spends on a test, beyond the time that it reports.
_OVERHEAD = 0.004
VANISHED = "The baseline has this test, and pytest no longer finds it. If that is right, exclude it or edit its file."


def run_baseline(runner: Runner, survey: Run, now: Run, spare_seconds: float, step: Step) -> Run:
    """Run whatever did not pass on the lane, and a few files that did. `survey` is the baseline's collection."""
    # Whether a file can be imported, the survey has already shown.
    doubtful = [
        result.id
        for result in now.results.values()
        if result.outcome is Outcome.SKIPPED or (result.failed and "::" in result.id)
    ]
    wanted = {*doubtful, *_quickest(now, spare_seconds)}
    ran = runner.run(
        RunRequest.of(test for test in now.results if test in wanted and file_of(test) in survey.files), step
    )
    # A test that fails in another way here may need the tests before it, so its whole file is run.
    pairs = ((now.results.get(old.id), old) for old in ran.results.values() if old.failed and "::" in old.id)
    unlike = [old.id for new, old in pairs if new and new.failed and signature(old) != signature(new)]
    again = runner.run(RunRequest.of(map(file_of, unlike))).results
    results = survey.results | ran.results | {test: again[test] for test in unlike if test in again}
    return Run(results, survey.found, survey.files, survey.problem or ran.problem)


def _quickest(now: Run, budget: float) -> Iterator[str]:
    """Passing tests that fit the budget, by whole files. Of a large suite, only files that are imported anyway."""
    large = len(now.results) * _OVERHEAD > budget
    failing = {file_of(result.id) for result in now.results.values() if result.failed}
    passed = defaultdict(list)
    for result in now.results.values():
        if result.outcome is Outcome.PASSED and (not large or file_of(result.id) in failing):
            passed[file_of(result.id)].append(result)
    cost = {file: sum(result.seconds + _OVERHEAD for result in results) for file, results in passed.items()}
    for file in sorted(cost, key=cost.__getitem__):
        budget -= cost[file]
        if budget < 0:
            return
        yield from (result.id for result in passed[file])


def counterparts(now: Sequence[RawResult], before: Run) -> list[RawResult]:
    """The baseline's word on each result, under the lane's ids."""
    pairs = ((result, before.of(result.id)) for result in now)
    return [replace(old, id=new.id, frames=(), detail="") for new, old in pairs if old]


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
