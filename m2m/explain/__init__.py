"""Describing a branch: its diff split into edits, each attributed by evidence to the upstream change behind it."""

from m2m.explain.stage import describe, describe_branch

__all__ = ["describe", "describe_branch"]
