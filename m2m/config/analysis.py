"""The `[gates]` and `[analysis]` tables: the functions that test the upstream's version, and what not to analyze."""

from m2m.config.section import Section


class GateSettings(Section, frozen=True):
    equals: tuple[str, ...] = ()


class AnalysisSettings(Section, frozen=True):
    exclude: tuple[str, ...] = ()
