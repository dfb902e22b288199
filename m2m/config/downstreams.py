"""The `[downstreams]` table: in an upstream's repository, the projects that depend on it."""

from m2m.config.section import Section


class DownstreamSettings(Section, frozen=True):
    projects: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    """This repository's own import names."""
