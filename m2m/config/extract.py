"""The `[extract]` table: the checks and limits of `m2m extract`."""

from typing import Annotated

import msgspec

from m2m.config.section import Section

Command = Annotated[str, msgspec.Meta(pattern=r"\S")] | Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]


class ExtractSettings(Section, frozen=True):
    checks: tuple[Command, ...] = ()
    check_timeout: Annotated[float, msgspec.Meta(gt=0, le=86_400)] = 1800
    max_commits: Annotated[int, msgspec.Meta(ge=1)] = 100
    max_pulls: Annotated[int, msgspec.Meta(ge=1)] = 50
