"""The source files of one version of a project, wherever they are kept."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from m2m.git import Repo

_WANTED = re.compile(r"\.py$|^(pyproject\.toml|setup\.cfg)$|(^|/)requirements[^/]*(/[^/]+)?\.(txt|in)$")


def is_source(path: str) -> bool:
    """Whether a file is Python, or declares a project's requirements."""
    return _WANTED.search(path) is not None


def blob_id(data: bytes) -> str:
    """The id that git gives this content, so that a file and its blob share a cache entry."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


@dataclass(frozen=True, eq=False)
class Tree:
    blobs: Mapping[str, str]
    """The blob id of each file, by its path from the root with forward slashes."""
    repo: Repo | None = None
    held: Mapping[str, bytes] = field(default_factory=dict)
    """Contents, by blob id, that `repo` may not have."""

    @classmethod
    def of_commit(cls, repo: Repo, commit: str) -> "Tree":
        return cls({path: blob for path, blob in repo.files_at(commit).items() if is_source(path)}, repo)

    @classmethod
    def of_worktree(cls, repo: Repo) -> "Tree":
        return cls.of_files(_read(repo.path, repo.working_files()))

    @classmethod
    def of_folder(cls, folder: Path) -> "Tree":
        return cls.of_files(_read(folder, sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))))

    @classmethod
    def of_files(cls, files: Mapping[str, bytes]) -> "Tree":
        return cls({}).with_files(files)

    def with_files(self, files: Mapping[str, bytes]) -> "Tree":
        """This tree with some files added or replaced. Nothing is written."""
        ids = {path: blob_id(data) for path, data in files.items()}
        held = {ids[path]: data for path, data in files.items()}
        return Tree({**self.blobs, **ids}, self.repo, {**self.held, **held})

    def read(self, path: str) -> bytes:
        return self.read_many([path])[path]

    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        ids = {path: self.blobs[path] for path in paths}
        stored = self.repo.read_blobs(blob for blob in ids.values() if blob not in self.held) if self.repo else {}
        return {path: self.held[blob] if blob in self.held else stored[blob] for path, blob in ids.items()}


def _read(root: Path, paths: Iterable[str]) -> dict[str, bytes]:
    files = ((path, root / path) for path in paths if is_source(path))
    return {path: file.read_bytes() for path, file in files if file.is_file() and os.access(file, os.R_OK)}
