"""The upstream commit that a project's lock files name, at which a new anchor starts."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from m2m.project.lockfiles import MAX_LOCK_BYTES, LockedPackage, find_locks, locked_for, read_lock
from m2m.util.files import read_limited


def locked_upstream(root: Path, paths: Iterable[str], names: Sequence[str]) -> list[tuple[str, LockedPackage]]:
    """Each lock's entries for the upstream's distributions, with the lock's path. The likeliest come first."""
    present = (path for path in find_locks(paths) if (root / path).is_file())
    locks = [read_lock(path, read_limited(root / path, MAX_LOCK_BYTES)) for path in present]
    entries = ((lock.path, locked_for([lock], {})) for lock in locks)
    wanted = list(dict.fromkeys(map(canonicalize_name, names)))
    return [(path, packages[name]) for path, packages in entries for name in wanted if name in packages]
