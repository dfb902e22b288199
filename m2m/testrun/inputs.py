"""What the test stage needs to know of a project."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from m2m.config.anchor import ReleaseSettings
from m2m.config.tests import TestSettings
from m2m.project.checkout import Checkout
from m2m.testrun.environments.context import BuildContext
from m2m.upstream import Upstream
from m2m.upstream.index_source import IndexSource


@dataclass(frozen=True, kw_only=True)
class StageInputs:
    checkout: Checkout
    settings: TestSettings
    release: ReleaseSettings | None
    packages: tuple[str, ...]
    """The upstream's import names."""
    upstream: Callable[[], Upstream]
    """Opens the upstream. A project that is tested by itself has none."""
    anchor_commit: Callable[[str], str]
    """Gives the upstream revision that a downstream commit is anchored at."""
    index: IndexSource | None = None
    """The upstream's releases, if it comes from the package index. Its repository is then not used."""
    cache: Path

    @property
    def build_context(self) -> BuildContext:
        checkout = self.checkout
        own = ("m2m.toml", ".github/workflows/m2m.yml", checkout.state_folder, checkout.anchor_pin.settings.file)
        return BuildContext(
            checkout.root,
            self.settings,
            self.packages,
            lambda: self.upstream().repo,
            tuple(filter(None, own)),
            self.cache,
            checkout.progress,
        )
