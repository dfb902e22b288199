"""The commits between two points of a history."""

from enum import StrEnum

import msgspec

from m2m.git.pulls import spread, stated_number
from m2m.git.repo import Repo
from m2m.util.errors import InputError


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
    notices: tuple[str, ...] = ()
    """Warnings for the user, such as that the new end does not descend from the old one."""
    package: str = ""
    """For a range of releases, the package's name on the index. The ends and each step's `sha` are then versions."""

    @property
    def step_name(self) -> str:
        return "release" if self.package else "commit"

    @property
    def moves(self) -> bool:
        """Whether there is anything to advance to."""
        return self.relation is not Relation.SAME


def walk(repo: Repo, old: str, new: str, limit: int | None = None) -> Range:
    """The range between two full SHAs. One of more than `limit` commits is refused."""
    if old == new:
        return Range(old, new, (), Relation.SAME)
    log = repo.raw(
        *("log", "-z", "--topo-order", "--reverse", "--no-show-signature", "--encoding=UTF-8"),
        *(f"--max-count={-1 if limit is None else limit + 1}", "--format=%H%n%P%n%ct%n%s%n%b", f"{old}..{new}", "--"),
    )
    records = [record.split("\n", 4) for record in log.decode(errors="replace").split("\0") if record]
    if limit is not None and len(records) > limit:
        raise InputError(
            f"The range {old[:12]}..{new[:12]} has more than {limit:,} commits.",
            "Choose a nearer target with --to, or raise `upstream.max_commits`.",
        )
    parents = {sha: tuple(listed.split()) for sha, listed, *_ in records}
    numbers = spread(new, parents, {sha: stated_number(subject, body) for sha, _, _, subject, body in records})
    commits = tuple(
        Commit(sha, parents[sha], subject, int(time or 0), numbers[sha]) for sha, _, time, subject, _ in records
    )
    return Range(old, new, commits, _relation(old, commits))


def descends_from_old(span: Range) -> bool:
    """Whether every commit of the range descends from its old end. If so, a shallow clone gives the right range."""
    descendants = {span.old}
    for commit in span.commits:
        if descendants.isdisjoint(commit.parents):
            return False
        descendants.add(commit.sha)
    return True


def _relation(old: str, commits: tuple[Commit, ...]) -> Relation:
    if not commits:
        return Relation.BEHIND
    return Relation.AHEAD if any(old in commit.parents for commit in commits) else Relation.DIVERGED
