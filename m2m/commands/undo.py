"""`advance --fix`: finding the edits that make a test worse, and taking them back."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from m2m.codemod.editing.edits import Edits
from m2m.commands.copies import scratch_copy
from m2m.commands.fix import Choice, FixPlan
from m2m.commands.inputs import stage_of
from m2m.git.history import Range
from m2m.model.lane import Lane
from m2m.model.testing import Outcome, Testing, TestResult, Verdict
from m2m.project import Project
from m2m.publish.start import Start
from m2m.report.words import quote, series
from m2m.semantic.trees import Tree
from m2m.testrun.stage import run_again


def without_harm(project: Project, plan: FixPlan, testing: Testing) -> FixPlan | None:
    """The plan without each edit that stops a test from passing. None if the edits are not to blame for any."""
    suspects = [test for test in testing.tests if _is_worse(test)]
    if not suspects or not plan.choices:
        return None
    start = Start.here(project.checkout)
    with scratch_copy(project, start.head, start.tree) as copy:
        copy.progress.notice("Some tests got worse, so they are run again with fewer of m2m's edits.")
        harmful = _Search(project, copy, plan, testing, suspects).harmful()
    if not harmful:
        return None
    revised = plan.without(project, {key: why for choice, why in harmful.items() for key in choice.keys})
    return revised.with_notices(f"The edit to {choice.title} was undone: {why}." for choice, why in harmful.items())


def swap(project: Project, written: Tree, span: Range, old: FixPlan, new: FixPlan) -> None:
    """Put the edits of `new` in place of those of `old`. `written` has the files as they were after the bump."""
    before, after = old.fixing.edits, new.fixing.edits
    edits, dropped = Edits(written), set(before.added) - set(after.added)
    for path in sorted({*before.paths, *after.paths} - dropped):
        was = before[path] if path in before else after.originals[path]
        now = edits.other_file(path) if path in written.blobs else was
        # A file that differs has a person's edits, which m2m did not write over in the first place.
        if now == was or path == project.anchor_pin.file:
            edits.put(after[path] if path in after else before.originals[path])
    edits.write(project.root)
    for path in dropped:
        if path in written.blobs and written.read(path) == before[path].data:
            (project.root / path).unlink(missing_ok=True)
    project.move_anchor(span)  # It may be in one of those files.


def _is_worse(test: TestResult) -> bool:
    return test.verdict is Verdict.NEW or (test.outcome is Outcome.SKIPPED and test.verdict is Verdict.NOT_RUN)


@dataclass
class _Search:
    """Bisection over the edits, in a copy of the project that starts with all of them."""

    project: Project
    copy: Project
    plan: FixPlan
    testing: Testing
    suspects: list[TestResult]
    _on_disk: FixPlan = field(init=False)

    def __post_init__(self) -> None:
        self._on_disk = self.plan

    def harmful(self) -> dict[Choice, str]:
        kept: list[Choice] = []
        harmful: dict[Choice, str] = {}
        good = self._passing(kept)
        # All the edits are tried first, since a test that fails only among the others says nothing about them.
        pending = [self.plan.choices] if good else []
        while pending:
            batch = pending.pop()
            passing = self._passing([*kept, *batch])
            if good <= passing:
                kept, good = [*kept, *batch], passing
            elif len(batch) > 1:
                pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
            else:
                tests = series((f"{quote(test)} on the {lane} lane" for lane, test in sorted(good - passing)), 3)
                harmful[batch[0]] = f"with it, {tests} stopped passing"
        return harmful

    def _passing(self, kept: list[Choice]) -> set[tuple[Lane, str]]:
        """The tests among and within the suspects that pass with only these edits."""
        barred: dict[Hashable, str] = {key: "" for each in self.plan.choices if each not in kept for key in each.keys}
        plan, span = self.plan.without(self.project, barred), self.plan.fixing.state.span
        swap(self.copy, Tree.of_worktree(self.copy.repo), span, self._on_disk, plan)
        self._on_disk = plan
        tests = run_again(stage_of(self.copy), span, self.testing, self.suspects).tests
        # A test that passes only when tried again would blame an edit by chance.
        return {(t.lane, t.id) for t in tests if t.outcome is Outcome.PASSED and t.verdict is not Verdict.FLAKY}
