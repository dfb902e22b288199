"""Conditions on the upstream's version, and their value on a lane."""
