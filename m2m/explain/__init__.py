"""Describing a branch: its diff split into edits, each attributed by evidence to the upstream change behind it."""

from m2m.explain.stage import describe_branch

__all__ = ["describe_branch"]
