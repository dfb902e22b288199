from m2m.config.section import Section


class GitHubSettings(Section, frozen=True):
    repo: str = ""
    base: str = ""
    branch: str = "m2m/advance"
