"""The options and output of `m2m demo`."""

from pathlib import Path
from typing import Annotated

import typer

from m2m.cli import options
from m2m.cli.output import print_sections, show
from m2m.cli.progress import terminal_progress
from m2m.util.errors import Exit

_PARTS = (
    "Part 1: `m2m deps` in shop, an application with a lock",
    "Part 2: `m2m advance` in plugin, which follows the main branch of engine",
)


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    out: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="An empty folder to work in. Default: a temporary one.")
    ] = None,
    output: options.FormatOption = options.Format.TEXT,
) -> None:
    """Run `deps` and `advance` on small built-in examples, with no network."""
    from m2m.commands.demo import run_demo, run_deps_demo
    from m2m.commands.deps.view import table_of
    from m2m.report.files import BODY
    from m2m.report.terminal import Line, worklist

    report, folder = run_demo(out, terminal_progress())
    if output is options.Format.TEXT:
        table = table_of(run_deps_demo(folder.parent, terminal_progress()))
        first, second = ([Line(title, style="bold underline")] for title in _PARTS)
        print_sections([first, *table.sections(), second, *worklist(report)])
    else:
        show(report, output)
    options.say(f"\nThe examples: {options.shown(folder.parent)}\nPR body: {options.shown(folder / BODY)}", output)
    # Finding the breaks is the demo's success.
    raise typer.Exit(Exit.OK if all(lane.finished for lane in report.lanes) else Exit.UNFINISHED)
