"""Writes the commits of the new branch, and creates the branch in the user's repository."""

import os
import time
from dataclasses import dataclass

from m2m.extract import provenance
from m2m.extract.applier import Paths
from m2m.extract.model import ExtractionPlan, Pick
from m2m.git import GitError, Repo
from m2m.git.compose import Person, write_commit
from m2m.git.scratch import Scratch
from m2m.util.errors import InputError

_LONGEST_NAME = 200
_WAIT_FOR_LOCK = ("-c", "core.filesRefLockTimeout=2000")


@dataclass(frozen=True)
class Committer:
    repo: Scratch
    person: Person
    sign_off: bool

    def commit(self, pick: Pick, tree: str, parent: str, resolved: Paths = ()) -> str:
        """Write a copy of a source commit, with its author, date and message. Returns the copy's SHA."""
        form = ("--no-commit-header", "--encoding=UTF-8", "--date=raw", "--format=%an <%ae> %ad%n%B")
        author, _, message = os.fsdecode(self.repo.raw("rev-list", "-1", *form, pick.commit)).partition("\n")
        signer = str(self.person) if self.sign_off else ""
        message = provenance.with_source(message, pick.commit, pick.paths, resolved, signer)
        committer = f"{self.person} {int(time.time())} {time.strftime('%z')}"
        return write_commit(self.repo, tree, parent, message, author, committer)


def check_name(repo: Repo, name: str) -> None:
    too_odd = name.startswith("-") or name in ("HEAD", "@") or len(os.fsencode(name)) > _LONGEST_NAME
    if too_odd or not name.isprintable() or repo.attempt("check-ref-format", f"refs/heads/{name}").code:
        raise InputError(f"{name[:80]!r} is not a valid name for a branch.", "Give --branch another.")
    for other in repo.run("for-each-ref", "--format=%(refname:strip=2)", "refs/heads").splitlines():
        if name.startswith(f"{other}/") or other.startswith(f"{name}/"):
            raise InputError(f"The branch {other} keeps git from making {name}.", "Give --branch another name.")


def finished(repo: Repo, plan: ExtractionPlan) -> str | None:
    """Return the branch's tip if an earlier run built this plan on it, or None if the branch does not exist."""
    head = repo.find_commit(f"refs/heads/{plan.branch}")
    if head and not carries(repo, plan, head):
        raise InputError(
            f"The branch {plan.branch} exists, and holds other commits than this plan.",
            "Give --branch another name, or delete that branch.",
        )
    return head


def carries(repo: Repo, plan: ExtractionPlan, head: str) -> bool:
    """Return whether a branch holds the plan's commits on its base, with only the user's own commits on top."""
    log = history(repo, plan.base, head)
    made, added = log[: len(plan.commits)], log[len(plan.commits) :]
    if len(made) < len(plan.commits) or repo.find_commit(f"{made[0].commit}^") != plan.base:
        return False
    pairs = zip(made, plan.commits, strict=True)
    return all(each.carries(pick.commit, pick.paths) for each, pick in pairs) and not any(c.sources for c in added)


def history(repo: Repo, base: str, head: str) -> list[provenance.LoggedCommit]:
    return provenance.log(repo, "--first-parent", "--reverse", head, f"^{base}")


def create(scratch: Scratch, repo: Repo, plan: ExtractionPlan, head: str) -> None:
    """Create the branch at `head`. The objects are copied first, so a kill leaves the whole branch or none."""
    scratch.send([head], plan.base, repo)
    ref = f"refs/heads/{plan.branch}"
    command = (*_WAIT_FOR_LOCK, "update-ref", "-m", "m2m extract", ref, head, "")
    try:
        repo.run(*command)
    except GitError:
        # git holds this lock for a millisecond, so one that outlasts the wait was left by a killed run.
        (repo.common_dir() / f"{ref}.lock").unlink(missing_ok=True)
        repo.run(*command)
