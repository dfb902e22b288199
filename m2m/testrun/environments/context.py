"""What building an environment needs to know of the project."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from m2m.config.tests import TestSettings
from m2m.git import Repo
from m2m.util.progress import Progress


@dataclass(frozen=True)
class BuildContext:
    root: Path
    """The user's own working tree."""
    settings: TestSettings
    packages: tuple[str, ...]
    """The upstream's import names."""
    upstream: Callable[[], Repo]
    """Opens the upstream's repository. A project that is tested by itself has none."""
    own_paths: tuple[str, ...]
    """The files and folders that m2m writes in the project. A commit to these alone is no work on the project."""
    cache: Path
    progress: Progress
