"""A repository's local and remote branches, and which of them is the default one."""

import os
import re
from dataclasses import dataclass

from m2m.git.repo import Repo

_LOCAL, _ORIGIN = "refs/heads/", "refs/remotes/origin/"


@dataclass(frozen=True)
class Branches:
    """The local branches and those of `origin`, as they were when they were listed."""

    commits: dict[str, str]
    """By full ref name."""
    current: str | None
    origins_default: str | None

    @classmethod
    def of(cls, repo: Repo) -> "Branches":
        listing = repo.run("for-each-ref", "--format=%(HEAD)%00%(refname)%00%(objectname)%00%(symref)", _LOCAL, _ORIGIN)
        rows = [line.split("\0") for line in listing.split("\n") if line]
        return cls(
            {name: commit for _, name, commit, _ in rows},
            next((name.removeprefix(_LOCAL) for head, name, _, _ in rows if head == "*"), None),
            next((target.removeprefix(_ORIGIN) for _, name, _, target in rows if name == f"{_ORIGIN}HEAD"), None),
        )

    def tips(self, name: str) -> list[str]:
        """The commit of the local branch, then that of `origin`'s branch. One that does not exist is left out."""
        return [self.commits[prefix + name] for prefix in (_LOCAL, _ORIGIN) if prefix + name in self.commits]

    def main_line(self) -> str | None:
        """The default branch: `origin`'s if it is known, or else `main`, `master` or the current one."""
        candidates = (self.origins_default, "main", "master", self.current)
        return next((name for name in candidates if name and self.tips(name)), None)


def default_branch(repo: Repo) -> str | None:
    """The default branch of a checkout. `origin` is asked if it has several, and the checkout does not record which.

    A clone records it as `origin/HEAD`. The `git init` and `git fetch` of a CI job do not.
    """
    branches = Branches.of(repo)
    guess = branches.main_line()
    others = [name for name in branches.commits if name.startswith(_ORIGIN) and name != f"{_ORIGIN}{guess}"]
    if branches.origins_default or not others:
        return guess
    answer = os.fsdecode(repo.attempt("ls-remote", "--symref", "origin", "HEAD").stdout)
    named = re.match(rf"ref: {_LOCAL}(\S+)\tHEAD", answer)
    return named[1] if named else guess
