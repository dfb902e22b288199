import pytest

from m2m.analysis.analyze import analyze_range
from m2m.commands.inputs import analyzer_of
from m2m.config import Overrides
from m2m.project import Project


@pytest.fixture
def analyze(upstream, downstream):
    """Analyze the downstream's working tree from a commit to the upstream's tip."""

    def run(old, new="main"):
        project = Project.open(downstream.path, Overrides(str(upstream.path), ("lib",)))
        return analyze_range(analyzer_of(project), project.range(old, new))

    return run
