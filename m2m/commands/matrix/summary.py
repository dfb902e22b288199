"""What `test plan` and `test run` say in a terminal."""

from collections import Counter
from pathlib import Path

from m2m.commands.matrix.planned import Planned, RunnerLoad
from m2m.report.terminal import Line, Section, worklist
from m2m.report.words import count, one_line, short
from m2m.testrun.plan import CellRecord, LanePlan, RunPlan


def describe_plan(planned: Planned, folder: Path) -> list[Section]:
    plan = planned.plan
    if plan is None and planned.report.blocker:
        return list(worklist(planned.report))
    if plan is None:
        return [[Line("The anchor is up to date, so there is nothing to test.")]]
    files = {file for cell in plan.cells for file in cell.files}
    total = count(len(plan.selection.known), "test file")
    reasons = Counter(reason for file, reason in plan.selection.reasons.items() if file in files)
    return [
        [
            Line(f"Selected {len(files):,} of {total} for {short(planned.report.range.new)}", style="bold"),
            *(Line(f"{count(number, 'file')}: {one_line(reason)}", 2) for reason, number in reasons.items()),
            *(line for lane in plan.lanes for line in _savings(lane)),
        ],
        *(_stage(plan, load) for load in planned.runners()),
        [*(Line(one_line(notice)) for notice in plan.notices), Line(f"Plan: {folder}")],
    ]


def _savings(lane: LanePlan) -> list[Line]:
    if lane.not_needed:
        return [Line(f"The {lane.lane} lane needs no test: {lane.not_needed}.", 2)]
    return [Line(f"Left out on {lane.lane}: {note}.", 2) for note in lane.left_out]


def _stage(plan: RunPlan, load: RunnerLoad) -> Section:
    cells = [cell for cell in plan.cells if (cell.stage, cell.runner) == (load.stage, load.runner)]
    time = "not timed yet" if load.minutes is None else f"about {load.minutes:g} minutes of tests"
    title = Line(f"Stage {load.stage} on {load.runner}: {count(load.cells, 'cell')}, {time}", style="bold")
    return [title, *(Line(f"{cell.id}: {count(len(cell.files), 'file')}", 2) for cell in cells)]


def describe_cell(record: CellRecord, file: Path) -> Section:
    outcomes = Counter(result.outcome for result in record.results)
    tally = ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes.most_common()) or "no test ran"
    problem = [Line(one_line(record.problem), 2)] if record.problem else []
    return [Line(f"{record.cell}: {tally}", style="bold"), *problem, Line(f"Results: {file}", 2)]
