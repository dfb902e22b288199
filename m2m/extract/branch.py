"""The commits of the new branch, and the one step that makes it appear in the user's repository."""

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
_PATIENT = ("-c", "core.filesRefLockTimeout=2000")


@dataclass(frozen=True)
class Committer:
    repo: Scratch
    person: Person
    sign_off: bool

    def commit(self, pick: Pick, tree: str, parent: str, resolved: Paths = ()) -> str:
        """A copy of a source commit, with its author, date and message."""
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
    """The tip of the branch if an earlier run built this plan on it, or None if there is no such branch."""
    head = repo.find_commit(f"refs/heads/{plan.branch}")
    if head and not carries(repo, plan, head):
        raise InputError(
            f"The branch {plan.branch} exists, and holds other commits than this plan.",
            "Give --branch another name, or delete that branch.",
        )
    return head


def carries(repo: Repo, plan: ExtractionPlan, head: str) -> bool:
    """Whether a branch is the plan's commits on its base, followed at most by a person's own."""
    log = history(repo, plan.base, head)
    made, added = log[: len(plan.commits)], log[len(plan.commits) :]
    if len(made) < len(plan.commits) or repo.find_commit(f"{made[0].commit}^") != plan.base:
        return False
    pairs = zip(made, plan.commits, strict=True)
    return all(each.carries(pick.commit, pick.paths) for each, pick in pairs) and not any(c.sources for c in added)


def history(repo: Repo, base: str, head: str) -> list[provenance.Logged]:
    return provenance.log(repo, "--first-parent", "--reverse", head, f"^{base}")


def create(scratch: Scratch, repo: Repo, plan: ExtractionPlan, head: str) -> None:
    """The objects go first, so a kill leaves the whole branch or none of it."""
    scratch.send([head], plan.base, repo)
    ref = f"refs/heads/{plan.branch}"
    command = (*_PATIENT, "update-ref", "-m", "m2m extract", ref, head, "")
    try:
        repo.run(*command)
    except GitError:
        # git holds this lock for a millisecond, so one that outlasts the wait was left by a killed run.
        (repo.common_dir() / f"{ref}.lock").unlink(missing_ok=True)
        repo.run(*command)
