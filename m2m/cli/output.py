"""Putting a result on standard output."""

import sys
from typing import TYPE_CHECKING, NoReturn

import msgspec
import typer

from m2m.cli.options import Format

if TYPE_CHECKING:
    from m2m.report.model import Report


def print_json(document: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n")


def finish(report: "Report", output: Format) -> NoReturn:
    """Show a report, and exit with its code."""
    print_json(report)
    raise typer.Exit(report.exit_code)
