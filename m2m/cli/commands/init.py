"""The options and output of `m2m init`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from m2m.cli import options
from m2m.cli.summary import SummaryFormat, SummaryFormatOption, show


def register(app: typer.Typer) -> None:
    app.command()(init)


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


def init(
    upstream: Annotated[str, _option("--upstream", "URL|PATH|pypi:NAME", "The upstream. Default: detected.")] = "",
    name: Annotated[str, _option("--name", "NAME", "Add it to the settings as one of several upstreams.")] = "",
    branch: Annotated[str, _option("--branch", "NAME", "The upstream branch to follow.")] = "",
    packages: options.PackageOption = None,
    anchor: Annotated[str, _option("--anchor", "FILE", "The file that holds the anchor, or is to.")] = "",
    pattern: Annotated[str, _option("--pattern", "REGEX", "Finds the anchor in that file, as its one group.")] = "",
    start: Annotated[str, _option("--from", "REF", "The upstream ref at which a new anchor starts.")] = "",
    release: Annotated[str, _option("--release", "FILE", "The file that holds the release tag.")] = "",
    gates: options.GateOption = None,
    tests: Annotated[list[str] | None, _option("--tests", "PATH", "A folder of tests. Repeats.")] = None,
    install: Annotated[str, _option("--install", "URL", "The git URL from which the workflow installs m2m.")] = "",
    schedule: Annotated[str, _option("--schedule", "CRON", "When the workflow runs, in UTC.")] = "",
    deps: Annotated[
        bool, typer.Option("--deps", help="Write only the workflow that checks Dependabot's and Renovate's PRs.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing, even at a terminal.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite the settings and the workflow, and with --from the anchor.")
    ] = False,
    update: Annotated[bool, typer.Option("--update-workflow", help="Write the workflow again.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Write nothing.")] = False,
    output: SummaryFormatOption = SummaryFormat.TEXT,
) -> None:
    """Write the settings and the scheduled workflow, detecting what it can."""
    from m2m.cli.progress import terminal_progress
    from m2m.commands.init.anchors import AnchorChoices
    from m2m.commands.init.propose import Choices
    from m2m.commands.init.view import file_lines, setup_lines
    from m2m.commands.init.write import Overwrite, set_up, set_up_deps

    choices = Choices(
        upstream=upstream,
        name=name.strip(),
        branch=branch,
        packages=tuple(packages or ()),
        gates=tuple(gates or ()),
        tests=tuple(tests or ()),
        anchors=AnchorChoices(anchor, pattern, start, release),
        install=install,
        schedule=schedule,
    )
    overwrite = Overwrite.EVERYTHING if force else Overwrite.WORKFLOW if update else Overwrite.NOTHING
    if deps:
        written = set_up_deps(Path.cwd(), choices, terminal_progress(), overwrite, dry_run)
        show(written, output, lambda width: file_lines(written, width))
        return
    ask = _ask if not yes and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() else None
    setup = set_up(Path.cwd(), choices, terminal_progress(), ask, overwrite, dry_run)
    show(setup, output, lambda width: setup_lines(setup, width))


def _ask(question: str, default: str) -> str:
    print(f"{question} [{default}]: " if default else f"{question}: ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip() or default
