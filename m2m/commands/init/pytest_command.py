"""Reading how a project's own CI calls pytest."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from m2m.testrun.environments.errors import BuildError
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.scripts import workflow_commands
from m2m.testrun.environments.needs.tox import tox_commands

_PYTEST = re.compile(r"(.*/)?py\.?test")
_MENTIONS = {"install", "uninstall", "add", "echo", "show"}
# These make tests run, or fail. One that leaves tests out is not kept, since another job may run those.
_KEPT = ("--ds", "--dc", "--asyncio-mode", "--import-mode", "--doctest-glob", "-W")
_KEPT_FLAGS = ("--doctest-modules",)
_TAKE_A_PATH = ("-c", "--cov", "--cov-config", "--ignore", "--deselect", "--rootdir", "--source")
_NARROWS = re.compile(r"--(ignore|pyargs|rootdir).*|.*[${*].*")


@dataclass(frozen=True)
class PytestCommand:
    options: tuple[str, ...] = ()
    """Those that m2m should pass too."""
    paths: tuple[str, ...] = ()
    takes_all: bool = False
    """Whether it leaves pytest to find the tests."""


def find_pytest_command(files: ProjectFiles) -> PytestCommand:
    """The first call in tox's commands, or else in a workflow. An empty one if there is none."""
    with suppress(BuildError):
        for line in (*tox_commands(files), *workflow_commands(files)):
            for words in _commands(line):
                place = max((n for n, word in enumerate(words) if _PYTEST.fullmatch(word)), default=None)
                if place is not None and _MENTIONS.isdisjoint(words[:place]):
                    return _read(files, words[:place], words[place + 1 :])
    return PytestCommand()


def _commands(line: str) -> Iterator[list[str]]:
    """The words of each command, with an option apart from its value."""
    for command in re.split(r"&&|;|\|", line):
        with suppress(ValueError):
            pieces = (re.fullmatch(r"(--[\w-]+)=(.*)|(-W)(.+)", word) or word for word in shlex.split(command))
            yield [part for each in pieces for part in ([each] if isinstance(each, str) else each.groups()) if part]


def _read(files: ProjectFiles, before: list[str], after: list[str]) -> PytestCommand:
    """`before` is what starts pytest, such as `python -W error -m`."""
    pairs = [*(pair for pair in pairwise(before) if pair[0] == "-W"), *pairwise(after)]
    kept = [
        f"{option}{'=' * option.startswith('--')}{value}"
        for option, value in pairs
        if option in _KEPT and not re.search(r"[${]", value)
    ]
    named = (os.path.normpath(word) for option, word in pairwise(["", *after]) if option not in _TAKE_A_PATH)
    paths = tuple(path for path in named if not path.startswith(("/", "..")) and os.path.lexists(files.folder / path))
    takes_all = paths == (".",) or not paths
    return PytestCommand(
        (*kept, *(word for word in after if word in _KEPT_FLAGS)),
        () if takes_all else paths,
        takes_all and not any(map(_NARROWS.fullmatch, after)),
    )
