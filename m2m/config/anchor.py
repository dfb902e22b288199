from m2m.config.section import Section


class AnchorSettings(Section, frozen=True):
    file: str = ""


class ReleaseSettings(Section, frozen=True):
    file: str = ""
    package: str = ""
    exclude: tuple[str, ...] = ()
