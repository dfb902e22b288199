"""The order in which the ways of selecting tests apply."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from m2m.config.tests import TestSettings
from m2m.git import Repo
from m2m.git.history import Range
from m2m.model.images import ImageRange
from m2m.model.lane import Lane
from m2m.report.words import count, quote, series
from m2m.semantic.trees import Tree
from m2m.testrun.inputs import StageInputs
from m2m.testrun.plan import LanePlan, RunPlan, Selection
from m2m.testrun.record.choice import RecordedBump
from m2m.testrun.record.keeping import has_record
from m2m.testrun.record.spread import CannotNarrow
from m2m.testrun.results import file_of, pattern
from m2m.testrun.selection import savings
from m2m.testrun.selection.discovery import Suite, discover
from m2m.testrun.selection.harmless import UpstreamFiles
from m2m.testrun.selection.reach import Graph
from m2m.testrun.selection.select import EVERYTHING, Impact, import_graph, reason_for_all, select
from m2m.testrun.selection.selector import SelectorAnswer, ask_selector
from m2m.testrun.selection.smoke import smoke_set, smoke_targets
from m2m.testrun.shards import lane_files
from m2m.util.errors import InputError, RunError


@dataclass(frozen=True)
class Chooser:
    """Selects test files by their imports and by the project's settings."""

    settings: TestSettings
    repo: Repo
    base: str
    tree: str
    impact: Impact

    @cached_property
    def downstream(self) -> Tree:
        return Tree.of_commit(self.repo, self.tree)

    @cached_property
    def suite(self) -> Suite:
        return discover(self.repo.path, list(self.downstream.blobs), self.settings)

    @cached_property
    def graph(self) -> Graph:
        return import_graph(self.suite, self.downstream, self.impact)

    @cached_property
    def answer(self) -> SelectorAnswer | RunError:
        try:
            return (
                ask_selector(self.settings, self.repo.path, self.impact) if self.settings.selector else SelectorAnswer()
            )
        except RunError as error:
            return error

    @cached_property
    def asked(self) -> dict[str, str]:
        """The reason for each glob or id that must run."""
        added = self.answer.added if isinstance(self.answer, SelectorAnswer) else ()
        return dict.fromkeys(added, "chosen by `tests.selector`") | dict.fromkeys(self.settings.always, "always run")

    @cached_property
    def reason_for_all(self) -> str:
        if self.settings.command:
            return "reach unknown: m2m cannot see what `tests.command` loads"
        if isinstance(self.answer, RunError):
            return "reach unknown: `tests.selector` failed"
        return reason_for_all(self.suite, self.downstream, self.impact)

    def everything(self, lanes: tuple[LanePlan, ...]) -> RunPlan:
        always = dict.fromkeys(self.settings.always, "always run")
        return self.plan_of(select(self.suite, self.graph, self.impact, always, EVERYTHING), lanes)

    def by_imports(self, lanes: tuple[LanePlan, ...]) -> RunPlan:
        plan = self.plan_of(select(self.suite, self.graph, self.impact, self.asked, self.reason_for_all), lanes)
        if isinstance(self.answer, RunError):
            return _with_notice(plan, f"Every test was selected, because {self.answer.cause}")
        return plan

    def without_removed(self, plan: RunPlan) -> RunPlan:
        answer = self.answer
        return savings.by_selector(plan, answer, list(self.asked)) if isinstance(answer, SelectorAnswer) else plan

    def plan_of(self, selection: Selection, lanes: tuple[LanePlan, ...]) -> RunPlan:
        return RunPlan(
            base=self.base,
            tree=self.tree,
            edited=tuple(self.impact.edited),
            span=None,
            findings=tuple(self.impact.findings),
            selection=selection,
            lanes=lanes,
        )


