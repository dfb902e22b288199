"""The source files of one version of a project, wherever they are kept."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from m2m.git import Repo

_DECLARING = (".toml", ".cfg", ".txt", ".in")
_DECLARES = re.compile(r"^(pyproject\.toml|setup\.cfg)$|(^|/)requirements[^/]*(/[^/]+)?\.(txt|in)$")


def is_source(path: str) -> bool:
    """Whether a file is Python or a stub, or declares a project's requirements."""
    return path.endswith((".py", ".pyi")) or (path.endswith(_DECLARING) and _DECLARES.search(path) is not None)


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
    compiled: frozenset[str] = frozenset()
    """The paths, ending in `.py`, of modules that only have Cython source."""
    commit: str | None = None
    """The commit of `repo` that has exactly these files."""

    @classmethod
    def of_commit(cls, repo: Repo, commit: str) -> "Tree":
        files = repo.files_at(commit)
        compiled = frozenset(path[:-1] for path in files if path.endswith(".pyx") and path[:-1] not in files)
        return cls(
            {path: blob for path, blob in files.items() if is_source(path)}, repo, compiled=compiled, commit=commit
        )

    @classmethod
    def of_worktree(cls, repo: Repo) -> "Tree":
        return cls.of_files(_read(repo.path, repo.working_files()))

    @classmethod
    def of_files(cls, files: Mapping[str, bytes]) -> "Tree":
        return cls({}).with_files(files)

    def with_files(self, files: Mapping[str, bytes]) -> "Tree":
        """This tree with some files added or replaced. Nothing is written."""
        ids = {path: blob_id(data) for path, data in files.items()}
        held = {ids[path]: data for path, data in files.items()}
        return Tree({**self.blobs, **ids}, self.repo, {**self.held, **held}, self.compiled)

    def read(self, path: str) -> bytes:
        return self.read_many([path])[path]

    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        ids = {path: self.blobs[path] for path in paths}
        contents = self.read_blobs(ids.values())
        return {path: contents[blob] for path, blob in ids.items()}

    def read_blobs(self, ids: Collection[str]) -> dict[str, bytes]:
        stored = self.repo.read_blobs(blob for blob in ids if blob not in self.held) if self.repo else {}
        return stored | {blob: self.held[blob] for blob in ids if blob in self.held}


def _read(root: Path, paths: Iterable[str]) -> dict[str, bytes]:
    files = {}
    for path in filter(is_source, paths):
        # A tracked file may have been deleted, or replaced by something that cannot be read.
        with suppress(OSError):
            if (file := root / path).is_file():
                files[path] = file.read_bytes()
    return files
