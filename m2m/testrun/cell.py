"""Running one cell: its tests, then their retries, the baseline and bisection."""

import dataclasses
import time
from concurrent.futures import ThreadPoolExecutor, wait

from msgspec.structs import replace

from m2m.config.tests import TestSettings
from m2m.git import GitError, Repo
from m2m.model.lane import Lane
from m2m.model.testing import Outcome, Verdict
from m2m.testrun import comparison
from m2m.testrun.blame import Blamer
from m2m.testrun.conclusion import unsound_baseline
from m2m.testrun.environments.builder import EnvironmentBuilder
from m2m.testrun.environments.environment import Environment
from m2m.testrun.environments.errors import BuildError
from m2m.testrun.plan import Cell, CellRecord, LanePlan
from m2m.testrun.record.watching import read_run, surprises
from m2m.testrun.results import Run
from m2m.testrun.runners.failures import fail_alike
from m2m.testrun.runners.launch import RunRequest
from m2m.testrun.runners.runner import Runner
from m2m.testrun.second_try import better_record
from m2m.testrun.verdicts import VerdictRules
from m2m.util.errors import M2MError
from m2m.util.locks import locked
from m2m.util.progress import Progress


def run_cell(
    builder: EnvironmentBuilder,
    cell: Cell,
    settings: TestSettings,
    upstream: Repo | None,
    progress: Progress,
    settled: frozenset[str] = frozenset(),
) -> CellRecord:
    """Run a cell, less its `settled` tests. `upstream` is the repository to bisect in, if the plan has a range."""
    with locked(builder.slot.with_suffix(".lock"), f"the {cell.lane} lane", progress):
        start = time.monotonic()
        record = _CellRun(builder, cell, settings, upstream, progress, settled).run()
        if unsound_baseline(record, settings) and (dated := builder.as_of_last_commit()):
            progress.notice(f"The {cell.lane} lane's baseline is broken, so older versions of the packages are tried.")
            second = _CellRun(dated, cell, settings, upstream, progress, settled).run()
            record = better_record(record, second, dated.day, settings)
        return replace(record, seconds=round(time.monotonic() - start, 1))


