"""Edits to the downstream's source that keep its comments and formatting."""
