"""The options and output of `m2m analyze`."""

from typing import Annotated

import typer

from m2m.cli import options
from m2m.cli.output import finish
from m2m.cli.work import WorkFormat, WorkFormatOption, print_brief, upstream_flags


def register(app: typer.Typer) -> None:
    app.command()(analyze)


def analyze(
    old: options.FromOption = None,
    new: options.ToOption = None,
    backward: options.BackwardOption = False,
    upstream: options.UpstreamOption = None,
    packages: options.PackageOption = None,
    gates: options.GateOption = None,
    unresolved: Annotated[
        bool, typer.Option("--unresolved", help="Also list the unresolved uses whose names the range changes.")
    ] = False,
    output: WorkFormatOption = WorkFormat.TEXT,
    name: options.NameOption = None,
) -> None:
    """Say what the upstream range changes, and which lines here it breaks."""
    from m2m.commands.safe import analyze_to

    project = options.open_project(upstream, packages, gates, name)
    report = analyze_to(project, old, new, backward)
    if output is not WorkFormat.BRIEF:
        finish(report, options.Format(output), unresolved)
    print_brief(project, report, upstream_flags(upstream, packages, gates, name))
    raise typer.Exit(report.exit_code)
