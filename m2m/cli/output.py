"""Putting a result on standard output."""

import os
import shutil
import sys
from typing import TYPE_CHECKING, NoReturn

import typer

from m2m.cli.options import Format

if TYPE_CHECKING:
    from m2m.report.model import Report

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


def finish(report: "Report", output: Format) -> NoReturn:
    """Show a report, and exit with its code."""
    if output is Format.JSON:
        print_json(report)
    elif output is Format.SARIF:
        from m2m.report.sarif import to_sarif

        print_json(to_sarif(report))
    else:
        _print_worklist(report)
    raise typer.Exit(report.exit_code)


def _print_worklist(report: "Report") -> None:
    from m2m.report.terminal import worklist

    lines = worklist(report, min(shutil.get_terminal_size().columns, _WIDEST))
    texts = [line.text for line in lines]
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        from rich.style import Style

        texts = [Style.parse(line.style).render(line.text) for line in lines]
    print_bytes("\n".join([*texts, ""]).encode(sys.stdout.encoding or "utf-8", errors="replace"))
