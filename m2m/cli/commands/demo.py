"""The options and output of `m2m demo`."""

from pathlib import Path
from typing import Annotated

import typer

from m2m.cli import options
from m2m.cli.output import show
from m2m.cli.progress import terminal_progress
from m2m.util.errors import Exit


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    out: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="An empty folder to work in. Default: a temporary one.")
    ] = None,
    output: options.FormatOption = options.Format.TEXT,
) -> None:
    """Run `advance` on a small built-in example, with no network."""
    from m2m.commands.demo import run_demo
    from m2m.report.files import BODY

    report, folder = run_demo(out, terminal_progress())
    show(report, output)
    options.say(f"\nThe example: {options.shown(folder.parent)}\nPR body: {options.shown(folder / BODY)}", output)
    # Finding the breaks is the demo's success.
    raise typer.Exit(Exit.OK if all(lane.finished for lane in report.lanes) else Exit.UNFINISHED)
