"""The `[report]` table: where the project keeps its own templates."""

from m2m.config.section import Section


class ReportSettings(Section, frozen=True):
    templates: str = ""
    """A folder whose templates replace those of the same name. Default: `templates` in the state folder."""
