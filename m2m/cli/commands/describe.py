"""The options and output of `m2m describe`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from m2m.cli import options
from m2m.cli.output import finish, print_bytes


def register(app: typer.Typer) -> None:
    app.command()(describe)


def describe(
    base: Annotated[
        str | None, typer.Option("--base", metavar="REF", help="Where the diff starts. Default: the base branch.")
    ] = None,
    old: options.FromOption = None,
    new: Annotated[
        str | None,
        typer.Option("--to", metavar="REF", help="The new end. Default: the anchor if the branch moves it, or latest."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Where the files go. Default: .m2m/out")
    ] = None,
    pr: Annotated[
        int | None, typer.Option("--pr", metavar="N", min=1, help="Also write it into the body of this PR.")
    ] = None,
    upstream: options.UpstreamOption = None,
    packages: options.PackageOption = None,
    gates: options.GateOption = None,
    output: options.FormatOption = options.Format.TEXT,
    name: options.NameOption = None,
) -> None:
    """Write the pull request body for the diff from --base to the working tree."""
    from m2m.commands.describe import describe as describe_diff
    from m2m.commands.refresh import Refresh
    from m2m.explain.results import earlier_report, with_earlier_results
    from m2m.report.files import BODY, output_folder, write_report

    project = options.open_project(upstream, packages, gates, name)
    folder = output_folder(project.checkout, out)
    refresh = Refresh.of(project, pr) if pr else None
    with refresh.files(base) if refresh else nullcontext((project, base)) as (work, start):
        earlier = earlier_report(work.checkout, folder)
        report = describe_diff(work, start, old, new, earlier.groups if earlier else ())
        report = with_earlier_results(report, work.checkout, earlier)
    write_report(project.checkout, project.settings.report, report, folder)
    if refresh:
        refresh.send(report)
    if output is not options.Format.TEXT:
        finish(report, output)
    print_bytes((folder / BODY).read_bytes())
    project.progress.notice(f"The body and the report are in {folder}")
    raise typer.Exit(report.exit_code)
