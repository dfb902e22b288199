"""The options and output of `m2m check`."""

from typing import Annotated

import typer

from m2m.cli import options
from m2m.cli.output import finish


def register(app: typer.Typer) -> None:
    app.command()(check)


def check(
    base: Annotated[
        str | None, typer.Option("--base", metavar="REF", help="Report only what the branch adds to this ref.")
    ] = None,
    upstream: options.UpstreamOption = None,
    packages: options.PackageOption = None,
    gates: options.GateOption = None,
    output: options.FormatOption = options.Format.TEXT,
    name: options.NameOption = None,
) -> None:
    """Check the working tree against both lanes as they are pinned now."""
    from m2m.analysis import check as stage
    from m2m.commands.inputs import analyzer_of

    project = options.open_project(upstream, packages, gates, name)
    finish(stage.check(analyzer_of(project), base), output)
