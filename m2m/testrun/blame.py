"""Tracing a cell's new failures to upstream commits, by running them along the range."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from m2m.git import Repo
from m2m.git.history import Range
from m2m.git.snapshot import content_ids
from m2m.model.findings import Severity
from m2m.model.testing import Evidence, Outcome, parent_of
from m2m.testrun.bisection import OUTSIDE, UNREPRODUCED, Bisection, CommitGraph, commonest
from m2m.testrun.causes import Matcher
from m2m.testrun.comparison import up_to
from m2m.testrun.environments.builder import EnvironmentBuilder
from m2m.testrun.environments.errors import BuildError
from m2m.testrun.environments.overlay import package_paths
from m2m.testrun.plan import BlamedCommit
from m2m.testrun.results import RawResult, Run, file_of
from m2m.testrun.runners.launch import RunRequest
from m2m.testrun.runners.runner import Runner
from m2m.util.progress import Progress

_IN_COMPANY = "It fails like this only after the tests that ran before it."

_Company = Callable[[list[str]], RunRequest]
"""Says what to run in order to see some tests."""


@dataclass(frozen=True)
class Blamer:
    builder: EnvironmentBuilder
    runner: Runner
    upstream: Repo | None
    """None for a range of releases."""
    span: Range
    progress: Progress

    def bisect(self, new: Sequence[RawResult], request: RunRequest, now: Run) -> dict[str, BlamedCommit]:
        """Bisect those of the `new` failures that no finding explains. `now` is the run that `request` gave."""
        findings, budget = self.builder.plan.findings, self.runner.settings.bisect_budget
        matcher = Matcher(findings, self.builder.lane)
        matches = {failure.id: finding.commit if (finding := matcher.match(failure)) else None for failure in new}
        left = [failure for failure in new if not matches[failure.id]]
        if not left or not budget:
            return {}
        deadline, graph = time.monotonic() + budget, self._graph()
        hints = commonest([*matches.values(), *(each.commit for each in findings if each.severity is Severity.BREAK)])
        with self.progress.step(f"Bisecting {len(left):,} of the new failures") as step:
            blamed = Bisection(graph, partial(self._probe, deadline, RunRequest.of), hints, step).blame(left)
            # What passes alone was broken by state that an earlier test left. What always fails may need such state.
            for company in (partial(_with_neighbours, now), partial(_with_all_before, request, now)):
                if left := [failure for failure in left if blamed[failure.id] in (UNREPRODUCED, OUTSIDE)]:
                    hints = commonest([*matches.values(), *(each.commit for each in blamed.values())])
                    again = Bisection(graph, partial(self._probe, deadline, company), hints).blame(left)
                    blamed |= {
                        test: BlamedCommit(each.commit, _IN_COMPANY) for test, each in again.items() if each.commit
                    }
        return blamed

    def dropped_by(self, package: str) -> BlamedCommit:
        """The last commit that removed a package's name from the upstream's requirements."""
        if self.upstream is None:
            return BlamedCommit(self.span.new if len(self.span.commits) == 1 else None, evidence=Evidence.MATCHED)
        name = re.sub(r"[^a-z0-9]+", "[-_.]", package)
        files = (":(glob)requirements*", ":(glob)requirements/*", "pyproject.toml", "setup.py", "setup.cfg")
        search = ("-1", "--format=%H", "-i", "--pickaxe-regex", f"-S(^|[^-_.a-z0-9]){name}([^-_.a-z0-9]|$)")
        found = self.upstream.attempt("log", *search, f"{self.span.old}..{self.span.new}", "--", *files)
        return BlamedCommit(found.stdout.decode().strip() or None, evidence=Evidence.MATCHED)

    def _graph(self) -> CommitGraph:
        span, packages = self.span, self.runner.environment.packages
        commits = {span.old, *(sha for commit in span.commits for sha in (commit.sha, *commit.parents))}
        if self.upstream is None:
            return CommitGraph(span, {version: version for version in commits})
        paths = sorted({path for end in (span.old, span.new) for path in package_paths(self.upstream, end, packages)})
        return CommitGraph(span, content_ids(self.upstream, commits, paths))

    def _probe(self, deadline: float, company: _Company, commit: str, tests: list[str]) -> Run | None:
        if time.monotonic() > deadline:
            return None
        try:
            environment = self.builder.at_commit(self.runner.environment, commit)
        except BuildError:
            return Run()
        request = company(tests)
        # A file that could not be imported only has to be collected.
        request = replace(request, ids=frozenset(test for test in request.ids or () if "::" in test))
        run = replace(self.runner, environment=environment, deadline=deadline).run(request)
        return None if time.monotonic() > deadline else run


def _with_neighbours(now: Run, tests: list[str]) -> RunRequest:
    """The tests, after those most likely to have left state for them: their files' earlier tests, and failures."""
    files = set(map(file_of, tests))
    failed = {parent_of(test) for test, each in now.results.items() if each.outcome in (Outcome.FAILED, Outcome.ERROR)}
    earlier = (test for test in up_to(now.found, tests) if test in failed or file_of(test) in files)
    return RunRequest.of([*earlier, *tests])


def _with_all_before(request: RunRequest, now: Run, tests: list[str]) -> RunRequest:
    return replace(request, ids=frozenset(up_to(now.found, tests)))
