"""Running one cell: its tests, then their retries, the baseline and bisection."""

import dataclasses
import time
from concurrent.futures import ThreadPoolExecutor, wait

from msgspec.structs import replace

from m2m.git import GitError
from m2m.model.lane import Lane
from m2m.model.testing import Outcome, Verdict
from m2m.testrun import comparison
from m2m.testrun.blame import dropped_by, find_culprits, in_company
from m2m.testrun.environments.builder import EnvironmentBuilder
from m2m.testrun.environments.environment import Environment
from m2m.testrun.environments.installer import BuildError
from m2m.testrun.plan import Cell, CellRecord
from m2m.testrun.results import Run
from m2m.testrun.runners.runner import Runner, RunRequest
from m2m.testrun.verdicts import VerdictRules
from m2m.util.locks import locked


def run_cell(builder: EnvironmentBuilder, cell: Cell) -> CellRecord:
    with locked(builder.slot.with_suffix(".lock"), f"the {cell.lane} lane", builder.project.progress):
        start = time.monotonic()
        return replace(_CellRun(builder, cell).run(), seconds=round(time.monotonic() - start, 1))


@dataclasses.dataclass(frozen=True)
class _CellRun:
    builder: EnvironmentBuilder
    cell: Cell

    def run(self) -> CellRecord:
        progress, lane = self.builder.project.progress, self.cell.lane
        record = CellRecord(cell=self.cell.id, lane=lane)
        try:
            with progress.step(f"Preparing the {lane} lane"):
                runner = self._runner(self.builder.current())
        except (BuildError, GitError) as error:
            return replace(record, built=False, problem=f"The environment could not be built. {error.cause}")
        with ThreadPoolExecutor(1) as pool:
            # The baseline is built and collected while the lane runs, since that executes no test.
            early = None if self._unchanged or not self.cell.files else pool.submit(self._survey, self._request())
            if early and self.builder.project.settings.tests.shared_device:
                wait([early])
            with progress.step(f"Testing the {lane} lane") as step:
                now = runner.run(self._request(), step)
        record = self._retry(runner, replace(record, results=tuple(now.results.values()), problem=now.problem))
        failures = [result.id for result in record.results if result.failed]
        try:
            if early or failures:
                baseline = early.result() if early else self._survey(RunRequest.of(failures))
                record = self._compare(runner.environment, *baseline, now, record)
        except (BuildError, GitError) as error:
            record = replace(record, baseline_problem=f"The baseline could not be built. {error.cause}")
        if any(result.failed or result.outcome is Outcome.NOT_RUN for result in now.results.values()):
            progress.notice(f"pytest's output for the {lane} lane is in {runner.environment.log}")
        return self._blame(runner, now, record)

    def _runner(self, environment: Environment) -> Runner:
        plan, settings = self.builder.plan, self.builder.project.settings.tests
        exclude = plan.lane(self.cell.lane).exclude
        return Runner(
            environment, self.builder.supervisor, plan.selection.paths, settings.args, exclude, settings.timeout
        )

    def _request(self) -> RunRequest:
        elsewhere = frozenset(self.builder.plan.selection.known) - set(self.cell.files)
        return RunRequest(self.cell.files, others=self.cell.others, skip=elsewhere)

    def _retry(self, runner: Runner, record: CellRecord) -> CellRecord:
        """The failures run together and in order, so that one which an earlier failure causes fails again."""
        project = self.builder.project
        failures = [result.id for result in record.results if result.failed and "::" in result.id]
        if not failures or not project.settings.tests.retries:
            return record
        passed: list[str] = []
        with project.progress.step(f"Retrying the failures of the {self.cell.lane} lane") as step:
            for _ in range(project.settings.tests.retries):
                again = runner.run(RunRequest.of(test for test in failures if test not in set(passed)), step)
                passed += [test for test in failures if _passed(again, test)]
            # A test that passes alone and fails twice more behind its neighbours depends on order, and is no flake.
            ordered = passed
            for _ in range(2):
                if ordered:
                    again = runner.run(RunRequest.of(in_company(ordered, record.results, failures=False)))
                    ordered = [test for test in ordered if not _passed(again, test)]
        flaky = set(passed) - set(ordered)
        return replace(record, flaky=tuple(sorted(flaky)), repeated=tuple(sorted(set(failures) - flaky)))

    @property
    def _unchanged(self) -> bool:
        """Whether the lane is its own baseline, so that only its failures need another look."""
        lane = self.builder.plan.lane(self.cell.lane)
        return lane.source == lane.baseline and not self.builder.plan.edited

    def _survey(self, request: RunRequest) -> tuple[Runner, Run]:
        """Build the baseline, and find which tests it has."""
        with self.builder.project.progress.step(f"Preparing the {self.cell.lane} lane's baseline"):
            runner = self._runner(self.builder.baseline())
            return runner, runner.run(dataclasses.replace(request, ids=frozenset()))

    def _compare(
        self, environment: Environment, runner: Runner, survey: Run, now: Run, record: CellRecord
    ) -> CellRecord:
        project, plan = self.builder.project, self.builder.plan
        spare = 0 if self._unchanged else project.settings.tests.fixed_budget
        with project.progress.step(f"Comparing the {self.cell.lane} lane with its baseline") as step:
            before = comparison.run_baseline(runner, survey, now, spare, step)
        results = comparison.with_missing(now, before, plan.edited)
        installed = (runner.environment.installed, environment.installed)
        return replace(
            record,
            results=tuple(results),
            baseline=tuple(comparison.counterparts(results, before)),
            baseline_problem=before.problem and f"The baseline did not finish. {before.problem}",
            packages=tuple(comparison.package_changes(*installed)),
            lost_modules=comparison.lost_modules(*installed),
        )

    def _blame(self, runner: Runner, now: Run, record: CellRecord) -> CellRecord:
        span = self.builder.plan.span
        if self.cell.lane is not Lane.MAIN or span is None or not span.commits:
            return record
        judge = VerdictRules(record, self.builder.project.settings.tests.infrastructure)
        results = list(now.results.values())
        # A conftest that no longer imports has a culprit too, though its tests have no verdict.
        blocked = [result for result in results if result.outcome is Outcome.NOT_RUN and result.frames]
        new = [result for result in results if result.failed and judge.judge(result)[0] is Verdict.NEW]
        lost = {result.id: package for result in (*blocked, *new) if (package := judge.lost_package(result))}
        dropped = {package: dropped_by(self.builder.project, span, package) for package in set(lost.values())}
        suspects = [result for result in (*blocked, *new) if result.id not in lost]
        culprits = find_culprits(self.builder, runner, span, results, suspects)
        return replace(record, culprits=culprits | {test: dropped[package] for test, package in lost.items()})


def _passed(run: Run, test: str) -> bool:
    return test in run.results and run.results[test].outcome is Outcome.PASSED
