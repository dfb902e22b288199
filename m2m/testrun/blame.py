"""Tracing a cell's new failures to upstream commits, by running them along the range."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from m2m.git.history import Range
from m2m.git.snapshot import content_ids
from m2m.model.findings import Severity
from m2m.model.testing import Evidence, Outcome
from m2m.project import Project
from m2m.testrun.bisection import OUTSIDE, UNREPRODUCED, Bisection, CommitGraph, commonest
from m2m.testrun.causes import Matcher
from m2m.testrun.environments.builder import EnvironmentBuilder
from m2m.testrun.environments.installer import BuildError
from m2m.testrun.environments.overlay import package_paths
from m2m.testrun.plan import BlamedCommit
from m2m.testrun.results import RawResult, Run, file_of
from m2m.testrun.runners.runner import Runner, RunRequest

_IN_COMPANY = "It fails like this only after the tests that ran before it."


def find_culprits(
    builder: EnvironmentBuilder, runner: Runner, span: Range, results: Sequence[RawResult], new: Sequence[RawResult]
) -> dict[str, BlamedCommit]:
    """Bisect those of the `new` failures that no finding explains. `results` is the whole run, in order."""
    project, findings = builder.project, builder.plan.findings
    matcher = Matcher(findings, builder.lane)
    matches = {failure.id: finding.commit if (finding := matcher.match(failure)) else None for failure in new}
    unexplained = [failure for failure in new if not matches[failure.id]]
    if not unexplained or not project.settings.tests.bisect_budget:
        return {}
    runner = replace(runner, deadline=time.monotonic() + project.settings.tests.bisect_budget)
    history = _history(builder, span)
    likely = [*matches.values(), *(each.commit for each in findings if each.severity is Severity.BREAK)]
    with project.progress.step(f"Bisecting {len(unexplained):,} of the new failures") as step:
        culprits = Bisection(history, _Prober(builder, runner), commonest(likely), step).blame(unexplained)
        # What passes alone was broken by state that an earlier test left. What always fails may need such state.
        if lonely := [failure for failure in unexplained if culprits[failure.id] in (UNREPRODUCED, OUTSIDE)]:
            hints = commonest([*matches.values(), *(culprit.commit for culprit in culprits.values())])
            again = Bisection(history, _Prober(builder, runner, results), hints).blame(lonely)
            culprits |= {test: BlamedCommit(each.commit, _IN_COMPANY) for test, each in again.items() if each.commit}
    return culprits


def dropped_by(project: Project, span: Range, package: str) -> BlamedCommit:
    """The last commit that removed a package's name from the upstream's requirements."""
    name = re.sub(r"[^a-z0-9]+", "[-_.]", package)
    files = (":(glob)requirements*", ":(glob)requirements/*", "pyproject.toml", "setup.py", "setup.cfg")
    search = ("-1", "--format=%H", "-i", "--pickaxe-regex", f"-S(^|[^-_.a-z0-9]){name}([^-_.a-z0-9]|$)")
    found = project.upstream.repo.attempt("log", *search, f"{span.old}..{span.new}", "--", *files)
    return BlamedCommit(found.stdout.decode().strip() or None, evidence=Evidence.MATCHED)


def _history(builder: EnvironmentBuilder, span: Range) -> CommitGraph:
    repo, packages = builder.project.upstream.repo, builder.project.settings.upstream.packages
    paths = sorted({path for end in (span.old, span.new) for path in package_paths(repo, end, packages)})
    commits = {span.old, *(sha for commit in span.commits for sha in (commit.sha, *commit.parents))}
    return CommitGraph(span, content_ids(repo, commits, paths))


@dataclass(frozen=True)
class _Prober:
    builder: EnvironmentBuilder
    runner: Runner
    company: Sequence[RawResult] = ()
    """A run, of which the earlier failures, and the earlier tests of the same files, are to run first."""

    def __call__(self, commit: str, tests: list[str]) -> Run | None:
        if time.monotonic() > self.runner.deadline:
            return None
        try:
            environment = self.builder.at_commit(self.runner.environment, commit)
        except BuildError:
            return Run()
        run = replace(self.runner, environment=environment).run(self._request(tests))
        return None if time.monotonic() > self.runner.deadline else run

    def _request(self, tests: list[str]) -> RunRequest:
        request = RunRequest.of(in_company(tests, self.company) if self.company else tests)
        # A file that could not be imported only has to be collected.
        return replace(request, ids=frozenset(test for test in request.ids or () if "::" in test))


def in_company(tests: Sequence[str], results: Sequence[RawResult], failures: bool = True) -> list[str]:
    """The tests, with what may have left state for them: their files' earlier tests, and earlier failures."""
    wanted, files = set(tests), set(map(file_of, tests))
    last = max(index for index, result in enumerate(results) if result.id in wanted)
    plain = (Outcome.FAILED, Outcome.ERROR) if failures else ()
    return [
        result.id
        for result in results[: last + 1]
        if result.id in wanted
        or result.outcome in plain
        or (result.outcome is Outcome.PASSED and file_of(result.id) in files)
    ]
