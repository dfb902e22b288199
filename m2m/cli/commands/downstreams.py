"""The options and output of `m2m downstreams`."""

from pathlib import Path
from typing import Annotated

import typer

from m2m.cli import options
from m2m.cli.summary import SummaryFormat, SummaryFormatOption
from m2m.cli.table import CommentOption, finish


def register(app: typer.Typer) -> None:
    app.command()(downstreams)


def downstreams(
    specs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SPEC]...", help="Paths, git URLs and pypi:NAME. Default: those in the settings."),
    ] = None,
    old: Annotated[
        str | None, typer.Option("--from", metavar="REF", help="The old end. Default: where HEAD left the base branch.")
    ] = None,
    new: Annotated[
        str | None, typer.Option("--to", metavar="REF", help="The new end. Default: the working tree.")
    ] = None,
    packages: options.PackageOption = None,
    pr: CommentOption = None,
    output: SummaryFormatOption = SummaryFormat.TEXT,
) -> None:
    """In a library's repository: say which lines of its dependents your changes break."""
    from m2m.commands.downstreams.model import table_of
    from m2m.commands.downstreams.run import DownstreamsRequest, check_downstreams

    project, github = options.open_project(), None
    if pr:
        from m2m.commands.rows.github import base_of_pull, open_github

        github = open_github(project)
        old = old or project.fork_point(base_of_pull(project, github, pr))
    report = check_downstreams(project, DownstreamsRequest(specs or (), old, new, packages or (), Path.cwd()))
    finish(project, report, table_of(report), output, github, pr)
