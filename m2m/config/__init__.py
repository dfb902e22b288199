"""Settings: a module for each table of `m2m.toml`."""

from m2m.config.load import load_settings
from m2m.config.overrides import Overrides
from m2m.config.settings import Settings

__all__ = ["Overrides", "Settings", "load_settings"]
