"""The folder that `test plan` writes, and that every later job reads."""

from collections import defaultdict
from pathlib import Path

import msgspec

from m2m.git.patch import departures, patched_tree
from m2m.git.snapshot import tree_id
from m2m.project import Project
from m2m.project.state import store
from m2m.report.files import output_folder
from m2m.report.model import Report
from m2m.testrun.plan import RunPlan, Stage
from m2m.testrun.results import file_of
from m2m.util.errors import InputError

PLAN = "plan.json"
PATCH = "plan.patch"
_PLAN_AGAIN = "Use a clean checkout of the commit that was planned on, or run `m2m test plan` again."


class RunnerLoad(msgspec.Struct, frozen=True):
    stage: Stage
    runner: str
    cells: int
    minutes: float | None
    """For the tests of all its cells together. None where no file of the runner has been timed."""


class Planned(store.Stored, frozen=True, kw_only=True):
    schema: int = 1
    head: str
    """The commit to which the patch applies."""
    anchor: str
    report: Report
    """As yet without tests."""
    plan: RunPlan | None
    """None when the anchor is up to date."""
    recording: bool = False
    """Whether it is for `test record`, and so has no bump."""

    def summary(self) -> dict[str, object]:
        """The document for standard output. `matrix` is fit for a job's `strategy.matrix`."""
        plan = self.plan
        cells, reasons, tests = (plan.cells, plan.selection.reasons, plan.selection.tests) if plan else ((), {}, {})
        files = {file for cell in cells for file in cell.files}
        include = [
            {"cell": cell.id, "lane": cell.lane, "runner": cell.runner, "shard": cell.shard, "stage": cell.stage}
            for cell in cells
        ]
        return {
            "schema": self.schema,
            "range": self.report.range,
            "matrix": {"include": include},
            "selection": [{"file": file, "reason": reason} for file, reason in reasons.items() if file in files],
            "tests": [{"id": test, "reason": why} for test, why in tests.items() if test != file_of(test) in files],
            "lanes": [
                {"lane": each.lane, "not_needed": each.not_needed, "left_out": each.left_out}
                for each in (plan.lanes if plan else ())
            ],
            "runners": self.runners(),
        }

    def runners(self) -> list[RunnerLoad]:
        """The work of each runner in each stage, in the order of the stages."""
        if self.plan is None:
            return []
        groups = defaultdict(list)
        for cell in sorted(self.plan.cells, key=lambda cell: cell.stage.order):
            groups[cell.stage, cell.runner].append(self.plan.minutes.get(cell.id))
        return [
            RunnerLoad(stage, runner, len(minutes), None if None in minutes else round(sum(filter(None, minutes)), 1))
            for (stage, runner), minutes in groups.items()
        ]


def load_plan(project: Project, given: Path | None) -> tuple[Planned, Path]:
    folder = given.parent if given and given.name == PLAN else given or output_folder(project.checkout)
    if not (folder / PLAN).is_file() or not (folder / PATCH).is_file():
        raise InputError(f"There is no plan in {folder}.", "Give --plan the folder that `m2m test plan` wrote.")
    return store.load(folder / PLAN, Planned), folder


def is_checked_out(project: Project, planned: Planned, folder: Path) -> bool:
    """Whether the working tree is the planned one. It is refused unless it is that or the plan's commit."""
    repo = project.repo
    tree = patched_tree(repo, planned.head, (folder / PATCH).read_bytes())
    if tree is None or tree != planned.report.tree:
        raise InputError(f"The plan in {folder} is damaged, or is for a commit that is not here.", _PLAN_AGAIN)
    present, state = tree_id(repo), project.state_dir
    from_plan, from_head = (
        {file for file in departures(repo, expected, present) if state not in (project.root / file).parents}
        for expected in (tree, planned.head)
    )
    if not from_plan or not from_head:
        return not from_plan
    # `collect` moves only the anchor, whatever else the plan brings from the bot's branch.
    if from_head <= set(project.anchor_pin.patterns(project.root)) and project.anchor() == planned.anchor:
        return False
    raise InputError(f"The working tree has changed since the plan in {folder} was made.", _PLAN_AGAIN)
