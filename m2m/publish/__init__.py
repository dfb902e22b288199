"""Pushes a branch and keeps its pull request up to date. Commits and text that people added are kept."""
