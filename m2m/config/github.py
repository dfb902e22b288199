"""The `[github]` table: where and how the pull request is opened."""

from typing import Annotated

import msgspec

from m2m.config.section import Section


class GitHubSettings(Section, frozen=True):
    repo: str = ""
    base: str = ""
    branch: str = "m2m/advance"
    api_url: str = ""
    fork: str = ""
    push_remote: str = ""
    title_prefix: str = ""
    labels: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    author: str = ""
    sign_off: bool = False
    sign_with_api: bool = False
    max_wait: Annotated[int, msgspec.Meta(ge=0)] = 120
