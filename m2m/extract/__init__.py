"""Carrying a feature from another repository onto a new branch, with the commits that it needs and no others."""
