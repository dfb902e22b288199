"""What `test plan` and `test run` say in a terminal."""

from collections import Counter
from pathlib import Path

from m2m.commands.matrix.planned import Planned
from m2m.report.terminal import Line, Section, worklist
from m2m.report.words import count, one_line, short
from m2m.testrun.plan import CellRecord


def describe_plan(planned: Planned, folder: Path) -> list[Section]:
    plan = planned.plan
    if plan is None and planned.report.blocker:
        return list(worklist(planned.report))
    if plan is None:
        return [[Line("The anchor is up to date, so there is nothing to test.")]]
    selection, target = plan.selection, short(planned.report.range.new)
    total = count(len(selection.known), "test file")
    reasons = Counter(selection.reasons.values())
    return [
        [
            Line(f"Selected {len(selection.reasons):,} of {total} for {target}", style="bold"),
            *(Line(f"{count(files, 'file')}: {one_line(reason)}", 2) for reason, files in reasons.items()),
        ],
        [
            Line(count(len(plan.cells), "cell"), style="bold"),
            *(Line(f"{cell.id}: {count(len(cell.files), 'file')}", 2) for cell in plan.cells),
        ],
        [*(Line(one_line(notice)) for notice in plan.notices), Line(f"Plan: {folder}")],
    ]


def describe_cell(record: CellRecord, file: Path) -> Section:
    outcomes = Counter(result.outcome for result in record.results)
    tally = ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes.most_common()) or "no test ran"
    problem = [Line(one_line(record.problem), 2)] if record.problem else []
    return [Line(f"{record.cell}: {tally}", style="bold"), *problem, Line(f"Results: {file}", 2)]