@dataclasses.dataclass(frozen=True)
class _CellRun:
    builder: EnvironmentBuilder
    cell: Cell
    settings: TestSettings
    upstream: Repo | None
    progress: Progress
    settled: frozenset[str]
    widened: str = ""
    """Why the tests that the record spares are run too."""

    def run(self) -> CellRecord:
        lane = self.cell.lane
        record = CellRecord(cell=self.cell.id, lane=lane, widened=self.widened)
        try:
            with self.progress.step(f"Preparing the {lane} lane"):
                runner = self._runner(self.builder.current())
        except (BuildError, GitError) as error:
            return replace(record, built=False, problem=f"The environment could not be built. {_told(error)}")
        with ThreadPoolExecutor(1) as pool:
            # The baseline is built and collected while the lane runs, since that executes no test.
            early = pool.submit(self._survey) if self._surveys_early else None
            if early and self.settings.shared_device:
                wait([early])
            with self.progress.step(f"Testing the {lane} lane") as step:
                now = runner.run(dataclasses.replace(self._request, traced=self._lane.traced), step)
        watched = read_run(self.builder, runner.environment, now) if self._lane.traced else None
        results = tuple(now.results.values())
        record = replace(record, results=results, problem=now.problem, upstream_imported=now.upstream_imported)
        record = self._retry(runner, now, replace(record, notes=runner.environment.notes))
        try:
            if early or any(result.failed for result in results) or (results and not self._unchanged):
                record = self._compare(runner.environment, *(early.result() if early else self._survey()), now, record)
        except (BuildError, GitError) as error:
            record = replace(record, baseline_problem=f"The baseline could not be built. {_told(error)}")
        if watched and self._spared and (why := next(surprises(self._lane, record, watched, runner.environment), "")):
            self.progress.notice(f"The tests that the record left out are run too, because {why}.")
            return dataclasses.replace(self, widened=why).run()
        if now.problem or any(result.failed or result.outcome is Outcome.NOT_RUN for result in results):
            self.progress.notice(f"The output of the {lane} lane's tests is in {runner.environment.log}")
        return self._blame(runner, now, replace(record, trace=watched.trace if watched else None))

    def _runner(self, environment: Environment) -> Runner:
        plan = self.builder.plan
        exclude = plan.lane(self.cell.lane).exclude
        return Runner.of(environment, self.builder.supervisor, self.settings, plan.selection, exclude)

    @property
    def _request(self) -> RunRequest:
        files = (*self.cell.files, *self.cell.idle)
        elsewhere = frozenset(self.builder.plan.selection.known) - set(files)
        return RunRequest(files, others=self.cell.others, skip=elsewhere, spared=self._spared | self.settled)

    @property
    def _lane(self) -> LanePlan:
        return self.builder.plan.lane(self.cell.lane)

    @property
    def _spared(self) -> frozenset[str]:
        return frozenset(() if self.widened else self._lane.spared)

    def _retry(self, runner: Runner, now: Run, record: CellRecord) -> CellRecord:
        """Repeat the run as far as its last failure. Only a test that passes in the same company is flaky."""
        failures = [result for result in record.results if result.failed and not result.uncollected]
        if not failures or not self.settings.retries:
            return record
        flaky, varying = set[str](), set[str]()
        with self.progress.step(f"Retrying the failures of the {self.cell.lane} lane") as step:
            for _ in range(self.settings.retries):
                if left := [failure for failure in failures if failure.id not in flaky]:
                    tests = comparison.up_to(now.found, [failure.id for failure in left])
                    again = runner.run(dataclasses.replace(self._request, ids=frozenset(tests)), step)
                    pairs = [(first, second) for first in left if (second := again.of(first.id))]
                    flaky |= {first.id for first, _ in pairs if again.has_passed(first.id)}
                    varying |= {first.id for first, second in pairs if not fail_alike(first, second)}
        return replace(
            record,
            flaky=tuple(sorted(flaky)),
            repeated=tuple(sorted({failure.id for failure in failures} - flaky)),
            varying=tuple(sorted(varying - flaky)),
        )

    @property
    def _unchanged(self) -> bool:
        """Whether the lane is its own baseline, so that only its failures need another look."""
        return self._lane.source == self._lane.baseline and not self.builder.plan.edited

    @property
    def _surveys_early(self) -> bool:
        """`tests.command` cannot collect without running, and two runs at once might share a port or a database."""
        return bool(self.cell.files) and not self._unchanged and not self.settings.command

    def _survey(self) -> tuple[Runner, Run]:
        """Build the baseline, and find which tests it has."""
        with self.progress.step(f"Preparing the {self.cell.lane} lane's baseline"):
            runner = self._runner(self.builder.baseline())
            return runner, runner.run(dataclasses.replace(self._request, ids=frozenset()))

    def _compare(
        self, environment: Environment, runner: Runner, survey: Run, now: Run, record: CellRecord
    ) -> CellRecord:
        spare = 0 if self._unchanged else self.settings.fixed_budget
        with self.progress.step(f"Comparing the {self.cell.lane} lane with its baseline") as step:
            before = comparison.run_baseline(runner, self._request, survey, now, spare, step)
        results = comparison.with_missing(now, before, self.builder.plan.edited)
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
        plan = self.builder.plan
        if self.cell.lane is not Lane.MAIN or plan.span is None or not plan.span.commits:
            return record
        rules = VerdictRules(record, self.settings, plan.edited)
        results = list(now.results.values())
        # A conftest that no longer imports has a commit to blame too, though its tests have no verdict.
        unrun_before = {result.id for result in record.baseline if result.outcome is Outcome.NOT_RUN}
        unrun = (result for result in results if result.outcome is Outcome.NOT_RUN and result.id not in unrun_before)
        blocked = [result for result in unrun if result.frames]
        failures = (result for result in results if result.failed and not rules.failed_before(result))
        new = [*blocked, *(result for result in failures if rules.rule_on(result).verdict is Verdict.NEW)]
        blamer = Blamer(self.builder, runner, self.upstream, plan.span, self.progress)
        lost = {result.id: package for result in new if (package := rules.lost_package(result))}
        dropped = {package: blamer.dropped_by(package) for package in set(lost.values())}
        blamed = blamer.bisect([result for result in new if result.id not in lost], self._request, now)
        return replace(record, culprits=blamed | {test: dropped[package] for test, package in lost.items()})


def _told(error: M2MError) -> str:
    return f"{error.cause} {error.remedy}".strip()
