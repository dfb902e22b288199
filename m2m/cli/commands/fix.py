"""The options and output of `m2m fix`."""

from typing import Annotated

import typer

from m2m.cli import options
from m2m.cli.output import finish, print_bytes, print_sections
from m2m.cli.work import PortOption, WorkFormat, WorkFormatOption, print_brief, upstream_flags


def register(app: typer.Typer) -> None:
    app.command()(fix)


def fix(
    new: Annotated[
        str | None,
        typer.Option("--to", metavar="REF", help="The new end. Default: the anchor if it has been moved, or latest."),
    ] = None,
    old: options.FromOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the diff, and write nothing.")] = False,
    raise_minimum: Annotated[
        bool,
        typer.Option("--raise-minimum", help="Edit for the new end alone, and raise the declared minimum to match."),
    ] = False,
    port: PortOption = False,
    upstream: options.UpstreamOption = None,
    packages: options.PackageOption = None,
    gates: options.GateOption = None,
    output: WorkFormatOption = WorkFormat.TEXT,
    name: options.NameOption = None,
) -> None:
    """Edit the code to fix the breaks that can be fixed automatically, and check each edit."""
    from m2m.codemod.fixing.views import fix_lines
    from m2m.commands import fix as stage

    project = options.open_project(upstream, packages, gates, name)
    report, tree = stage.fix_files(project, old, new, dry_run, raise_minimum=raise_minimum, port=port)
    if output is WorkFormat.BRIEF:
        print_brief(project, report, upstream_flags(upstream, packages, gates, name), tree)
        raise typer.Exit(report.exit_code)
    if output is not WorkFormat.TEXT:
        finish(report, options.Format(output))
    if dry_run and report.diff:
        print_bytes(f"{report.diff}\n".encode(errors="replace"))
    print_sections(fix_lines(report))
    raise typer.Exit(report.exit_code)
