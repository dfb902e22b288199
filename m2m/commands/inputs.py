"""The small values that commands make from a `Project`, for the packages below them."""

from m2m.project import Project
from m2m.report.templates import Templates


def templates_of(project: Project) -> Templates:
    """The built-in templates, with the project's overrides."""
    return Templates.of(project.checkout, project.settings.report)
