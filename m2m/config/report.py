from m2m.config.section import Section


class ReportSettings(Section, frozen=True):
    templates: str = ""
