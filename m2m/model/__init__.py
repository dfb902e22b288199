"""Findings, changes, lanes and test results, as data only."""
