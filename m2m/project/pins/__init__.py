"""The values that pin the upstream, the anchor and the release tag, in the files that hold them."""

from m2m.project.pins.pin import Pin

__all__ = ["Pin"]
