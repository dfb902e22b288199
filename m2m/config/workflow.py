from m2m.config.section import Section


class WorkflowSettings(Section, frozen=True):
    install: str = ""
