"""Putting an environment's files back as they were, so that no run of the tests sees what an earlier one left."""

import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

_Stamp = tuple[int, int, int]


class StartingFiles:
    """A backup of some folders, taken when it is made. Bytecode is left alone, since it saves much time."""

    def __init__(self, folders: Sequence[Path], backup: Path) -> None:
        self._folders = folders
        self._stamps = {path: _stamp(path) for folder in folders for path in _entries(folder)}
        files = (path for path, (mode, _, _) in self._stamps.items() if not stat.S_ISDIR(mode))
        self._copies = {path: backup / str(number) for number, path in enumerate(files)}
        shutil.rmtree(backup, ignore_errors=True)
        backup.mkdir(parents=True)
        for path, copy in self._copies.items():
            shutil.copy2(path, copy, follow_symlinks=False)

    def restore(self) -> None:
        intact = set()
        for path in (path for folder in self._folders for path in _entries(folder)):
            stamp = _stamp(path)
            if stamp == self._stamps.get(path):
                intact.add(path)
            elif stat.S_ISDIR(stamp[0]):
                _remove_folder(path)
            else:
                path.unlink()
        for path, (mode, _, _) in self._stamps.items():
            if path in intact:
                continue
            if path in self._copies:
                shutil.copy2(self._copies[path], path, follow_symlinks=False)
            else:
                path.mkdir()
                path.chmod(stat.S_IMODE(mode))
            self._stamps[path] = _stamp(path)


def _entries(path: Path) -> Iterator[Path]:
    """A path and all that is under it, each folder before its content. The caller may remove what it is given."""
    if os.path.lexists(path) and path.name != "__pycache__":
        yield path
        if path.is_dir() and not path.is_symlink():
            for inner in sorted(path.iterdir()):
                yield from _entries(inner)


def _stamp(path: Path) -> _Stamp:
    status = path.lstat()
    return (
        (status.st_mode, 0, 0) if stat.S_ISDIR(status.st_mode) else (status.st_mode, status.st_size, status.st_ctime_ns)
    )


def _remove_folder(folder: Path) -> None:
    """A test may leave a folder that its owner may not write to."""
    for path in _entries(folder):
        if path.is_dir() and not path.is_symlink():
            path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder)
