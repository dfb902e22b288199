"""The options and output of `m2m ci`."""

from pathlib import Path
from typing import Annotated

import typer

from m2m.cli import options
from m2m.cli.output import print_bytes


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Steps for GitHub Actions workflows.")
    for command in (report, matrix, anchor, logs, cache):
        group.command()(command)
    app.add_typer(group, name="ci")


def report(
    path: Annotated[Path, typer.Argument(metavar="REPORT", help="A report.json, or the folder that holds it.")],
    published: Annotated[Path | None, typer.Option(metavar="FILE", help="What `m2m publish` printed as JSON.")] = None,
    name: options.NameOption = None,
) -> None:
    """Turn a report into annotations, a job summary and step outputs."""
    from m2m.commands.ci.steps import show_report

    commands = show_report(options.open_project(name=name), path, published)
    print_bytes("".join(f"{command}\n" for command in commands).encode(errors="replace"))


def matrix(path: Annotated[Path, typer.Argument(metavar="FILE", help="What `m2m test plan` printed as JSON.")]) -> None:
    """Set the step outputs `matrix` and `cells`."""
    from m2m.commands.ci.steps import set_matrix

    set_matrix(path)


def anchor(
    ref: Annotated[str, typer.Argument(metavar="REF", help="A commit or branch of this repository.")],
    name: options.NameOption = None,
) -> None:
    """Print the anchor that a commit holds."""
    from m2m.commands.ci.steps import anchor_at

    print(anchor_at(options.open_project(name=name), ref))


def logs(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to copy them to.")],
    since: Annotated[Path | None, typer.Option(metavar="PATH", help="Leave out logs older than this file.")] = None,
    name: options.NameOption = None,
) -> None:
    """Copy the pytest, install and bisection logs out of the cache."""
    from m2m.commands.ci.keep import copy_logs

    for copy in copy_logs(options.open_project(name=name), folder, since):
        print(copy)


def cache() -> None:
    """Trim the cache for a hosted runner, and set the step output `content`."""
    from m2m.commands.ci.keep import prepare_cache
    from m2m.project import Project

    # Not `open_project`: it marks the cache as in use, which prevents trimming.
    prepare_cache(Project.open(Path.cwd()))
