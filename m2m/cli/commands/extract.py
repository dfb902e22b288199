"""The options and output of `m2m extract`."""

from pathlib import Path
from typing import Annotated

import typer

from m2m.cli.options import holding_cache
from m2m.cli.output import print_json, print_sections
from m2m.cli.progress import terminal_progress
from m2m.cli.summary import SummaryFormat, SummaryFormatOption
from m2m.util.errors import InputError


def register(app: typer.Typer) -> None:
    app.command()(extract)


def extract(
    commits: Annotated[
        list[str] | None, typer.Argument(metavar="COMMIT...", help="The feature: commits, merges or ranges OLD..NEW.")
    ] = None,
    source: Annotated[
        str | None, typer.Option("--source", metavar="REPO", help="Where it is: a URL, a path or a remote.")
    ] = None,
    onto: Annotated[
        str | None, typer.Option("--onto", metavar="REF", help="The base. Default: github.base, or else HEAD.")
    ] = None,
    branch: Annotated[
        str | None, typer.Option("--branch", metavar="NAME", help="The new branch. Default: m2m/extract-SHA.")
    ] = None,
    paths: Annotated[
        list[str] | None,
        typer.Option(
            "--path", metavar="[COMMIT:]PATH", help="Carry only this path of the commits, or of one. Repeats."
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option("--exclude", metavar="COMMIT", help="Never carry this commit. Repeats.")
    ] = None,
    tip: Annotated[
        str | None, typer.Option("--tip", metavar="REF", help="The source's commit to compare the files with.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Give the plan alone, and change nothing.")] = False,
    no_tests: Annotated[bool, typer.Option("--no-tests", help="Run no tests.")] = False,
    pr: Annotated[bool, typer.Option("--pr", help="Push the branch, and open a draft PR.")] = False,
    resume: Annotated[bool, typer.Option("--continue", help="Go on after resolving a conflict.")] = False,
    abandon: Annotated[bool, typer.Option("--abandon", "--abort", help="Give up after a conflict.")] = False,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Where the PR body goes. Default: under .git/m2m")
    ] = None,
    output: SummaryFormatOption = SummaryFormat.TEXT,
) -> None:
    """Carry a feature and its prerequisites from another repository onto a new branch."""
    from m2m.commands import extract as stage
    from m2m.extract import request, terminal

    if (resume and abandon) or ((resume or abandon) and (commits or onto or paths or exclude or tip or dry_run)):
        raise InputError("--continue and --abandon act on a plan that is made.", "Give one, with at most --branch.")
    if not (resume or abandon or (source is not None and commits)):
        raise InputError("Nothing to extract is named.", "Run `m2m extract --source REPO COMMIT...`.")
    project = holding_cache(stage.open_project(Path.cwd(), terminal_progress()))
    options = stage.ExtractOptions(dry_run=dry_run, tests=not no_tests, pr=pr, out=out)
    if abandon:
        outcome = stage.abandon(project, branch)
    elif resume:
        outcome = stage.resume(project, branch, source, options)
    else:
        asked = request.ExtractRequest(source or "", commits or (), onto, branch, tip, paths or (), exclude or ())
        outcome = stage.extract(project, asked, options)
    if output is SummaryFormat.JSON:
        print_json(outcome.extraction)
    else:
        print_sections(terminal.sections(outcome))
    raise typer.Exit(outcome.extraction.exit_code)
