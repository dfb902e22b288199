"""The record of which code each test runs: making it, and selecting tests by it."""