@dataclass(frozen=True)
class BumpChooser:
    """Adds what only a bump has: lanes that need no test, a record, and a smoke set."""

    inputs: StageInputs
    chooser: Chooser
    span: Range

    def plan(self, lanes: tuple[LanePlan, ...], everything: bool, smoke: bool) -> RunPlan:
        chooser = self.chooser
        lanes = (replace(lanes[0], traced=self._uses_record and not smoke), *lanes[1:])
        if not everything:
            lanes = tuple(replace(lane, not_needed=self._why_not_needed(lane)) for lane in lanes)
        if everything:
            plan = chooser.everything(lanes)
        elif all(lane.not_needed for lane in lanes):
            plan = chooser.plan_of(Selection(paths=chooser.suite.paths, known=chooser.suite.files, reasons={}), lanes)
        elif smoke:
            plan = self._smoke(chooser.without_removed(self._by_imports(lanes)))
        else:
            plan = chooser.without_removed(self._by_record(savings.by_imports(self._by_imports(lanes))))
        return replace(self._with_first_files(plan), span=self.span)

    def _why_not_needed(self, lane: LanePlan) -> str:
        chooser, impact = self.chooser, self.chooser.impact
        if impact.edited or any(finding.lane is lane.lane for finding in impact.findings):
            return ""
        if lane.lane is not Lane.MAIN:
            return savings.UNCHANGED if lane.source == lane.baseline else ""
        if not (self._is_all_in_git and self._starts_at_anchor):
            return ""
        if lane.source == lane.baseline:
            return savings.UNCHANGED
        # Tests that were asked for run whatever the range is.
        harmless = self._upstream.are_harmless(impact.upstream.files, self.span.old)
        return savings.HARMLESS if harmless and not chooser.asked and not isinstance(chooser.answer, RunError) else ""

    def _by_imports(self, lanes: tuple[LanePlan, ...]) -> RunPlan:
        plan = self.chooser.by_imports(lanes)
        if plan.selection.reasons:
            return plan
        # Only a test that passed can verify the bump.
        reasons = dict.fromkeys(plan.selection.known, "no test reaches a change, so all run to show that")
        return replace(plan, selection=replace(plan.selection, reasons=reasons, independent=False))

    def _by_record(self, plan: RunPlan) -> RunPlan:
        chooser = self.chooser
        if not self._uses_record or plan.lanes[0].not_needed:
            return plan
        try:
            if chooser.reason_for_all:
                raise CannotNarrow(chooser.reason_for_all.removeprefix("reach unknown: "))
            reasons = self._recorded.reasons(self._upstream, plan.findings)
        except CannotNarrow as error:
            return _with_notice(plan, f"Tests were selected by their imports and not by the record, because {error}.")
        return savings.by_record(plan, self._recorded, reasons, list(chooser.asked))

    def _smoke(self, plan: RunPlan) -> RunPlan:
        files, recorded = self._runnable(plan), self._record_if_any()
        chosen, unreached = smoke_set(smoke_targets(plan.findings, plan.edited), self.chooser.graph, files, recorded)
        chosen = chosen or dict.fromkeys(files[:1], "smoke: the first selected file, since none reaches a finding")
        if places := sorted({target.file for target in unreached}):
            names = series(map(quote, places), 3)
            plan = _with_notice(
                plan, f"No test reaches {count(len(places), 'file')} with a finding or an edit: {names}."
            )
        return savings.only_smoke(plan, chosen, recorded)

    def _with_first_files(self, plan: RunPlan) -> RunPlan:
        """The plan with the smoke set of its costly runners."""
        costly = pattern(path for route in self.inputs.settings.routes if route.costly for path in route.paths)
        files = first = list(filter(costly.match, self._runnable(plan)))
        if files and not plan.smoke:
            targets = smoke_targets(plan.findings, plan.edited)
            first = list(map(file_of, smoke_set(targets, self.chooser.graph, files, self._record_if_any())[0]))
        return replace(plan, selection=replace(plan.selection, smoke=tuple(dict.fromkeys(first))))

    def _runnable(self, plan: RunPlan) -> Sequence[str]:
        return next((lane_files(plan, lane) for lane in plan.lanes if not lane.not_needed), [])

    def _record_if_any(self) -> RecordedBump | None:
        with suppress(CannotNarrow):
            return self._recorded if self._uses_record else None
        return None

    @cached_property
    def _recorded(self) -> RecordedBump:
        return RecordedBump.of(self.inputs, self.span, self.chooser.base, self.chooser.tree)

    @cached_property
    def _upstream(self) -> UpstreamFiles:
        changes = self.chooser.impact.upstream
        return UpstreamFiles(self.inputs.upstream().repo, changes.tree, changes.prefixes, self.chooser.downstream)

    @property
    def _is_all_in_git(self) -> bool:
        """Whether the upstream's diff shows all that the bump changes. An image or a wheel brings more."""
        return not (isinstance(self.span, ImageRange) or self.span.package)

    @property
    def _starts_at_anchor(self) -> bool:
        """Whether the range is the whole bump. With `--from`, the anchor also moves over commits outside it."""
        with suppress(InputError):
            return self.inputs.anchor_commit(self.chooser.base) == self.span.old
        return False

    @property
    def _uses_record(self) -> bool:
        return self._is_all_in_git and not self.inputs.settings.command and has_record(self.inputs.checkout)


def _with_notice(plan: RunPlan, notice: str) -> RunPlan:
    return replace(plan, notices=(*plan.notices, notice))
