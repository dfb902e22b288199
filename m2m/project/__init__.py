"""The downstream repository: its settings, its pins and its stored state."""

from m2m.project.project import Project

__all__ = ["Project"]
