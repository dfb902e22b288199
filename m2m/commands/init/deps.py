"""The workflow that runs `m2m deps` on the pull requests that change a lock."""

from m2m.commands.init.render import workflow_values
from m2m.commands.inputs import templates_of
from m2m.project import Project
from m2m.project.lockfiles.formats import FORMATS
from m2m.util.errors import InputError

DEPS_WORKFLOW = ".github/workflows/m2m.deps.yml"
"""No upstream's workflow can have this name, since the name of an upstream has no dot."""

_BOT_SETTINGS = (
    ".github/dependabot.yml",
    ".github/dependabot.yaml",
    *(f"{start}.{kind}" for start in ("renovate", ".github/renovate", ".renovaterc") for kind in ("json", "json5")),
    ".renovaterc",
)
_OTHER_LOCKS = ("pylock.*.toml", "*requirements*.txt", "requirements/*.txt", "*constraints*.txt", "pyproject.toml")


def wants_deps_workflow(project: Project) -> bool:
    """Whether Dependabot or Renovate is set up, or the workflow is there already."""
    return any((project.root / path).is_file() for path in (*_BOT_SETTINGS, DEPS_WORKFLOW))


def render_deps_workflow(project: Project) -> str:
    workflow = project.settings.workflow
    if workflow.deps_comment and workflow.install.startswith("."):
        raise InputError(
            "With `workflow.deps_comment`, a pull request's own copy of m2m would get a token that can write.",
            "Set `workflow.install` to a git URL with a commit.",
        )
    paths = [f"**/{name}" for name in (*FORMATS, *_OTHER_LOCKS)]
    values = {**workflow_values(project), "paths": paths, "test_runner": project.settings.tests.runner}
    return templates_of(project).render("init/deps.yml.j2", **values)
