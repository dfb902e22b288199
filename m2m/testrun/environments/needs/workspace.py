"""The members of a project that is a uv workspace."""

from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.groups import declared_extras, group_lines, group_names
from m2m.testrun.environments.needs.model import DEV_NAME, TEST_NAME, Needs, strings
from m2m.util.toml import lookup


def workspace_needs(files: ProjectFiles) -> Needs:
    """Each member with what its tests need, as `uv sync --all-packages` would install it."""
    settings = lookup(files.pyproject, "tool", "uv", "workspace")

    def folders(key: str) -> set[str]:
        globs = (f"{glob}/pyproject.toml" for glob in strings(lookup(settings, key)))
        return {path.rpartition("/")[0] for path in files.matching(*globs)} - {""}

    lines: list[str] = []
    for folder in sorted(folders("members") - folders("exclude")):
        member = ProjectFiles(files.folder / folder)
        if member.is_package and member.names_its_backend:
            extras = ",".join(filter(TEST_NAME.fullmatch, declared_extras(member)))
            lines.append(f"-e ./{folder}[{extras}]" if extras else f"-e ./{folder}")
        else:
            lines += strings(lookup(member.pyproject, "project", "dependencies"))
        groups = (name for name in group_names(member) if TEST_NAME.fullmatch(name) or DEV_NAME.fullmatch(name))
        lines += (line for name in groups for line in group_lines(member, name))
    return Needs(tuple(lines))
