"""A private copy of the downstream, so that lanes share no file and the user's working tree stays clean."""

import os
import shutil
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from m2m.git import Repo
from m2m.git.export import borrow_history, check_out
from m2m.git.ignored import built_files
from m2m.git.snapshot import changed_files

_MAX_COPIED_BYTES = 100_000_000
_MAX_COPIED_FILES = 5000


def copy_downstream(repo: Repo, tree: str, folder: Path, base: str | None = None) -> None:
    """Copy the working tree, whose id is `tree`. With `base`, the files that differ are taken from that commit.

    Files come from the disk and not from git, so that they are as git's filters left them.
    """
    folder.mkdir(parents=True)
    reverted = set(changed_files(repo, base, tree)) if base else set()
    paths = [path for path in repo.run("ls-tree", "-r", "-z", "--name-only", tree).split("\0") if path]
    for path in paths:
        if path not in reverted and not path.endswith(".pyc"):
            _copy(repo.path / path, folder / path)
    if base and reverted:
        # Only the working tree has a submodule's files, so one that the branch moved stays as it is.
        for path in check_out(repo, base, folder, reverted).intersection(paths):
            _copy(repo.path / path, folder / path)
    for path in built_files(repo, folder):
        _copy(repo.path / path, folder / path)
    borrow_history(repo, base or repo.run("rev-parse", "HEAD"), folder)


def keep_bytecode(earlier: Path, folder: Path) -> None:
    """Move what Python and pytest compiled in an earlier copy to the new one, for the files that are still the same.

    Python itself goes by a file's size and time alone, which two versions may share.
    """
    for parent, _, names in os.walk(earlier):
        cache = Path(parent).relative_to(earlier)
        for name in names if cache.name == "__pycache__" else ():
            source = cache.with_name(f"{name.partition('.')[0]}.py")
            with suppress(OSError):
                is_own = (folder / source).resolve().is_relative_to(folder.resolve())
                if is_own and (earlier / source).read_bytes() == (folder / source).read_bytes():
                    (folder / cache).mkdir(exist_ok=True)
                    (earlier / cache / name).rename(folder / cache / name)


def _copy(source: Path, target: Path) -> None:
    """Copy a file, or a folder that is a submodule or is ignored. The entries of a large folder are linked.

    A link in place of the folder itself would break a test that removes it, and let one write in the user's.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink() or source.is_file():
        shutil.copy2(source, target, follow_symlinks=False)
    elif source.is_dir():
        target.mkdir(exist_ok=True)
        is_small = _is_small(source)
        for entry in source.iterdir():
            if entry.name == ".git":
                continue  # It holds a relative path, which is right only from where it lies.
            if is_small and os.access(entry, os.R_OK):
                _copy(entry, target / entry.name)
            else:
                (target / entry.name).symlink_to(entry)


def _is_small(folder: Path) -> bool:
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    totals = enumerate(accumulate(file.lstat().st_size for file in files))
    return all(count < _MAX_COPIED_FILES and size <= _MAX_COPIED_BYTES for count, size in totals)
