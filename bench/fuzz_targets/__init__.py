"""A target for each parser that m2m has of its own. `fuzz.py` drives them.

A target takes bytes. It returns if the parser read them or refused them in the documented way, and raises otherwise.
"""

from . import projects, stores, texts
from .base import TARGETS

__all__ = ["TARGETS", "projects", "stores", "texts"]
