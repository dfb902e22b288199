"""The options and output of `m2m advance`."""

from pathlib import Path
from typing import Annotated

import typer

from m2m.cli import options
from m2m.cli.output import show
from m2m.cli.work import PortOption, WorkFormat, WorkFormatOption, print_brief, upstream_flags


def register(app: typer.Typer) -> None:
    app.command()(advance)


def advance(
    new: options.ToOption = None,
    old: options.FromOption = None,
    backward: options.BackwardOption = False,
    release: Annotated[
        str | None, typer.Option("--release", metavar="TAG", help="Move the release lane too, with its gates.")
    ] = None,
    fix: options.FixOption = False,
    port: PortOption = False,
    no_tests: Annotated[bool, typer.Option("--no-tests", help="Run no tests.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Run every test in place of the selection.")] = False,
    smoke: options.SmokeOption = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Leave the working tree as it is.")] = False,
    pr: Annotated[bool, typer.Option("--pr", help="Then publish: push the branch, and open or update its PR.")] = False,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Where the PR body and the report go. Default: .m2m/out")
    ] = None,
    upstream: options.UpstreamOption = None,
    packages: options.PackageOption = None,
    gates: options.GateOption = None,
    output: WorkFormatOption = WorkFormat.TEXT,
    name: options.NameOption = None,
) -> None:
    """Analyze the range, bump the anchor, test both lanes, and write the PR body."""
    from m2m.commands import advance as stages
    from m2m.commands.publish import Publisher
    from m2m.publish.summary import summarize
    from m2m.report.files import BODY

    project = options.open_project(upstream, packages, gates, name)
    request = stages.AdvanceRequest(
        old=old,
        new=new,
        allow_backward=backward,
        release=release,
        fix=fix or port,
        port=port,
        tests=not no_tests,
        everything=everything,
        smoke=smoke,
        dry_run=dry_run,
        out=out,
    )
    publisher = Publisher.prepare(project, dry_run=dry_run) if pr else None
    report, folder = stages.advance(project, request, publisher)
    published = None
    try:
        if publisher:
            published = publisher.finish(report)
            report = published.named_in(report)
    finally:  # A refusal does not cost the user the report.
        if output is WorkFormat.BRIEF:
            print_brief(project, report, upstream_flags(upstream, packages, gates, name))
        else:
            show(report, options.Format(output))
        options.say(f"PR body: {options.shown(folder / BODY)}", output)
    if published:
        options.say(summarize(published), output)
    raise typer.Exit(report.exit_code)
