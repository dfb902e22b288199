"""Writing a GitHub Actions step's outputs and summary. Outside Actions, the text goes to standard output."""

import os
from collections.abc import Mapping
from pathlib import Path

from m2m.report.words import one_line

SUMMARY_BYTES = 1_000_000
"""GitHub drops a summary of more than 1 MiB."""


def set_outputs(outputs: Mapping[str, object]) -> None:
    # A line end in a value would start another output.
    _append("GITHUB_OUTPUT", "".join(f"{name}={one_line(str(value))}\n" for name, value in outputs.items()))


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8", errors="replace") as file:
            file.write(text)
    else:
        print(text, end="")
