"""The `[images]` table: how to read an upstream that is pinned as a container image."""

from m2m.config.section import Section


class ImageSettings(Section, frozen=True):
    name: str = ""
    """The image to follow, where the anchor's file names several."""
    platform: str = ""
    revision_label: str = "org.opencontainers.image.revision"
    read_layers: bool = True
