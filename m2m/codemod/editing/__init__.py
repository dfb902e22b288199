"""Changing Python files while their comments and formatting stay."""
