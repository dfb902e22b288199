"""Reading and changing the files that pin the upstream: the anchor (a commit) and the release tag."""

from m2m.project.pins.pin import Pin

__all__ = ["Pin"]
