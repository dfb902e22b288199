"""The three-way merge of trees. No index, ref or file of the user's is touched."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from m2m.git.compose import TreeEntry, checkout, write_commit
from m2m.git.repo import GitError, Repo

_STYLE = ("-c", "merge.conflictStyle=diff3", "-c", "merge.directoryRenames=true")
_MERGE_TREE = ("merge-tree", "--write-tree", "--no-messages", "-z")
_BAD_USAGE = 129


@dataclass(frozen=True)
class Unmerged:
    """The three versions of a conflicting file. A side that lacks the file has None."""

    path: str
    before: TreeEntry | None
    ours: TreeEntry | None
    theirs: TreeEntry | None


@dataclass(frozen=True)
class Merge:
    tree: str
    """The result, with markers in the files that conflict."""
    unmerged: tuple[Unmerged, ...] = ()


def merge_trees(repo: Repo, before: str, ours: str, theirs: str) -> Merge:
    """Apply the change from the tree `before` to the tree `theirs` onto the tree `ours`."""
    if before in (ours, theirs) or ours == theirs:
        return Merge(ours if before == theirs else theirs)
    # Before git 2.40 merge-tree takes no merge base, so it is given two commits that have the right one.
    root = write_commit(repo, before, None)
    sides = write_commit(repo, ours, root, "ours"), write_commit(repo, theirs, root, "theirs")
    done = repo.attempt(*_STYLE, *_MERGE_TREE, *sides)
    if done.code == _BAD_USAGE:
        return _merge_in_checkout(repo, root, *sides)
    if done.code not in (0, 1) or not done.stdout:
        raise GitError(f"git could not merge in {repo.path}: {done.stderr}")
    tree, _, records = os.fsdecode(done.stdout).partition("\0")
    return Merge(tree, _unmerged(records))


def _merge_in_checkout(repo: Repo, root: str, ours: str, theirs: str) -> Merge:
    """Before git 2.38, which many long-lived runners lack, a merge needs a working tree."""
    with tempfile.TemporaryDirectory(prefix="m2m-merge-") as folder, checkout(repo, Path(folder), ours, ours) as copy:
        done = copy.attempt(*_STYLE, "merge-recursive", root, "--", ours, theirs)
        unmerged = _unmerged(copy.run("ls-files", "-z", "--unmerged"))
        if done.code and not unmerged:
            raise GitError(f"git could not merge in {repo.path}: {done.stderr}")
        copy.run("add", "--update")
        return Merge(copy.run("write-tree"), unmerged)


def _unmerged(records: str) -> tuple[Unmerged, ...]:
    stages: dict[str, list[TreeEntry | None]] = {}
    for meta, _, path in (record.partition("\t") for record in records.split("\0") if record):
        mode, blob, stage = meta.split()
        stages.setdefault(path, [None, None, None])[int(stage) - 1] = TreeEntry(mode, blob)
    return tuple(Unmerged(path, *sides) for path, sides in stages.items())
