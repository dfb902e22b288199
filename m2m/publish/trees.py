"""Edits and merges the downstream's git trees, treating apart what m2m writes: the anchor and the state records."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from m2m.git import compose
from m2m.git.merge import Merge, merge_trees
from m2m.git.snapshot import changed_files
from m2m.project.checkout import Checkout
from m2m.project.pins.submodule import GITLINK
from m2m.project.state import durations, record
from m2m.report.model import Report
from m2m.report.verification import committed_path, verified_file
from m2m.util.errors import InputError


@dataclass(frozen=True)
class TreeEditor:
    """Builds git trees without a checkout. Each method also accepts a commit in place of a tree."""

    checkout: Checkout

    def with_records(self, tree: str, report: Report) -> str:
        """The tree with a run's result, and with the test durations and the record of tests that the checkout has."""
        repo = self.checkout.repo
        path, result = verified_file(self.checkout, report)
        records = {path: result}
        for name in self._measured:
            if (measured := self.checkout.root / name).is_file() and not measured.is_symlink():
                records[name] = measured.read_bytes()
        return compose.overlay(repo, tree, {path: compose.store(repo, data) for path, data in records.items()})

    def same_but_for_durations(self, one: str, other: str) -> bool:
        """Return whether only measurements differ. They may change on every run, and are not worth a push."""
        return set(changed_files(self.checkout.repo, one, other)) <= set(self._measured)

    def anchor(self, tree: str) -> str | None:
        """Return the anchor in a tree, or None if it has none that can be read."""
        with suppress(InputError):
            return self.checkout.anchor_pin.read_at(self.checkout.repo, tree)
        return None

    def with_anchor(self, tree: str, value: str | None) -> str:
        repo, pin = self.checkout.repo, self.checkout.anchor_pin
        changes = {}
        for path, entry in compose.entries(repo, tree, self._anchor_files).items():
            if entry and value and entry.mode == GITLINK:
                changes[path] = compose.TreeEntry(GITLINK, value)
            elif entry and value:
                file, patterns = self._anchor_files[path]
                # An older version of a file may not hold the value yet. It then merges as any other file does.
                with suppress(InputError):
                    data = pin.rewrite(file, patterns, repo.read_blobs([entry.id])[entry.id], value)
                    changes[path] = compose.store(repo, data, entry.mode)
        return compose.overlay(repo, tree, changes)

    def with_own_files_of(self, tree: str, model: str) -> str:
        """Return `tree` with the anchor and the state records of `model`."""
        repo = self.checkout.repo
        tree = self.with_anchor(tree, self.anchor(model))
        return compose.overlay(repo, tree, compose.entries(repo, model, self._records))

    def merge(self, base: str, ours: str, theirs: str) -> Merge:
        """Merge three ways. The anchor and the state records come from `theirs`, so they never conflict."""
        repo = self.checkout.repo
        base, ours, theirs = (compose.tree_of(repo, tree) for tree in (base, ours, theirs))
        if base == ours:
            return Merge(theirs)
        return merge_trees(repo, self.with_own_files_of(base, theirs), self.with_own_files_of(ours, theirs), theirs)

    def differences(self, old: str, new: str) -> list[str]:
        """The paths that differ, leaving out the records."""
        return [path for path in changed_files(self.checkout.repo, old, new) if path not in self._records]

    def without_untracked(self, tree: str, known: str) -> tuple[str, list[str]]:
        """Return the tree without untracked files, which may be private, and the paths that were removed."""
        repo = self.checkout.repo
        untracked = set(changed_files(repo, known, tree, kinds="A")) - set(repo.run("ls-files", "-z").split("\0"))
        left = sorted(path for path in untracked if path not in self._anchor_files and not self._is_state(path))
        return compose.overlay(repo, tree, dict.fromkeys(left)), left

    def _is_state(self, path: str) -> bool:
        """Return whether a file is a record in the state folder, such as waivers, and so published with the report.

        If the state folder is the repository's root, no file counts: the root holds other files too.
        """
        file, folder = PurePosixPath(path), PurePosixPath(self._durations).parent
        return bool(folder.name) and file.parent == folder and file.suffix in (".json", ".toml")

    @cached_property
    def _records(self) -> tuple[str, ...]:
        """The files that only m2m writes."""
        return committed_path(self.checkout), *self._measured

    @cached_property
    def _measured(self) -> tuple[str, ...]:
        return self._durations, str(PurePosixPath(self._durations).with_name(record.FILE))

    @cached_property
    def _durations(self) -> str:
        return str(PurePosixPath(committed_path(self.checkout)).with_name(durations.FILE))

    @cached_property
    def _anchor_files(self) -> dict[str, tuple[str, list[str]]]:
        """Each file that holds the anchor, with its patterns. The key of a symbolic link is its target's path."""
        root = self.checkout.root.resolve()
        if not self.checkout.anchor_pin.settings.file:  # `describe` runs without one.
            return {}
        return {
            (root / file).resolve().relative_to(root).as_posix(): (file, patterns)
            for file, patterns in self.checkout.anchor_pin.patterns(root).items()
            if (root / file).resolve().is_relative_to(root)
        }
