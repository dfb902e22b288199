"""An anchor that is a git submodule."""

from dataclasses import dataclass
from pathlib import Path

from m2m.git import Repo, compose
from m2m.git.repo import FULL_SHA
from m2m.project.pins.pin import Pin
from m2m.util.errors import InputError, RunError
from m2m.util.files import inside
from m2m.util.urls import without_credentials

GITLINK = "160000"


@dataclass(frozen=True)
class SubmodulePin(Pin):
    """A `Pin` whose `file` is the folder of a submodule, which need not be checked out. Its copies are text."""

    def read(self, root: Path) -> str:
        mode, commit, *_ = [*Repo(root).run("ls-files", "--stage", "--", f":(literal){self.file}").split(), "", ""]
        if mode != GITLINK:
            raise InputError(f"`{self.table}.file`: {self.file} is a folder, and no submodule.", "Name a file.")
        inner = self._checked_out(root)
        return (inner and inner.find_commit("HEAD")) or commit

    def read_at(self, repo: Repo, commit: str) -> str | None:
        entry = compose.entries(repo, commit, [self.file])[self.file] if compose.exists(repo, commit) else None
        return entry.id if entry and entry.mode == GITLINK else None

    def edits(self, root: Path, value: str) -> dict[str, bytes]:
        """The new content of the copies. The submodule is checked, and gets the commit, but does not move yet."""
        if not FULL_SHA.fullmatch(value):
            raise InputError(f"The submodule {self.file} cannot hold {value}.", "Name its repository as the upstream.")
        if self.read(root) != value and (inner := self._checked_out(root)):
            self._prepare(inner, value)
        return super().edits(root, value)

    def move(self, root: Path, value: str, locks_from: str | None = None) -> tuple[str, ...]:
        before, changed = self.read(root), super().move(root, value, locks_from)
        if before == value:
            return changed
        if inner := self._checked_out(root):
            inner.run("-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--detach", value)
        else:  # The index is then the only place that holds it.
            Repo(root).run("update-index", "--cacheinfo", f"{GITLINK},{value},{self.file}")
        return tuple(sorted([*changed, self.file]))

    def _places(self, root: Path) -> dict[str, list[str]]:
        return {file: patterns for file, patterns in self.patterns(root).items() if file != self.file}

    def _checked_out(self, root: Path) -> Repo | None:
        folder = inside(root, self.file, f"{self.table}.file")
        return Repo(folder) if (folder / ".git").exists() else None

    def _prepare(self, inner: Repo, commit: str) -> None:
        if inner.run("status", "--porcelain", "--untracked-files=no"):
            raise InputError(f"The submodule {self.file} has changes that are not committed.", "Commit or stash them.")
        if not inner.find_commit(commit) and (done := inner.attempt("fetch", "--quiet", "origin", commit)).code:
            raise RunError(
                without_credentials(f"Cannot fetch {commit[:12]} into the submodule {self.file}: {done.stderr}"),
                "Check its remote `origin`.",
            )
