"""Moving uncommitted changes to another checkout of the same commit, as a patch."""

from m2m.git.compose import scratch_index
from m2m.git.repo import Repo
from m2m.git.snapshot import changed_files

_APPLY = ("apply", "--binary", "--whitespace=nowarn")


def make_patch(repo: Repo, commit: str, tree: str) -> bytes:
    """The patch that turns a commit into a tree, binary files included."""
    return repo.raw("diff-tree", "-r", "-p", "--binary", "--full-index", "--no-renames", commit, tree)


def patched_tree(repo: Repo, commit: str, patch: bytes) -> str | None:
    """The id of the tree that results from patching a commit. None if the commit is missing or the patch fails."""
    with scratch_index() as env:
        if repo.attempt("read-tree", "--end-of-options", commit, env=env).code:
            return None
        if patch and repo.attempt(*_APPLY, "--cached", stdin=patch, env=env).code:
            return None
        return repo.run("write-tree", "--missing-ok", env=env)


def apply_patch(repo: Repo, patch: bytes) -> None:
    """Apply a patch to the working tree, leaving the index as it is."""
    repo.run(*_APPLY, stdin=patch)


def departures(repo: Repo, expected: str, actual: str) -> set[str]:
    """The files of the tree `expected` that `actual` lacks or has changed."""
    return set(changed_files(repo, expected, actual, kinds="a"))
