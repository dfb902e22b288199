"""Putting together what a project's tests need, from the settings or from wherever the project says it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name

from m2m.config.tests import TestSettings
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.groups import declared_extras, group_lines, group_names, own_requirements
from m2m.testrun.environments.needs.hatch import hatch_needs
from m2m.testrun.environments.needs.model import ALL, DEV_NAME, NOT_PASSED_ON, TEST_NAME, Needs, strings
from m2m.testrun.environments.needs.pytest_settings import plugin_needs
from m2m.testrun.environments.needs.scripts import nox_needs, workflow_needs
from m2m.testrun.environments.needs.setuptools import setuptools_needs
from m2m.testrun.environments.needs.tox import tox_needs
from m2m.testrun.environments.needs.workspace import workspace_needs
from m2m.util.toml import lookup

_LIST_NAME = re.compile(r"(?:requirements[-_./](.+)|(.+)[-_./]requirements)\.(txt|in|pip)")


def find_needs(files: ProjectFiles, settings: TestSettings, python: str, extras: list[str] | None) -> list[Needs]:
    """What to install, as `lines`. A second entry is what will do if the first does not resolve.

    `extras` are those of the project as it was built, or None if it is not installed itself.
    """
    # A file may be missing from the baseline, if the branch adds it.
    lists = tuple(f"-r {path}" for path in settings.requirements or () if files.read(path) is not None)
    given = Needs(lists + (settings.dependencies or ()))
    if settings.install:
        return [given]
    known = declared_extras(files) if extras is None else extras
    is_given = settings.dependencies is not None or settings.requirements is not None
    plugins = plugin_needs(files, settings.args) if settings.framework == "pytest" and not is_given else Needs()
    choices = [
        _written_out(files, needs + plugins, known, extras is not None)
        for needs in ([given] if is_given else _found(files, python, known))
    ]
    return choices[:1] if set(choices[0].lines) == set(choices[-1].lines) else choices


def _found(files: ProjectFiles, python: str, extras: Sequence[str]) -> list[Needs]:
    """First with what the workflows install, which is read by guessing, and then without."""
    runner = tox_needs(files, python)
    runner += Needs() if runner else hatch_needs(files) or nox_needs(files)
    named = _named(files, TEST_NAME, extras)
    unknown = [name for name in runner.extras if not _existing([name], extras)]
    notes = tuple(
        f"The project's test settings ask for the extra {name!r}, which it does not have." for name in unknown
    )
    needs = runner + named + Needs(notes=notes)
    # The tools that lock install the group `dev` unasked, so tests come to rely on it.
    if not runner and (files.tool_lock or not named):
        needs += _named(files, DEV_NAME, [] if named else extras)
        needs += Needs(groups=_default_groups(files)) if files.tool_lock else setuptools_needs(files)
    workflow = workflow_needs(files)
    present = tuple(line for line in workflow.lines if not line.startswith("-r ") or files.read(line[3:]) is not None)
    guessed = replace(workflow, lines=() if runner or files.tool_lock else present)
    if not (needs or guessed):
        guessed = Needs(("-r requirements.txt",) if "requirements.txt" in files.lists else (), groups=(ALL,))
    needs += workspace_needs(files)
    return [needs + guessed, needs]


def _default_groups(files: ProjectFiles) -> tuple[str, ...]:
    """The groups that `uv sync` is told to install unasked."""
    groups = lookup(files.pyproject, "tool", "uv", "default-groups")
    return (ALL,) if groups == "all" else strings(groups)


def _named(files: ProjectFiles, name: re.Pattern[str], extras: Sequence[str]) -> Needs:
    """The groups, extras and requirements file that have such a name."""
    paths = [
        path for path in files.lists if (found := _LIST_NAME.fullmatch(path)) and name.fullmatch(found[1] or found[2])
    ]
    # A `.txt` file is compiled from the `.in` file beside it.
    paths.sort(key=lambda path: not path.endswith(".txt"))
    return Needs(
        tuple(f"-r {path}" for path in paths[:1]),
        tuple(filter(name.fullmatch, extras)),
        tuple(filter(name.fullmatch, group_names(files))),
    )


def _written_out(files: ProjectFiles, needs: Needs, known_extras: Sequence[str], is_installed: bool) -> Needs:
    """With the project, its extras and the groups as lines."""
    extras, groups = _existing(needs.extras, known_extras), _existing(needs.groups, group_names(files))
    project = (f"-e .[{','.join(extras)}]" if extras else "-e .",) if is_installed else own_requirements(files, extras)
    lines = (*project, *(line for name in groups for line in group_lines(files, name)), *needs.lines)
    variables = {name: value for name, value in needs.variables.items() if not NOT_PASSED_ON.match(name)}
    return Needs(lines, tuple(extras), tuple(groups), variables, needs.notes)


def _existing(asked: Iterable[str], known: Iterable[str]) -> list[str]:
    names = set(map(canonicalize_name, asked))
    return sorted(name for name in map(canonicalize_name, known) if name in names or ALL in names)
