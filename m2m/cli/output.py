"""Putting a result on standard output."""

import os
import shutil
import sys
from typing import TYPE_CHECKING, NoReturn

import typer

from m2m.cli.options import Format

if TYPE_CHECKING:
    from collections.abc import Iterable

    from m2m.report.model import Report
    from m2m.report.terminal import Section

_WIDEST = 120


def print_json(document: object) -> None:
    from m2m.report.model import to_json

    print_bytes(to_json(document))


def print_bytes(data: bytes) -> None:
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. The exit code must still be the run's.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_sections(sections: "Iterable[Section]") -> None:
    """Lines wrapped to the terminal's width, in colour where that is wanted, with a blank line between sections."""
    from m2m.report.terminal import lay_out

    lines = lay_out(sections, min(shutil.get_terminal_size().columns, _WIDEST))
    texts = [line.text for line in lines]
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        from rich.style import Style

        texts = [Style.parse(line.style).render(line.text) for line in lines]
    print_bytes("\n".join([*texts, ""]).encode(sys.stdout.encoding or "utf-8", errors="replace"))


def show(report: "Report", output: Format, unresolved: bool = False) -> None:
    if output is Format.JSON:
        print_json(report)
    elif output is Format.SARIF:
        from m2m.report.sarif import to_sarif

        print_json(to_sarif(report))
    else:
        from m2m.report.terminal import worklist

        print_sections(worklist(report, unresolved))


def finish(report: "Report", output: Format, unresolved: bool = False) -> NoReturn:
    """Show a report, and exit with its code."""
    show(report, output, unresolved)
    raise typer.Exit(report.exit_code)
