"""An extraction that stopped at a conflict: a checkout in which to resolve it, and a record of the progress.

The record is written last and atomically, and names its checkout. So a kill leaves the old state or the new one.
"""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from m2m.extract import branch
from m2m.extract.applier import AppliedCommit
from m2m.extract.model import Conflict, ExtractionPlan
from m2m.extract.neighbours import has_markers
from m2m.git import Repo, compose
from m2m.git.scratch import Scratch
from m2m.git.snapshot import changed_files
from m2m.project.checkout import Checkout
from m2m.project.state import store
from m2m.report.model import to_json
from m2m.report.words import series
from m2m.util.errors import InputError
from m2m.util.files import write_atomic

_RECORD = "stop.json"


class StopRecord(store.Stored, frozen=True, kw_only=True):
    source: str
    """The source's path, or its URL without credentials."""
    plan: ExtractionPlan
    done: int
    """How many of the plan's commits `head` holds."""
    head: str
    conflict: Conflict
    tree: str
    """What the checkout held before anyone edited it."""
    has_work: bool
    """Whether `head` holds a person's resolution of an earlier conflict."""


@dataclass(frozen=True)
class StoppedExtraction:
    folder: Path
    record: StopRecord

    @classmethod
    def of(cls, checkout: Checkout, name: str) -> "StoppedExtraction | None":
        return cls._load(_stops_folder(checkout) / folder_name(name))

    @classmethod
    def find(cls, checkout: Checkout, name: str | None) -> "StoppedExtraction":
        folders = (
            sorted(_stops_folder(checkout).glob("*")) if name is None else [_stops_folder(checkout) / folder_name(name)]
        )
        stops = [stop for folder in folders if (stop := cls._load(folder))]
        if not stops:
            raise InputError(
                f"No extraction{f' to {name}' if name else ''} is stopped at a conflict.",
                "Start one with --source. That also validates a branch that it has built before.",
            )
        if len(stops) > 1:
            names = series(stop.record.plan.branch for stop in stops)
            raise InputError(f"Several extractions are stopped: {names}.", "Name one with --branch.")
        return stops[0]

    @classmethod
    def make(cls, checkout: Checkout, scratch: Scratch, step: AppliedCommit, record: StopRecord) -> "StoppedExtraction":
        stop = cls(_stops_folder(checkout) / folder_name(record.plan.branch), record)
        shutil.rmtree(stop.checkout.path, ignore_errors=True)
        copy = Scratch.create(stop.checkout.path, [checkout.repo])
        # The checkout gets its own copy of what it needs, since the source may be in a cache that is emptied.
        sides = [side for file in step.merge.unmerged for side in (file.before, file.ours, file.theirs)]
        blobs = [side.id for side in sides if side and not scratch.absent([side.id])]
        scratch.send([record.head, step.merge.tree, *blobs], record.plan.base, copy)
        copy.check_out(record.head, step.merge)
        # Unlike `store.save`, this takes paths that are not UTF-8. It spoils them, so they are only ever shown.
        write_atomic(stop.folder / _RECORD, to_json(record))
        for earlier in stop.folder.glob("commit-*"):
            if earlier != copy.path:
                shutil.rmtree(earlier, ignore_errors=True)
        return stop

    @classmethod
    def _load(cls, folder: Path) -> "StoppedExtraction | None":
        return cls(folder, store.load(folder / _RECORD, StopRecord)) if (folder / _RECORD).exists() else None

    @property
    def checkout(self) -> Repo:
        return Repo(self.folder / f"commit-{self.record.done + 1}")

    def require_checkout(self) -> None:
        if not self._has_checkout:
            raise InputError(f"The checkout {self.checkout.path} is gone.", "Run --abandon, and extract again.")

    def resolution(self) -> str:
        """Return the checkout's tree. Refuses one with unresolved conflicts or untracked files."""
        if unresolved := self._unresolved():
            raise InputError(
                f"The conflict is not resolved yet in {series(unresolved, 10)}.",
                f"In {self.checkout.path}, remove the markers, or `git add` or `git rm` a file that has none.",
            )
        if untracked := self._untracked():
            raise InputError(
                f"The checkout has files that git does not know: {series(untracked, 10)}.",
                f"In {self.checkout.path}, `git add` those that belong to the commit, and delete the others.",
            )
        return self._tree()

    def close(self, repo: Repo, head: str) -> None:
        """End the extraction, now that its branch is at `head`."""
        log = branch.history(repo, self.record.plan.base, head)
        self._end(compose.tree_of(repo, log[self.record.done].commit), has_work=False)

    def abandon(self) -> Path | None:
        """End the extraction. Returns the checkout's new path if it is kept for the work in it."""
        return self._end(self.record.tree, self.record.has_work)

    def _end(self, known: str, has_work: bool) -> Path | None:
        """Delete the checkout if it holds exactly the tree `known`. Otherwise move it, and return its path."""
        if self._has_checkout and (has_work or self._untracked() or self._tree() != known):
            kept = self.folder.parent.with_name("abandoned") / f"{self.folder.name}-{time.time_ns()}"
            kept.parent.mkdir(exist_ok=True)
            return self.folder.rename(kept) / self.checkout.path.name
        (self.folder / _RECORD).unlink()
        shutil.rmtree(self.folder, ignore_errors=True)
        return None

    @property
    def _has_checkout(self) -> bool:
        return (self.checkout.path / ".git/index").exists()

    def _unresolved(self) -> list[str]:
        """Return the files that still have conflict markers, or that never had any and are not staged."""
        copy, record = self.checkout, self.record
        unmerged = {line.partition("\t")[2] for line in copy.run("ls-files", "-z", "--unmerged").split("\0") if line}

        def is_open(name: str) -> bool:
            if not has_markers(copy.read_file(record.tree, name) or b""):
                return name in unmerged
            return (copy.path / name).is_file() and has_markers((copy.path / name).read_bytes())

        return sorted(filter(is_open, unmerged.union(changed_files(copy, record.head, record.tree))))

    def _untracked(self) -> list[str]:
        listing = self.checkout.run("ls-files", "-z", "--others", "--exclude-standard", "--exclude=__pycache__")
        return list(filter(None, listing.split("\0")))

    def _tree(self) -> str:
        # A copy of the index is used, so that a kill leaves no lock on the person's own.
        git = self.checkout.path / ".git"
        (git / "m2m-index.lock").unlink(missing_ok=True)
        env = {"GIT_INDEX_FILE": str(shutil.copy2(git / "index", git / "m2m-index"))}
        self.checkout.run("add", "--update", env=env)
        return self.checkout.run("write-tree", "--missing-ok", env=env)


def folder_name(name: str) -> str:
    """Return a folder name for a branch. No two branches get the same one."""
    return name.replace("+", "++").replace("/", "+")


def _stops_folder(checkout: Checkout) -> Path:
    return checkout.private_dir / "stopped"
