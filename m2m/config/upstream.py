"""The `[upstream]` table: the dependency's repository, branch and import names."""

from typing import Annotated

from msgspec import Meta
from packaging.utils import InvalidName, canonicalize_name

from m2m.config.section import Section
from m2m.util.errors import InputError
from m2m.util.urls import without_credentials

INDEX_PREFIX = "pypi:"


class UpstreamSettings(Section, frozen=True):
    repo: str = ""
    git: str = ""
    """Where `repo` is a package on the index: its git repository."""
    web: str = ""
    branch: str = ""
    packages: tuple[str, ...] = ()
    max_commits: Annotated[int, Meta(gt=0)] = 20_000
    prereleases: bool = False
    name: str = ""
    """The NAME of the `[upstreams.NAME]` table that these came from."""

    @property
    def index_name(self) -> str | None:
        """The normalized name in `pypi:NAME`. None for an upstream that is not from the package index."""
        if not self.repo.lower().startswith(INDEX_PREFIX):
            return None
        try:
            return canonicalize_name(self.repo[len(INDEX_PREFIX) :].strip(), validate=True)
        except InvalidName:
            raise InputError(
                f"The upstream {without_credentials(self.repo)[:80]!r} does not name a package.",
                "Write it as pypi:NAME, and give versions with --from and --to.",
            ) from None

    @property
    def names(self) -> tuple[str, ...]:
        """What it may be called on the package index, normalized, the likeliest first."""
        addresses = filter(None, (self.git_address, self.web))
        last_parts = (address.rstrip("/").rpartition("/")[2].removesuffix(".git") for address in addresses)
        guesses = [self.index_name] if self.index_name else [*last_parts, *self.packages]
        return tuple(dict.fromkeys(canonicalize_name(name.strip()) for name in guesses if name))

    @property
    def git_address(self) -> str:
        """The URL or path of the git repository. Empty if the settings name none."""
        return self.git if self.index_name else self.repo
