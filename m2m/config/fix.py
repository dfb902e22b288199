from m2m.config.section import Section


class FixSettings(Section, frozen=True):
    command: tuple[str, ...] = ()
