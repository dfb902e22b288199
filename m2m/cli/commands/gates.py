"""The options and output of `m2m gates`."""

from typing import Annotated

import typer

from m2m.cli import options
from m2m.cli.output import print_bytes, print_json, print_sections
from m2m.cli.summary import SummaryFormat, SummaryFormatOption


def register(app: typer.Typer) -> None:
    app.command()(gates)


def gates(
    version: Annotated[
        str | None, typer.Option("--retire", metavar="VERSION", help="Remove the gates of this release.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="With --retire: print the diff, and write nothing.")
    ] = False,
    upstream: options.UpstreamOption = None,
    packages: options.PackageOption = None,
    functions: options.GateOption = None,
    output: SummaryFormatOption = SummaryFormat.TEXT,
    name: options.NameOption = None,
) -> None:
    """List the version gates with their value on each lane, or remove those of a release."""
    from m2m.codemod.gates.survey import survey
    from m2m.codemod.gates.views import retirement_lines, survey_lines
    from m2m.commands.inputs import analyzer_of

    project = options.open_project(upstream, packages, functions, name=name)
    if version is None:
        found = survey(analyzer_of(project))
        return print_json(found) if output is SummaryFormat.JSON else print_sections(survey_lines(found))

    from m2m.codemod.gates.retire import retire_in_worktree

    result = retire_in_worktree(analyzer_of(project), version, dry_run)
    if output is SummaryFormat.JSON:
        return print_json(result)
    if dry_run and result.diff:
        print_bytes(f"{result.diff}\n".encode(errors="replace"))
    return print_sections(retirement_lines(result))
