"""The end of the commands whose result is a table."""

from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from m2m.cli.output import print_json, print_sections
from m2m.cli.summary import SummaryFormat
from m2m.project import Project

if TYPE_CHECKING:
    from m2m.commands.rows.model import TableReport
    from m2m.commands.rows.table import ResultTable
    from m2m.github import GitHub

CommentOption = Annotated[
    int | None, typer.Option("--pr", metavar="N", min=1, help="Keep the result in one comment on this pull request.")
]


def finish(
    project: Project,
    report: "TableReport",
    table: "ResultTable",
    output: SummaryFormat,
    github: "GitHub | None",
    pr: int | None,
) -> NoReturn:
    """Comment, show the result even if GitHub refused, and exit with its code."""
    try:
        if github and pr:
            from m2m.commands.rows.github import commented

            report = commented(project, github, pr, report, table)
    finally:
        if output is SummaryFormat.JSON:
            print_json(report)
        else:
            print_sections(table.sections())
    if report.url:
        typer.echo(f"Comment: {report.url}", err=output is SummaryFormat.JSON)
    raise typer.Exit(table.exit_code)
