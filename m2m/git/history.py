"""The commits between two points of a history."""

import re
from enum import StrEnum

import msgspec

from m2m.git.repo import Repo


class Relation(StrEnum):
    """Where the new end of a range lies, seen from the old one."""

    SAME = "same"
    AHEAD = "ahead"
    BEHIND = "behind"
    DIVERGED = "diverged"


class Commit(msgspec.Struct, frozen=True):
    sha: str
    parents: tuple[str, ...]
    subject: str
    time: int
    pr: int | None = None


class Range(msgspec.Struct, frozen=True):
    """The commits that `new` has and `old` lacks, each after its parents."""

    old: str
    new: str
    commits: tuple[Commit, ...]
    relation: Relation


def walk(repo: Repo, old: str, new: str) -> Range:
    log = repo.run("log", "-z", "--topo-order", "--reverse", "--format=%H%n%P%n%ct%n%s", f"{old}..{new}", "--")
    commits = tuple(_commit(record) for record in log.split("\0") if record)
    return Range(old, new, commits, _relation(repo, old, new))


def _commit(record: str) -> Commit:
    sha, parents, time, subject = record.split("\n", 3)
    squashed = re.search(r"\(#(\d+)\)\s*$", subject)
    return Commit(sha, tuple(parents.split()), subject, int(time), int(squashed[1]) if squashed else None)


def _relation(repo: Repo, old: str, new: str) -> Relation:
    if old == new:
        return Relation.SAME
    if repo.is_ancestor(old, new):
        return Relation.AHEAD
    return Relation.BEHIND if repo.is_ancestor(new, old) else Relation.DIVERGED
