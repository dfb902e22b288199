"""The `[state]` table: the folder in which m2m keeps its files in the repository."""

from m2m.config.section import Section


class StateSettings(Section, frozen=True):
    dir: str = ".m2m"
