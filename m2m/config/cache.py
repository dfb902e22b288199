"""The `[cache]` table: how large the cache may grow."""

from typing import Annotated

from msgspec import Meta

from m2m.config.section import Section


class CacheSettings(Section, frozen=True):
    max_gb: Annotated[float, Meta(ge=0)] = 20
