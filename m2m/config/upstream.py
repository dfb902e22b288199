from m2m.config.section import Section


class UpstreamSettings(Section, frozen=True):
    repo: str = ""
    web: str = ""
    branch: str = ""
    packages: tuple[str, ...] = ()
