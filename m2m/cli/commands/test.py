"""The options and output of `m2m test`."""

from pathlib import Path
from typing import Annotated

import typer

from m2m.cli import options, summary
from m2m.cli.output import print_json, print_sections, show
from m2m.cli.summary import SummaryFormat, SummaryFormatOption

AllOption = Annotated[bool, typer.Option("--all", help="Every test in place of the selection.")]
PlanOption = Annotated[
    Path | None, typer.Option("--plan", metavar="DIR", help="The folder that `test plan` wrote. Default: .m2m/out")
]
OutOption = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Where to write. Default: .m2m/out")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        no_args_is_help=True, help="Try or record the tests, or run them in three parts for a CI matrix."
    )
    for command in (baseline, record, plan, run, collect):
        group.command()(command)
    app.add_typer(group, name="test")


def baseline(output: SummaryFormatOption = SummaryFormat.TEXT, name: options.NameOption = None) -> None:
    """Build the environment at the anchor and run every test, to see whether they can check an upgrade."""
    from m2m.commands.baseline import trial_lines, try_baseline
    from m2m.util.errors import Exit

    trial = try_baseline(options.open_project(name=name))
    summary.show(trial, output, lambda width: trial_lines(trial, width))
    raise typer.Exit(Exit.OK if trial.sound else Exit.UNFINISHED)


def record(
    given: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...", help="In place of a run here: cells' files or folders, or coverage.py data."
        ),
    ] = None,
    plan: PlanOption = None,
    output: SummaryFormatOption = SummaryFormat.TEXT,
    name: options.NameOption = None,
) -> None:
    """Run the tests at the anchor, and store which code each one runs, so that a bump needs only some of them."""
    from m2m.commands import record as recording

    recorded = recording.record(options.open_project(name=name), given or (), plan)
    summary.show(recorded, output, lambda width: recording.recorded_lines(recorded, width))


def plan(
    new: options.ToOption = None,
    old: options.FromOption = None,
    backward: options.BackwardOption = False,
    everything: AllOption = False,
    smoke: options.SmokeOption = False,
    recording: Annotated[bool, typer.Option("--record", help="Plan a run at the anchor for `test record`.")] = False,
    fix: options.FixOption = False,
    pr: Annotated[bool, typer.Option("--pr", help="Include what people pushed to the bot's branch.")] = False,
    out: OutOption = None,
    output: SummaryFormatOption = SummaryFormat.TEXT,
    name: options.NameOption = None,
) -> None:
    """Analyze the range, bump the anchor, select tests, and divide them into a matrix of cells."""
    from m2m.commands.advance import AdvanceRequest
    from m2m.commands.matrix import jobs
    from m2m.commands.matrix.summary import describe_plan

    request = AdvanceRequest(
        old=old, new=new, allow_backward=backward, fix=fix, everything=everything, smoke=smoke, out=out
    )
    planned, folder = jobs.plan(options.open_project(name=name), request, with_branch=pr, recording=recording)
    if output is SummaryFormat.TEXT:
        print_sections(describe_plan(planned, folder))
    else:
        print_json(planned.summary())


def run(
    cells: Annotated[
        list[str] | None, typer.Option("--cell", metavar="ID", help="A cell to run. Repeats. Default: all of them.")
    ] = None,
    plan: PlanOption = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Where to write. Default: beside the plan.")
    ] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Run only what failed or did not run in the results under --out, and merge.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 on a new failure or a broken import, and start no later stage.")
    ] = False,
    output: SummaryFormatOption = SummaryFormat.TEXT,
    name: options.NameOption = None,
) -> None:
    """Run one cell (one machine's share of the tests). `collect` decides what its failures mean."""
    from m2m.commands.matrix import jobs
    from m2m.commands.matrix.summary import describe_cell
    from m2m.util.errors import Exit

    project = options.open_project(name=name)
    written = jobs.run(project, plan, cells or (), out, again=again, check=check)
    if output is SummaryFormat.TEXT:
        print_sections(describe_cell(record, file) for record, file in written)
    else:
        print_json({"schema": 1, "cells": [{"cell": record.cell, "file": str(file)} for record, file in written]})
    if check and (reason := jobs.reason_to_stop(project, plan, [record for record, _ in written])):
        project.progress.notice(f"No later stage should start: {reason}.")
        raise typer.Exit(Exit.BROKEN)
    raise typer.Exit(Exit.OK if all(record.built for record, _ in written) else Exit.UNFINISHED)


def collect(
    results: Annotated[
        list[str] | None,
        typer.Argument(metavar="[[LANE=]PATH]...", help="Cells' files or their folders, JUnit XML, or pytest logs."),
    ] = None,
    baselines: Annotated[
        list[str] | None,
        typer.Option("--baseline", metavar="[LANE=]FILE", help="JUnit XML or a log from before the bump. Repeats."),
    ] = None,
    plan: PlanOption = None,
    new: Annotated[
        str | None, typer.Option("--to", metavar="REF", help="Without a plan: the upstream that the logs ran on.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Without a plan: expect every test in the logs.")] = False,
    out: OutOption = None,
    output: options.FormatOption = options.Format.TEXT,
    name: options.NameOption = None,
) -> None:
    """Merge results into the report and the PR body that `advance` would have written."""
    from m2m.commands.advance import AdvanceRequest
    from m2m.commands.matrix import jobs
    from m2m.commands.matrix.records import Results
    from m2m.report.files import BODY

    given, request = Results(results or (), baselines or ()), AdvanceRequest(new=new, everything=everything, out=out)
    report, folder = jobs.collect(options.open_project(name=name), plan, given, request)
    show(report, output)
    options.say(f"PR body: {options.shown(folder / BODY)}", output)
    raise typer.Exit(report.exit_code)
