"""Which files and lines differ between two trees, and which files each commit changed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from m2m.git.repo import Repo

_HEADER = re.compile(rb"^(?:index (\w+)\.\.(\w+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)", re.MULTILINE)
_RAW = ("-r", "-z", "--raw", "--no-abbrev")
PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color")
"""The options that keep the user's settings out of a patch."""


@dataclass(frozen=True)
class DiffEntry:
    """One file's change. A blob id is empty where the file is absent, or is a submodule."""

    path: str
    old_path: str
    old_blob: str
    new_blob: str
    status: str
    """git's letter for the kind of change, such as `A` for added or `R` for renamed."""
    commit: str = ""


@dataclass(frozen=True)
class Hunk:
    """The numbers of the removed lines and of the added ones. An empty range starts at the line after the change."""

    removed: range
    added: range


def entries(repo: Repo, old: str, new: str) -> list[DiffEntry]:
    """The files that differ, in the order of a pull request's file list."""
    found = _parse(repo.run("diff-tree", *_RAW, "--find-renames", old, new))
    return sorted(found, key=lambda entry: entry.path)


def commit_entries(repo: Repo, commits: Iterable[str]) -> list[DiffEntry]:
    """The files that each commit changed, in the order given. A merge lists none. No file's content is read."""
    listed = "".join(f"{commit}\n" for commit in commits).encode()
    return list(_parse(repo.run("diff-tree", "--stdin", *_RAW, "--no-renames", stdin=listed)))


def hunks(repo: Repo, old: str, new: str) -> dict[tuple[str, str], list[Hunk]]:
    """The hunks of each text file, by its old and new blob ids."""
    options = ("--unified=0", "--histogram", "--full-index", "--find-renames", "--ignore-cr-at-eol")
    return _hunks(repo.raw("diff-tree", "-r", "--patch", *options, old, new))


def blob_hunks(repo: Repo, old_blob: str, new_blob: str) -> list[Hunk]:
    """The hunks between two versions of a file, given by their blob ids."""
    # Histogram is the algorithm that merges use, so these hunks are the ones that conflict.
    patch = repo.raw("diff", *PLAIN, "--histogram", "--unified=0", "--inter-hunk-context=0", old_blob, new_blob)
    return next(iter(_hunks(patch).values()), [])


def _hunks(patch: bytes) -> dict[tuple[str, str], list[Hunk]]:
    found: dict[tuple[str, str], list[Hunk]] = {}
    current: list[Hunk] = []
    for header in _HEADER.finditer(patch):
        if header[1]:
            current = found[_blob(header[1].decode()), _blob(header[2].decode())] = []
        else:
            current.append(Hunk(_lines(header[3], header[4]), _lines(header[5], header[6])))
    return found


def _lines(first: bytes, number: bytes | None) -> range:
    length = 1 if number is None else int(number)
    start = int(first) + (length == 0)
    return range(start, start + length)


def _blob(blob: str, mode: str = "") -> str:
    return blob if blob.strip("0") and not mode.endswith("160000") else ""


def _parse(output: str) -> Iterator[DiffEntry]:
    fields, commit = iter(output.split("\0")), ""
    for field in fields:
        if not field.startswith(":"):
            commit = field
            continue
        old_mode, new_mode, old_blob, new_blob, status = field.split()
        old_path = next(fields)
        path = next(fields) if status.startswith("R") else old_path
        yield DiffEntry(path, old_path, _blob(old_blob, old_mode), _blob(new_blob, new_mode), status[0], commit)
