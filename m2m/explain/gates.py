"""The version gates of a branch, and their values."""

import ast

from m2m.analysis.analyzer import Analyzer
from m2m.analysis.lane_versions import LaneVersions
from m2m.semantic.gates.file_gates import DownstreamGates
from m2m.semantic.gates.sites import GateSite, find_gates
from m2m.semantic.syntax.file_names import Span
from m2m.semantic.trees import Tree


class BranchGates:
    """For the downstream on one side of the diff."""

    def __init__(self, analyzer: Analyzer, downstream: Tree, versions: LaneVersions) -> None:
        self.functions = tuple(gate.rpartition(".")[2] for gate in analyzer.gates)
        self._packages, self._versions = analyzer.packages, versions
        self._gates = DownstreamGates(analyzer.workspace, downstream, self._packages, self.functions)

    def find(self, data: bytes) -> list[GateSite]:
        main = self._versions.main
        return find_gates(data, self.functions, self._packages, lambda name: main.is_upstream(name, self._packages))

    def value(self, path: str, data: bytes, condition: ast.expr, release: str | None) -> bool | None:
        """Whether a condition in a file holds on a release, or else on main. None if the lane does not decide it."""
        return self._gates.value(self._versions.of(release), path, data, Span.of(condition))
