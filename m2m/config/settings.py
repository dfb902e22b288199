"""The whole settings file, with a field for each of its tables."""

import msgspec

from m2m.config.analysis import AnalysisSettings, GateSettings
from m2m.config.anchor import AnchorSettings, ReleaseSettings
from m2m.config.cache import CacheSettings
from m2m.config.downstreams import DownstreamSettings
from m2m.config.extract import ExtractSettings
from m2m.config.fix import FixSettings
from m2m.config.github import GitHubSettings
from m2m.config.images import ImageSettings
from m2m.config.named_upstream import NamedUpstream
from m2m.config.report import ReportSettings
from m2m.config.section import Section
from m2m.config.state import StateSettings
from m2m.config.tests import TestSettings
from m2m.config.upstream import UpstreamSettings
from m2m.config.workflow import WorkflowSettings


class Settings(Section, frozen=True):
    version: int = 1
    upstream: UpstreamSettings = UpstreamSettings()
    upstreams: dict[str, NamedUpstream] = msgspec.field(default_factory=dict)
    downstreams: DownstreamSettings = DownstreamSettings()
    anchor: AnchorSettings = AnchorSettings()
    release: ReleaseSettings | None = None
    gates: GateSettings = GateSettings()
    analysis: AnalysisSettings = AnalysisSettings()
    tests: TestSettings = TestSettings()
    report: ReportSettings = ReportSettings()
    github: GitHubSettings = GitHubSettings()
    workflow: WorkflowSettings = WorkflowSettings()
    fix: FixSettings = FixSettings()
    extract: ExtractSettings = ExtractSettings()
    images: ImageSettings = ImageSettings()
    state: StateSettings = StateSettings()
    cache: CacheSettings = CacheSettings()
