"""Reads and writes the lines of a commit message that say which commit it was copied from."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from m2m.git import Repo

_PICKED = re.compile(r"^\(cherry picked from commit ([0-9a-f]{40,64})\)", re.MULTILINE)
_TRAILER = re.compile(r"[\w-]+: |\(cherry picked from commit ")
_LIMITED = "Extracted-paths: "
_RESOLVED = "Resolved-conflicts: "


@dataclass(frozen=True)
class LoggedCommit:
    commit: str
    message: str

    @property
    def sources(self) -> list[str]:
        """The commits that this one was copied from, the most recent last."""
        return sources(self.message)

    @property
    def is_limited(self) -> bool:
        return _LIMITED in self.message

    @property
    def was_resolved(self) -> bool:
        return _RESOLVED in self._own_lines

    def carries(self, commit: str, paths: Sequence[str]) -> bool:
        limit = next((line for line in self._own_lines.split("\n") if line.startswith(_LIMITED)), "")
        return self.sources[-1:] == [commit] and limit == _listing(_LIMITED, paths)

    @property
    def _own_lines(self) -> str:
        return _PICKED.split(self.message)[-1]


def sources(message: str) -> list[str]:
    return _PICKED.findall(message)


def log(repo: Repo, *arguments: str) -> list[LoggedCommit]:
    listing = repo.raw("rev-list", "--no-commit-header", "--encoding=UTF-8", "--format=%H%n%B%x00", *arguments, "--")
    records = (record.lstrip("\n").partition("\n") for record in os.fsdecode(listing).split("\0"))
    return [LoggedCommit(commit, message) for commit, _, message in records if commit]


def with_source(message: str, commit: str, paths: Sequence[str], resolved: Sequence[str], sign_off: str) -> str:
    """Return `message` with the line that `git cherry-pick -x` adds, any path limit and resolved conflicts."""
    message = message.rstrip()
    _, blank, last = message.rpartition("\n\n")
    has_trailers = blank and all(_TRAILER.match(line) for line in last.split("\n"))
    lines = [f"(cherry picked from commit {commit})", _listing(_LIMITED, paths), _listing(_RESOLVED, resolved)]
    lines.append(f"Signed-off-by: {sign_off}" if sign_off else "")
    return (message + ("\n" if has_trailers else "\n\n")).lstrip("\n") + "".join(f"{line}\n" for line in lines if line)


def _listing(key: str, paths: Sequence[str]) -> str:
    return key + ", ".join(path if path.isprintable() else json.dumps(path) for path in paths) if paths else ""
