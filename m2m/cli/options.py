"""The options that several commands share."""

import atexit
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from m2m.cli.progress import terminal_progress
from m2m.config import Overrides
from m2m.project import Project
from m2m.util.cache import in_use

_UNTIL_EXIT = ExitStack()
atexit.register(_UNTIL_EXIT.close)


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"


FromOption = Annotated[
    str | None,
    typer.Option("--from", metavar="REF", help="The upstream ref to start from. Default: the base branch's anchor."),
]
ToOption = Annotated[
    str | None,
    typer.Option(
        "--to",
        metavar="REF",
        help="Where to move to: a SHA, tag, branch, version, latest (default) or safe.",
    ),
]
UpstreamOption = Annotated[
    str | None,
    typer.Option("--upstream", metavar="URL|PATH|pypi:NAME", help="The upstream's repository, or its package."),
]
NameOption = Annotated[
    str | None,
    typer.Option(
        "--name", metavar="NAME", envvar="M2M_UPSTREAM_NAME", help="One of several upstreams in the settings."
    ),
]
PackageOption = Annotated[
    list[str] | None, typer.Option("--package", metavar="NAME", help="An import name of the upstream. Repeats.")
]
GateOption = Annotated[
    list[str] | None, typer.Option("--gate", metavar="NAME", help="A function that tests the version. Repeats.")
]
BackwardOption = Annotated[bool, typer.Option("--allow-backward", help="Accept a target behind the anchor.")]
SmokeOption = Annotated[
    bool, typer.Option("--smoke", help="Only a few tests that reach each finding and each edit. It never verifies.")
]
FixOption = Annotated[bool, typer.Option("--fix", help="Also fix the breaks that can be fixed automatically.")]
FormatOption = Annotated[Format, typer.Option("--format", help="What to put on standard output.")]


def open_project(
    upstream: str | None = None,
    packages: list[str] | None = None,
    gates: list[str] | None = None,
    name: str | None = None,
) -> Project:
    overrides = Overrides(upstream, tuple(packages or ()), tuple(gates or ()), name)
    return holding_cache(Project.open(Path.cwd(), overrides, terminal_progress()))


def holding_cache(project: Project) -> Project:
    """Keep other runs from deleting cache entries until this one exits, and then trim the cache to its limit."""
    _UNTIL_EXIT.enter_context(in_use(project.cache, project.settings.cache.max_gb * 1e9))
    return project


def say(text: str, output: StrEnum) -> None:
    """Print a remark after the result. It goes to standard error unless the output is text."""
    typer.echo(text, err=output != Format.TEXT)


def shown(path: Path) -> Path:
    """A path as the user would type it."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
