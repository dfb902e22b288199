from m2m.config.section import Section


class StateSettings(Section, frozen=True):
    dir: str = ".m2m"
