"""Named groups of dependencies: the standard ones, and those of Poetry, PDM, uv and Pipenv."""

import re

from packaging.dependency_groups import resolve_dependency_groups
from packaging.utils import canonicalize_name

from m2m.testrun.environments.errors import BuildError
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.model import strings, table
from m2m.testrun.environments.needs.poetry import table_lines
from m2m.util.toml import lookup


def group_names(files: ProjectFiles) -> list[str]:
    return list(dict.fromkeys([*standard_groups(files), *(name for name, _ in _tools_groups(files))]))


def standard_groups(files: ProjectFiles) -> list[str]:
    """The names in `[dependency-groups]`."""
    return [canonicalize_name(name) for name in table(files.pyproject.get("dependency-groups"))]


def group_lines(files: ProjectFiles, name: str) -> tuple[str, ...]:
    """The requirements of every group with this normalized name, in whichever table."""
    lines = tuple(line for each, group in _tools_groups(files) if each == name for line in group)
    if name not in standard_groups(files):
        return lines
    try:
        return resolve_dependency_groups(files.pyproject["dependency-groups"], name) + lines
    except ExceptionGroup as errors:
        cause = f"The dependency group `{name}` in pyproject.toml is not valid: {errors.exceptions[0]}"
        raise BuildError(cause, "Correct it, or name what the tests need in `tests.dependencies`.") from errors


def own_requirements(files: ProjectFiles, extras: list[str]) -> tuple[str, ...]:
    """What a project that is not installed itself needs, with these extras."""
    project, poetry = files.pyproject.get("project"), lookup(files.pyproject, "tool", "poetry")
    optional = _chosen(lookup(project, "optional-dependencies"), extras)
    listed = strings(lookup(project, "dependencies"))
    listed = listed or table_lines(lookup(poetry, "dependencies"), _chosen(lookup(poetry, "extras"), extras))
    listed += table_lines(files.toml("Pipfile").get("packages"))
    usual = ("requirements.txt", "requirements.in", "requirements/base.txt", "requirements/common.txt")
    return (listed or tuple(f"-r {path}" for path in usual if path in files.lists)[:1]) + optional


def declared_extras(files: ProjectFiles) -> list[str]:
    tables = (("project", "optional-dependencies"), ("tool", "poetry", "extras"))
    return [name for keys in tables for name in table(lookup(files.pyproject, *keys))]


def _chosen(extras: object, names: list[str]) -> tuple[str, ...]:
    return tuple(
        line for name, each in table(extras).items() if canonicalize_name(name) in names for line in strings(each)
    )


def _tools_groups(files: ProjectFiles) -> list[tuple[str, tuple[str, ...]]]:
    tool = files.pyproject.get("tool")
    poetry, pdm = table(lookup(tool, "poetry", "group")), table(lookup(tool, "pdm", "dev-dependencies"))
    groups = [
        *((name, table_lines(lookup(group, "dependencies"))) for name, group in poetry.items()),
        *((name, tuple(map(_from_pdm, strings(group)))) for name, group in pdm.items()),
        ("dev", table_lines(lookup(tool, "poetry", "dev-dependencies"))),
        ("dev", strings(lookup(tool, "uv", "dev-dependencies")) + strings(lookup(tool, "rye", "dev-dependencies"))),
        ("dev", table_lines(files.toml("Pipfile").get("dev-packages"))),
    ]
    return [(canonicalize_name(name), lines) for name, lines in groups if lines]


def _from_pdm(line: str) -> str:
    """PDM spells a local folder as `name @ file:///${PROJECT_ROOT}/path`."""
    local = re.fullmatch(r"(-e\s+)?(?:\S+\s*@\s*)?file:///\$\{PROJECT_ROOT\}([^#]*)(#.*)?", line)
    return f"{local[1] or ''}.{local[2]}" if local else line
