"""Storing the working tree as a git tree, and comparing trees."""

import os
import shutil
from collections.abc import Iterable

from m2m.git.compose import scratch_index
from m2m.git.repo import Repo


def tree_id(repo: Repo) -> str:
    """The tree that `git add -A` would stage, stored in the repository. The user's index is not touched."""
    with scratch_index() as env:
        real = repo.path / repo.run("rev-parse", "--git-path", "index")
        if real.exists():
            # The copy keeps the index's time, by which git tells which files it need not read again.
            shutil.copy2(real, env["GIT_INDEX_FILE"])
        repo.run("add", "-A", env=env)
        # A sparse checkout of a partial clone has no blob for the files that it leaves out.
        return repo.run("write-tree", "--missing-ok", env=env)


def changed_files(repo: Repo, old: str, new: str, kinds: str = "") -> list[str]:
    """The paths that differ between two commits or trees. It reads no blob, so a partial clone will do.

    `kinds` is git's `--diff-filter`: "A" for the added files alone, "a" for all others.
    """
    only = [f"--diff-filter={kinds}"] if kinds else []
    listing = repo.run("diff-tree", "-r", "-z", "--name-only", "--no-renames", *only, old, new)
    return sorted(filter(None, listing.split("\0")))


def content_ids(repo: Repo, commits: Iterable[str], paths: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """For each commit, the id of what it holds at each of `paths`. An id is empty where the path is missing."""
    commits, paths = list(commits), list(paths)
    names = "".join(f"{commit}:{path}\n" for commit in commits for path in paths)
    lines = repo.run("cat-file", "--batch-check=%(objectname)", stdin=os.fsencode(names)).split("\n")
    ids = iter("" if line.endswith(" missing") else line for line in lines)
    return {commit: tuple(next(ids) for _ in paths) for commit in commits}
