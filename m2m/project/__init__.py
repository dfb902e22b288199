"""The downstream repository: its settings, its pins and its stored state.

Commands import `Project` from here. The code below them takes a `m2m.project.checkout.Checkout`, or less.
"""

from m2m.project.project import Project

__all__ = ["Project"]
