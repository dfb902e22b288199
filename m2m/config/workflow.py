"""The `[workflow]` table: what goes into the GitHub workflow that `m2m init` writes."""

from m2m.config.section import Section


class WorkflowSettings(Section, frozen=True):
    install: str = ""
    schedule: str = "17 3 * * *"  # off the hour, when GitHub drops the most scheduled runs
    target: str = "latest"
    fix: bool = False
    python: str = "3.12"
    runner: str = "ubuntu-latest"
