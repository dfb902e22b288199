"""The output of the commands that can print a work order: `analyze`, `fix` and `advance`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from m2m.cli.options import Format
from m2m.cli.output import print_bytes

if TYPE_CHECKING:
    from m2m.project import Project
    from m2m.report.model import Report
    from m2m.semantic.trees import Tree


class WorkFormat(StrEnum):
    TEXT = Format.TEXT.value
    JSON = Format.JSON.value
    SARIF = Format.SARIF.value
    BRIEF = "brief"


WorkFormatOption = Annotated[
    WorkFormat, typer.Option("--format", help="What to put on standard output. brief is a Markdown work order.")
]
PortOption = Annotated[
    bool, typer.Option("--port", help="Fix, and also merge the upstream's changes into bodies that you copied.")
]


def upstream_flags(
    upstream: str | None, packages: list[str] | None, gates: list[str] | None, name: str | None
) -> list[str]:
    """The options that another command needs to see the same upstream."""
    given = {"--upstream": [upstream], "--package": packages, "--gate": gates, "--name": [name]}
    return [word for flag, values in given.items() for value in values or () if value for word in (flag, value)]


def print_brief(project: "Project", report: "Report", flags: list[str], tree: "Tree | None" = None) -> None:
    from m2m.commands.brief import brief_of

    print_bytes(brief_of(project, report, tree, flags).encode(errors="replace"))
