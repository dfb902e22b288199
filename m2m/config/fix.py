"""The `[fix]` table: which versions edits must work on, and a command for the breaks that m2m cannot fix."""

from typing import Annotated

import msgspec

from m2m.config.section import Section


class FixSettings(Section, frozen=True):
    command: tuple[str, ...] = ()
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 1800
    raise_minimum: bool = False
    port: bool = False
    brief_size: Annotated[int, msgspec.Meta(ge=2000)] = 24_000
