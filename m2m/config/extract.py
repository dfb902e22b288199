from m2m.config.section import Section


class ExtractSettings(Section, frozen=True):
    checks: tuple[tuple[str, ...], ...] = ()
