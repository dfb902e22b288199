"""The small values that commands make from a `Project`, for the packages below them."""

from m2m.analysis.analyzer import Analyzer
from m2m.project import Project
from m2m.report.templates import Templates
from m2m.testrun.inputs import StageInputs


def analyzer_of(project: Project) -> Analyzer:
    """The inputs of the project's analyses. Every call shares the project's one workspace."""
    settings = project.settings
    return Analyzer(
        checkout=project.checkout,
        sources=project.sources,
        workspace=project.workspace,
        cache=project.cache,
        gates=tuple(gate.strip() for gate in settings.gates.equals),
        exclude=settings.analysis.exclude,
        release_exclude=settings.release.exclude if settings.release else (),
    )


def templates_of(project: Project) -> Templates:
    """The built-in templates, with the project's overrides."""
    return Templates.of(project.checkout, project.settings.report)


def stage_of(project: Project) -> StageInputs:
    """The inputs of the project's test runs."""
    return StageInputs(
        checkout=project.checkout,
        settings=project.settings.tests,
        release=project.settings.release,
        packages=project.sources.packages,
        upstream=lambda: project.upstream,
        anchor_commit=project.anchor_commit,
        index=project.sources.index,
        cache=project.cache,
    )
