"""The files that commits change, and the history of a file or of some of its lines."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from m2m.git.compose import TreeEntry
from m2m.git.diff import PLAIN
from m2m.git.repo import Repo

_LITERAL = {"GIT_LITERAL_PATHSPECS": "1"}


@dataclass(frozen=True)
class FileChange:
    """A file before and after a change. A side that lacks the file has None."""

    path: str
    old: TreeEntry | None
    new: TreeEntry | None


def changed_files(repo: Repo, old: str, new: str, pathspecs: Sequence[str] = ()) -> list[FileChange]:
    """The files that differ between two commits or trees. A rename counts as a removal and an addition."""
    fields = repo.run("diff-tree", "-r", "-z", "--no-renames", old, new, "--", *pathspecs).split("\0")
    changes = []
    for meta, path in zip(fields[0:-1:2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = meta.removeprefix(":").split()
        changes.append(FileChange(path, _entry(old_mode, old_blob), _entry(new_mode, new_blob)))
    return changes


def file_history(repo: Repo, revisions: Sequence[str], paths: Iterable[str], *options: str) -> list[str]:
    """The commits among `revisions` that change any of the files, newest first."""
    request = "\n".join([*revisions, ""]).encode()
    command = ("rev-list", "--date-order", "--no-merges", *options, "--stdin", "--", *paths)
    return repo.run(*command, stdin=request, env=_LITERAL).split()


def line_history(repo: Repo, commit: str, since: str, path: str, spans: Iterable[range]) -> list[str]:
    """The commits between `since` and `commit` that changed the given lines of a file, newest first."""
    options = [f"-L{span.start},{span.stop - 1}:{path}" for span in spans if span]
    if not options:
        return []
    log = repo.run("log", *PLAIN, "--no-show-signature", "--no-patch", "--format=%H", *options, commit, f"^{since}")
    return re.findall(r"^[0-9a-f]{40,64}$", log, re.MULTILINE)


def patch_ids(repo: Repo, commits: Iterable[str]) -> dict[str, str]:
    """Each commit's patch id, which is equal for commits that make the same change, as a cherry-pick does."""
    request = "".join(f"{commit}\n" for commit in commits).encode()
    patches = repo.attempt("diff-tree", "--stdin", "--root", "-p", "--full-index", *PLAIN, stdin=request).stdout
    pairs = (line.split() for line in repo.run("patch-id", "--stable", stdin=patches).splitlines())
    return {commit: patch for patch, commit in pairs}


def _entry(mode: str, blob: str) -> TreeEntry | None:
    return TreeEntry(mode, blob) if int(mode) else None
