"""The test stage on one machine."""

from pathlib import Path

from m2m.git.history import Range
from m2m.impact.model import Analysis
from m2m.lanes.model import Testing
from m2m.project import Project


def check_settings(project: Project) -> None:
    """Refuse bad test settings. Call it before changing anything."""


def run_tests(
    project: Project, span: Range, analysis: Analysis, *, everything: bool = False, folder: Path | None = None
) -> Testing:
    """Test the working tree of `folder` on each lane, with the main lane at the new end of `span`."""
    return Testing(notices=("The lanes are not implemented, so no test ran.",))


def run_reached(project: Project, folder: Path, base: str) -> Testing:
    """Run the tests that reach a file that differs between the commit `base` and the working tree of `folder`."""
    return Testing(notices=("The lanes are not implemented, so no test ran.",))
