"""Output for the commands whose result is not a report."""

import shutil
import sys
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

import typer

from m2m.cli.output import print_bytes, print_json


class SummaryFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


SummaryFormatOption = Annotated[SummaryFormat, typer.Option("--format", help="What to put on standard output.")]


def show(document: object, output: SummaryFormat, lines: Callable[[int], list[str]]) -> None:
    """Print a result as JSON, or as text at the terminal's width."""
    if output is SummaryFormat.JSON:
        print_json(document)
    else:
        text = "\n".join([*lines(shutil.get_terminal_size().columns), ""])
        print_bytes(text.encode(sys.stdout.encoding or "utf-8", errors="replace"))
