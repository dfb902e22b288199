"""An `[upstreams.NAME]` table: one of several upstreams, with the tables that belong to it alone."""

from m2m.config.analysis import GateSettings
from m2m.config.anchor import AnchorSettings, ReleaseSettings
from m2m.config.images import ImageSettings
from m2m.config.upstream import UpstreamSettings


class NamedUpstream(UpstreamSettings, frozen=True):
    anchor: AnchorSettings = AnchorSettings()
    release: ReleaseSettings | None = None
    gates: GateSettings = GateSettings()
    images: ImageSettings = ImageSettings()
