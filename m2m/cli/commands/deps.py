"""The options and output of `m2m deps`."""

from pathlib import Path
from typing import Annotated

import typer

from m2m.cli import options
from m2m.cli.summary import SummaryFormat, SummaryFormatOption
from m2m.cli.table import CommentOption, finish


def register(app: typer.Typer) -> None:
    app.command()(deps)


def deps(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="The packages to check. Default: all.")
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Check the versions that changed since REF. Default: the newest releases."),
    ] = None,
    test: Annotated[
        bool, typer.Option("--test", help="Run the tests at both locks, and name the package behind each new failure.")
    ] = False,
    fix: options.FixOption = False,
    pr: CommentOption = None,
    output: SummaryFormatOption = SummaryFormat.TEXT,
) -> None:
    """Say which lines here the upgrade of each locked dependency breaks."""
    from m2m.commands.deps.run import DepsRequest, check_dependencies
    from m2m.commands.deps.view import table_of

    project, github = options.open_project(), None
    if pr:
        from m2m.commands.rows.github import base_of_pull, open_github

        github = open_github(project)
        base = base or base_of_pull(project, github, pr)
    report = check_dependencies(project, DepsRequest(names or (), base, test, fix, Path.cwd()))
    finish(project, report, table_of(report), output, github, pr)
