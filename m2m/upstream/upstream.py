from dataclasses import dataclass
from pathlib import Path

from m2m.config.upstream import UpstreamSettings
from m2m.errors import InputError
from m2m.git import Repo
from m2m.git.history import Range, walk
from m2m.progress import Progress


@dataclass(frozen=True)
class Upstream:
    repo: Repo
    web: str
    """The base of links to its commits and pull requests, or empty if there is none."""
    branch: str

    @classmethod
    def open(cls, settings: UpstreamSettings, root: Path, cache: Path, progress: Progress) -> "Upstream":
        return cls(Repo(root / settings.repo), settings.web.rstrip("/"), settings.branch or "HEAD")

    def resolve(self, ref: str) -> str:
        """The full SHA of a commit, tag or branch, or of `latest`."""
        commit = self.repo.find_commit(self.branch if ref == "latest" else ref)
        if commit is None:
            raise InputError(f"The upstream has no commit, tag or branch {ref!r}.", "Check its spelling.")
        return commit

    def walk(self, old: str, new: str) -> Range:
        return walk(self.repo, self.resolve(old), self.resolve(new))
