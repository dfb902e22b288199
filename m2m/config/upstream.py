"""The `[upstream]` table: the dependency's repository, branch and import names."""

from typing import Annotated

from msgspec import Meta

from m2m.config.section import Section


class UpstreamSettings(Section, frozen=True):
    repo: str = ""
    web: str = ""
    branch: str = ""
    packages: tuple[str, ...] = ()
    max_commits: Annotated[int, Meta(gt=0)] = 20_000
