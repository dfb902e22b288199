"""One working tree of the downstream: its branches, its pins, and the folders where m2m keeps files."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from m2m.git import Repo
from m2m.git.branches import Branches, default_branch
from m2m.project.pins import Pin
from m2m.project.state.starts import start_of
from m2m.util.errors import InputError
from m2m.util.files import inside
from m2m.util.locks import locked
from m2m.util.progress import Progress

LOCK_WAIT = 5


@dataclass(frozen=True)
class Checkout:
    """A working tree of the downstream. It knows nothing of the upstream, and holds no settings table."""

    repo: Repo
    anchor_pin: Pin
    release_pin: Pin | None
    state_folder: str
    """The setting `state.dir`."""
    named_base: str
    """The setting `github.base`, which may be empty."""
    progress: Progress
    original: "Checkout | None" = None
    """The user's own working tree, if this one is a temporary copy of it."""
    upstream_name: str = ""
    """Which of several upstreams the pins are for. Each has a private folder of its own."""

    @property
    def root(self) -> Path:
        return self.repo.path

    @property
    def state_dir(self) -> Path:
        """The folder for the state that is committed, such as waivers."""
        return inside(self.root, self.state_folder, "state.dir")

    @cached_property
    def private_dir(self) -> Path:
        """m2m's folder inside this working tree's git folder: never tracked, and never published."""
        return self._git_folder / "upstreams" / self.upstream_name if self.upstream_name else self._git_folder

    @cached_property
    def _git_folder(self) -> Path:
        if self.original:
            return self.original._git_folder
        return Path(self.repo.run("rev-parse", "--absolute-git-dir")) / "m2m"

    @cached_property
    def base_branch(self) -> str:
        """The downstream branch that pull requests go to."""
        if self.original:
            return self.original.base_branch
        return self.named_base or default_branch(self.repo) or "main"

    def exclusive(self) -> AbstractContextManager[None]:
        """The lock that a run holds while it edits this working tree."""
        return locked(self._git_folder / "run.lock", "this working tree", self.progress, LOCK_WAIT)

    def base_commit(self) -> str:
        """The commit at which HEAD left the base branch."""
        head = self.repo.find_commit("HEAD")
        if head is None:
            raise InputError(f"{self.root} has no commit yet.", "Commit the project with its anchor first.")
        tips = Branches.of(self.repo).tips(self.base_branch)
        if not tips or head in tips:
            return head
        # A shallow checkout may not reach the fork, and then the base branch's tip is the best there is.
        return self.repo.merge_base(head, *tips) or tips[0]

    def fork_point(self, base: str | None) -> str:
        """The commit at which HEAD left the ref given as `--base`. A pull request's diff starts from it."""
        if base is None:
            return self.base_commit()
        commit = self.repo.find_commit(base) or self.repo.find_commit(f"origin/{base}")
        if commit is None:
            raise InputError(f"--base {base!r} is no commit, branch or tag here.", "Check its spelling, or fetch it.")
        return self.repo.merge_base(commit, "HEAD") or commit

    def anchor(self, commit: str | None = None) -> str:
        """The upstream ref that the anchor holds in a downstream commit, or else in the working tree."""
        return self._read(self.anchor_pin, commit)

    def base_anchor(self) -> str:
        """The anchor on the base branch, where a range starts by default."""
        anchor = self.anchor(self.base_commit())
        if (base := self.named_base) and not Branches.of(self.repo).tips(base):
            self.progress.notice(f"There is no branch {base} (`github.base`) here, so the anchor is read from HEAD.")
        return anchor

    def release_tag(self, commit: str | None = None) -> str | None:
        """The tag of the release lane, read like the anchor. None where there is only one lane."""
        return self._read(self.release_pin, commit) if self.release_pin else None

    def _read(self, pin: Pin, commit: str | None) -> str:
        """A pin's value. For a commit from before the project used m2m, that is the earliest value known."""
        committed = commit and (pin.read_at(self.repo, commit) or pin.read_at(self.repo, "HEAD"))
        if commit and not committed:
            return start_of(self.private_dir, pin.read(self.root))
        return committed or pin.read(self.root)
