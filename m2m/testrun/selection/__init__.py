"""Choosing the tests that a bump can affect."""
