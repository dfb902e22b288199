"""The options and output of `m2m publish`."""

from pathlib import Path
from typing import Annotated

import typer

from m2m.cli import options
from m2m.cli.summary import SummaryFormat, SummaryFormatOption, show
from m2m.util.errors import Exit


def register(app: typer.Typer) -> None:
    app.command()(publish)


def publish(
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="The folder of the run's report. Default: the last run here."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be sent, and send nothing.")] = False,
    output: SummaryFormatOption = SummaryFormat.TEXT,
    name: options.NameOption = None,
) -> None:
    """Push a finished run's branch, and open or update its PR."""
    from m2m.commands.publish import publish_report
    from m2m.publish.last_run import last_run
    from m2m.publish.summary import summarize
    from m2m.report.files import load_report

    project = options.open_project(name=name)
    report = load_report(out) if out else last_run(project.checkout)
    done = publish_report(project, report, dry_run=dry_run)
    show(done, output, lambda width: [summarize(done)])
    raise typer.Exit(Exit.BROKEN if report.exit_code is Exit.BROKEN else Exit.OK)
