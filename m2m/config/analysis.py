from m2m.config.section import Section


class GateSettings(Section, frozen=True):
    equals: tuple[str, ...] = ()


class AnalysisSettings(Section, frozen=True):
    exclude: tuple[str, ...] = ()
