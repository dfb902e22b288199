from m2m.config.section import Section


class TestSettings(Section, frozen=True):
    paths: tuple[str, ...] = ()
    python: str = ""
    timeout: float = 600
