"""The analysis of a project: its settings applied to the rules in `m2m.impact`."""

from m2m.git.history import Range
from m2m.impact.model import Analysis
from m2m.project import Project
from m2m.source.lane import Lane
from m2m.source.trees import Tree


def analyze_range(project: Project, span: Range, downstream: Tree | None = None) -> Analysis:
    """What a range changes, and which uses it breaks on the main lane. `downstream` defaults to the working tree."""
    return Analysis(notices=("No rule is implemented, so nothing was checked.",))


def analyze_lane(project: Project, lane: Lane, upstream: Tree, other: Tree | None, downstream: Tree) -> Analysis:
    """The uses that do not hold on one lane's `upstream`. `other` is the other lane's, which sharpens the rules."""
    return Analysis(notices=("No rule is implemented, so nothing was checked.",))
