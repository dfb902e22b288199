"""The options and output of `m2m status`."""

import sys

import typer

from m2m.cli import options
from m2m.cli.summary import SummaryFormat, SummaryFormatOption, show


def register(app: typer.Typer) -> None:
    app.command()(status)


def status(
    upstream: options.UpstreamOption = None,
    output: SummaryFormatOption = SummaryFormat.TEXT,
    name: options.NameOption = None,
) -> None:
    """Show the anchors, the lag behind the upstream, and the last verdict."""
    from m2m.commands.status.build import gather_status
    from m2m.commands.status.view import BLOCKS, PLAIN_BLOCKS, status_lines

    found = gather_status(options.open_project(upstream, name=name))
    blocks = BLOCKS if sys.stdout.encoding.lower().startswith("utf") else PLAIN_BLOCKS
    show(found, output, lambda width: status_lines(found, width, blocks))
