"""The `[fix]` table: the project's own command for breaks that m2m cannot fix."""

from typing import Annotated

import msgspec

from m2m.config.section import Section


class FixSettings(Section, frozen=True):
    command: tuple[str, ...] = ()
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 1800
