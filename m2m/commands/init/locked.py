"""The upstream commit that a project's lock files name, at which a new anchor starts."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from m2m.project.lockfiles import LockedPackage, find_locks, locked_for, read_lock
from m2m.semantic.gates.versions import parse_version


def locked_upstream(root: Path, paths: Iterable[str], names: Sequence[str]) -> list[tuple[str, LockedPackage]]:
    """Each lock's entries for the upstream's distributions, with the lock's path. The likeliest come first."""
    locks = [read_lock(path, (root / path).read_bytes()) for path in find_locks(paths) if (root / path).is_file()]
    entries = ((lock.path, locked_for([lock], {})) for lock in locks)
    wanted = list(dict.fromkeys(map(canonicalize_name, names)))
    return [(path, packages[name]) for path, packages in entries for name in wanted if name in packages]


def release_tag(tags: Iterable[str], name: str, version: Version) -> str | None:
    """The tag of a release, spelled as `v1.2`, `1.2.0`, `rel_1_2` or, in a monorepo, `name==1.2`."""
    found = {}
    for tag in tags:
        start = next((n for n, letter in enumerate(tag) if letter.isdigit() and not name.startswith(tag[: n + 1])), 0)
        owner = canonicalize_name(tag[:start].rstrip("vV").strip("-_/=@."))
        if parse_version(tag[start:].replace("_", ".")) == version:
            if owner and name.endswith(owner):
                return tag
            if owner in ("", "rel", "release", "version"):
                found[owner] = tag
    return found[min(found)] if found else None
