from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from m2m.cli import options
from m2m.cli.output import finish
from m2m.cli.progress import terminal_progress
from m2m.errors import Exit


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    out: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="An empty folder to work in. Default: a temporary one.")
    ] = None,
    output: options.FormatOption = options.Format.TEXT,
) -> None:
    """Run `advance` on a small built-in example, with no network."""
    from m2m.demo import run_demo
    from m2m.report.files import BODY

    report, folder = run_demo(out, terminal_progress())
    with suppress(typer.Exit):
        finish(report, output)
    typer.echo(
        f"\nPR body: {folder / BODY}\nThe example is in {folder.parent}; try `m2m fix` in its plugin folder.",
        err=output is not options.Format.TEXT,
    )
    # Finding the breaks is the demo's success.
    raise typer.Exit(Exit.OK if all(lane.finished for lane in report.lanes) else Exit.UNFINISHED)
