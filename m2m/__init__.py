"""m2m keeps a downstream project working against a fast-moving upstream."""

__version__ = "0.1.0"
