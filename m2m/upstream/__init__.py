"""The upstream repository: where it is kept, and what its refs mean."""

from m2m.upstream.upstream import LATEST, Upstream

__all__ = ["LATEST", "Upstream"]
