"""Refuses to publish files that hold an unresolved merge conflict."""

import re

from m2m.git import Repo
from m2m.git.changes import changed_files
from m2m.git.compose import TreeEntry
from m2m.git.scratch import has_content
from m2m.report.words import one_line, series
from m2m.util.errors import InputError

_MARKERS = [re.compile(rb"^%s{7,} " % sign, re.MULTILINE) for sign in (b"<", b">")]


def refuse_unmerged(repo: Repo) -> None:
    """Raise if git's index has a conflict, as `git commit` does. A deleted or binary file shows no markers."""
    records = filter(None, repo.run("ls-files", "-z", "--unmerged").split("\0"))
    if paths := [record.partition("\t")[2] for record in records]:
        raise InputError(
            f"The checkout has an unresolved conflict in {one_line(series(paths, 10))}. m2m pushed nothing.",
            "Resolve it and `git add` the files, then run `m2m advance` again.",
        )


def refuse_markers(repo: Repo, old: str, new: str) -> None:
    """Raise if a file in the tree `new` has more conflict markers than in `old`."""
    changes = changed_files(repo, old, new)
    blobs = repo.read_blobs(side.id for each in changes for side in (each.old, each.new) if side and has_content(side))

    def conflicts(entry: TreeEntry | None) -> int:
        return min(len(marker.findall(blobs.get(entry.id, b""))) for marker in _MARKERS) if entry else 0

    if paths := [each.path for each in changes if conflicts(each.new) > conflicts(each.old)]:
        raise InputError(
            f"The run saw conflict markers in {one_line(series(paths, 10))}. m2m pushed nothing.",
            "Resolve the conflict, then run `m2m advance` again. If the markers belong there, commit the file first.",
        )
