"""A project's locked versions, in the working tree or in a commit, and how two sets of them differ."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from m2m.git import Repo
from m2m.project.lockfiles import MAX_LOCK_BYTES, LockedPackage, LockFile, LockFileError, find_locks, read_lock
from m2m.report.words import series
from m2m.semantic.layout import BUILD_FILES, is_aside
from m2m.semantic.requirements import PYTHON, read_requirements
from m2m.util.errors import InputError
from m2m.util.files import read_limited


class Move(NamedTuple):
    """A package at both ends. It was added if `old` is None, and removed if `new` is."""

    name: str
    old: LockedPackage | None
    new: LockedPackage | None


@dataclass(frozen=True)
class LockReader:
    """Reads the locks of one commit, or of the working tree."""

    repo: Repo
    commit: str | None
    paths: Sequence[str]

    @classmethod
    def of(cls, repo: Repo, commit: str | None = None) -> "LockReader":
        return cls(repo, commit, list(repo.files_at(commit)) if commit else repo.working_files())

    def folders(self) -> list[str]:
        """The folders that have a file with a lock's name. Each ends in a slash, but for the root."""
        names = (path.rpartition("/") for path in self.paths if path.endswith((".lock", ".toml", ".txt")))
        return sorted({folder + slash for folder, slash, name in names if find_locks([name])})

    def locks(self, folder: str) -> list[LockFile]:
        """The files of a folder that lock something, in the order in which they count."""
        inner = [path.removeprefix(folder) for path in self.paths if path.startswith(folder)]
        names = [*find_locks(inner), *(name for name in BUILD_FILES if name in inner)]
        contents = {folder + name: self._read(folder + name) for name in names}
        try:
            locks = [_lock(path, data) for path, data in contents.items() if data is not None]
        except LockFileError as error:
            raise LockFileError(f"On the base: {error.cause}", error.remedy) if self.commit else error from None
        return [lock for lock in locks if lock.packages]

    def _read(self, path: str) -> bytes | None:
        if self.commit:
            return self.repo.read_file(self.commit, path)
        return read_limited(file, MAX_LOCK_BYTES) if (file := self.repo.path / path).is_file() else None


def choose_folder(reader: LockReader, start: str, changed: Sequence[str] = ()) -> tuple[str, list[LockFile]]:
    """The project's folder and its locks: the nearest from `start` upwards, or else the only one below it.

    `changed` are the folders whose locks a branch changes. They come first.
    """
    every = [*_upwards(start), *(folder for folder in reader.folders() if not is_aside(folder))]
    for folders, what in ((changed, "a changed lock"), (every, "a lock")):
        for folder in (folder for folder in _upwards(start) if folder in folders):
            if locks := reader.locks(folder):
                return folder, locks
        found = {folder: locks for folder in folders if folder.startswith(start) and (locks := reader.locks(folder))}
        if len(found) == 1:
            return found.popitem()
        if found:
            raise InputError(f"Several folders have {what}: {series(found, 6)}.", "Run `m2m deps` in one of them.")
    raise InputError(
        "No lock file or exact requirement here fixes the version of a package.",
        "m2m reads uv.lock, poetry.lock, pdm.lock, pylock.toml, Pipfile.lock, and `==` in requirements files. "
        "Write one, or give the versions yourself: m2m analyze --upstream pypi:NAME --from VERSION",
    )


def code_folder(lock_folder: str, paths: Collection[str]) -> str:
    """The folder of the code that a lock is for. One in `docker/` or `tests/` is for the project above it."""
    for folder in _upwards(lock_folder):
        has_code = any(path.startswith(folder) and path.endswith(".py") for path in paths)
        is_declared = any(folder + name in paths for name in BUILD_FILES)
        if has_code and (is_declared or not is_aside(f"{PurePosixPath(folder).name}/")):
            return folder
    return ""


def folders_of(paths: Iterable[str]) -> list[str]:
    """The folders whose locks are among some paths."""
    folders = set()
    for path in paths:
        parts = path.split("/")
        # The longer name first, for `requirements/dev.txt`.
        names = ("/".join(parts[-2:]), parts[-1])
        if name := next((each for each in names if find_locks([each]) or each in BUILD_FILES), None):
            folders.add(path.removesuffix(name))
    return sorted(folders)


def locked_now(locks: Sequence[LockFile]) -> dict[str, LockedPackage]:
    """Each package as the first lock that has it gives it. Of several versions, that is the newest."""
    return {name: entries[-1] for lock in reversed(locks) for name, entries in _by_name([lock]).items()}


def moves_between(old: Sequence[LockFile], new: Sequence[LockFile]) -> list[Move]:
    """The packages that differ, by name. A file is first compared with itself, since a bot may edit only one."""
    earlier = {lock.path: lock for lock in old}
    pairs = [([earlier[lock.path]], [lock]) for lock in new if lock.path in earlier]
    moves: dict[str, Move] = {}
    for before, after in [*pairs, (list(old), list(new))]:
        moves = {move.name: move for move in _moved(_by_name(before), _by_name(after))} | moves
    was, now = locked_now(old), locked_now(new)
    moves |= {name: Move(name, was.get(name), now.get(name)) for name in was.keys() ^ now.keys()}
    return [moves[name] for name in sorted(moves)]


def label(package: LockedPackage | None) -> str | None:
    """A package's commit if it is from git, or else its version."""
    return (package.commit or str(package.version or "") or None) if package else None


def _upwards(folder: str) -> list[str]:
    """A folder, and each above it as far as the root."""
    parts = folder.split("/")[:-1]
    return ["".join(f"{part}/" for part in parts[:depth]) for depth in range(len(parts), -1, -1)]


def _moved(old: dict[str, list[LockedPackage]], new: dict[str, list[LockedPackage]]) -> Iterator[Move]:
    """A lock may have a version for each Python. The newest that came is paired with the newest that went."""
    for name in old.keys() & new.keys():
        before, after = ({(each.version, each.url): each for each in side[name]} for side in (old, new))
        if came := [each for key, each in after.items() if key not in before]:
            went = [each for key, each in before.items() if key not in after]
            yield Move(name, (went or old[name])[-1], came[-1])


def _by_name(locks: Iterable[LockFile]) -> dict[str, list[LockedPackage]]:
    """Each package's entries, oldest first."""
    found = defaultdict(list)
    for each in sorted((each for lock in locks for each in lock.packages), key=lambda p: p.version or Version("0")):
        found[each.name].append(each)
    return found


def _lock(path: str, data: bytes) -> LockFile:
    name = posixpath.basename(path)
    if name not in BUILD_FILES:
        return read_lock(path, data)
    exact = []
    for package, places in read_requirements({name: data}).declared.items():
        for clause in (clause for place in places for clause in place.specifier if package != PYTHON):
            with suppress(InvalidVersion):  # such as `==1.*`
                exact += [LockedPackage(package, Version(clause.version))] if clause.operator == "==" else []
    return LockFile(path, "pip", tuple(exact))
