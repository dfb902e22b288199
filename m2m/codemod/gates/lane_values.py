"""The value of a gate on each lane."""

from functools import cached_property

from m2m.analysis.analyzer import Analyzer
from m2m.analysis.lane_versions import LaneVersions
from m2m.semantic.gates.file_gates import DownstreamGates
from m2m.semantic.gates.probes import exists
from m2m.semantic.gates.sites import GateForm, GateSite
from m2m.semantic.gates.versions import bare_version, parse_version
from m2m.semantic.trees import Tree


class LaneValues:
    """Evaluates a project's gates. None stands for a value that the source does not tell."""

    def __init__(self, analyzer: Analyzer, downstream: Tree, release: str | None, commit: str | None = None) -> None:
        """`commit` is the main lane's, if it is not the anchor."""
        self.release = release
        self._analyzer, self._workspace, self._downstream = analyzer, analyzer.workspace, downstream
        self._versions = LaneVersions(analyzer, release, commit)

    def on_main(self, site: GateSite) -> bool | None:
        return self.at(site, None)

    def on_release(self, site: GateSite) -> bool | None:
        return None if self.release is None else self.at(site, self.release)

    def at(self, site: GateSite, release: str | None) -> bool | None:
        """Its value on any release, or else on main."""
        lane = self._versions.of(release)
        if site.form is not GateForm.PROBE:
            return self._gates.value(lane, site.path, site.source, site.span)
        view = lane.open_view()
        answers = {exists(view, symbol) if view else None for symbol in site.symbols}
        return False if False in answers else None if None in answers else True

    def by_definition(self, site: GateSite) -> bool | None:
        """What the function that a gate calls returns on main, going by its body and not by the settings."""
        return self._gates.by_definition(self._versions.main, site.path, site.source, site.span)

    def is_upstream(self, distribution: str) -> bool:
        """Whether the upstream is installed under this name."""
        return self._versions.main.is_upstream(distribution, self._analyzer.packages)

    @cached_property
    def _gates(self) -> DownstreamGates:
        return DownstreamGates(self._workspace, self._downstream, self._analyzer.packages, self._analyzer.gates)


def gate_number(tag: str) -> str:
    """A release's tag as a gate names it."""
    bare = bare_version(tag)
    return bare if bare[:1].isdigit() else str(parse_version(tag) or tag)
