"""The downstream repository with its settings: what every command starts from."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import platformdirs

from m2m.config import Overrides, Settings, load_settings
from m2m.files import inside, read_text
from m2m.git import Repo
from m2m.git.history import Range
from m2m.progress import Progress
from m2m.upstream import Upstream


@dataclass(frozen=True)
class Project:
    repo: Repo
    settings: Settings
    cache: Path
    progress: Progress

    @classmethod
    def open(cls, folder: Path, overrides: Overrides | None = None, progress: Progress | None = None) -> "Project":
        repo = Repo.containing(folder)
        cache = Path(os.environ.get("M2M_CACHE_DIR") or platformdirs.user_cache_dir("m2m")).resolve()
        return cls(repo, load_settings(repo.path, overrides), cache, progress or Progress())

    @property
    def root(self) -> Path:
        return self.repo.path

    @property
    def state_dir(self) -> Path:
        return inside(self.root, self.settings.state.dir, "state.dir")

    @cached_property
    def upstream(self) -> Upstream:
        return Upstream.open(self.settings.upstream, self.root, self.cache, self.progress)

    def base_commit(self) -> str:
        """The downstream commit that the work in hand started from."""
        return self.repo.run("rev-parse", "HEAD")

    def anchor(self, commit: str | None = None) -> str:
        """The upstream ref that the anchor holds in a downstream commit, or else in the working tree."""
        file = self.settings.anchor.file
        if commit:
            return (self.repo.read_file(commit, file) or b"").decode().strip()
        return read_text(self.root / file).strip()

    def release_tag(self, commit: str | None = None) -> str | None:
        """The tag of the release lane, read like the anchor. None where there is only one lane."""
        if self.settings.release is None:
            return None
        file = self.settings.release.file
        if commit:
            return (self.repo.read_file(commit, file) or b"").decode().strip()
        return read_text(self.root / file).strip()

    def range(self, old: str | None, new: str | None) -> Range:
        """The upstream range for `--from` and `--to`, either of which may be left to its default."""
        return self.upstream.walk(old or self.anchor(self.base_commit()), new or "latest")
