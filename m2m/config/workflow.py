"""The `[workflow]` table: what goes into the GitHub workflow that `m2m init` writes."""

from typing import Annotated

from msgspec import Meta

from m2m.config.section import Section


class WorkflowSettings(Section, frozen=True):
    install: str = ""
    schedule: str = "17 3 * * *"  # off the hour, when GitHub drops the most scheduled runs
    target: str = "latest"
    fix: bool = False
    python: str = "3.12"
    runner: str = "ubuntu-latest"
    container: str = ""
    container_options: str = ""
    edit_workflows: bool = False
    cache_gb: Annotated[float, Meta(ge=0)] = 2  # GitHub gives a repository 10 GB for all its workflows
    deps_comment: bool = False
    deps_test: bool = False
