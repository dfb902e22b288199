"""Making trees, commits and temporary checkouts, without touching the user's index, refs or files."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from m2m.git.repo import FULL_SHA, Repo

_NOBODY = "m2m <m2m@localhost> 0 +0000"


@dataclass(frozen=True)
class TreeEntry:
    """A file in a git tree: its mode, and the id of its content."""

    mode: str
    id: str


@dataclass(frozen=True)
class Person:
    name: str
    email: str

    def __str__(self) -> str:
        return f"{self.name} <{self.email}>"


def exists(repo: Repo, name: str | None) -> bool:
    """Whether `name` is the full id of an object that the repository has."""
    return bool(name and FULL_SHA.fullmatch(name) and not repo.attempt("cat-file", "-e", name).code)


def tree_of(repo: Repo, commit: str) -> str:
    return repo.run("rev-parse", f"{commit}^{{tree}}")


def entries(repo: Repo, tree: str, paths: Iterable[str]) -> dict[str, TreeEntry | None]:
    """What a tree holds at each path, or None where it holds nothing."""
    found: dict[str, TreeEntry | None] = dict.fromkeys(paths)
    for line in repo.run("ls-tree", "-r", "-z", tree).split("\0") if found else ():
        meta, _, path = line.partition("\t")
        if path in found:
            mode, _, blob = meta.split()
            found[path] = TreeEntry(mode, blob)
    return found


def submodules(repo: Repo, tree: str) -> list[str]:
    """The paths of the submodules in a tree."""
    listing = repo.run("ls-tree", "-r", "-d", "-z", tree).split("\0")
    return [line.partition("\t")[2] for line in listing if line.startswith("160000")]


def store(repo: Repo, data: bytes, mode: str = "100644") -> TreeEntry:
    """Write content to the repository as a blob, and return its entry for a tree."""
    return TreeEntry(mode, repo.run("hash-object", "-w", "--stdin", stdin=data))


@contextmanager
def scratch_index() -> Iterator[dict[str, str]]:
    """The environment variables that make git use a temporary index."""
    with tempfile.TemporaryDirectory(prefix="m2m-index-") as scratch:
        yield {"GIT_INDEX_FILE": os.fspath(Path(scratch, "index"))}


def overlay(repo: Repo, tree: str, changes: Mapping[str, TreeEntry | None]) -> str:
    """The tree with some paths replaced, added or, for None, removed."""
    if not changes:
        return tree_of(repo, tree)
    gone = TreeEntry("0", "0" * len(tree))
    lines = "".join(f"{(entry or gone).mode} {(entry or gone).id}\t{path}\0" for path, entry in changes.items())
    with scratch_index() as env:
        repo.run("read-tree", tree, env=env)
        repo.run("update-index", "-z", "--index-info", stdin=os.fsencode(lines), env=env)
        return repo.run("write-tree", "--missing-ok", env=env)


def commit(repo: Repo, tree: str, parents: Sequence[str], message: str, author: Person, *, sign: bool = False) -> str:
    """Make a commit that is on no branch, and return its id. `sign` uses the key that git is set up with."""
    facts = {"NAME": author.name, "EMAIL": author.email}
    env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in facts.items()}
    options = [word for parent in parents for word in ("-p", parent)]
    return repo.run("commit-tree", *options, *(["-S"] if sign else []), tree, stdin=message.encode(), env=env)


def is_signed(repo: Repo, commit: str) -> bool:
    """Whether a commit has a signature. It is not verified."""
    return "\ngpgsig" in repo.run("cat-file", "commit", commit).partition("\n\n")[0]


def write_commit(
    repo: Repo, tree: str, parent: str | None, message: str = "", author: str = _NOBODY, committer: str = _NOBODY
) -> str:
    """Make a commit with exactly this author and committer, which `git commit-tree` would alter or refuse."""
    parents = f"parent {parent}\n" if parent else ""
    text = f"tree {tree}\n{parents}author {author}\ncommitter {committer}\n\n{message}"
    return repo.run("hash-object", "-t", "commit", "-w", "--stdin", stdin=os.fsencode(text))


@contextmanager
def checkout(repo: Repo, folder: Path, head: str, tree: str) -> Iterator[Repo]:
    """A working tree that shares the repository's objects and refs, with `tree` staged on top of `head`."""
    shutil.rmtree(folder, ignore_errors=True)
    try:
        scratch = _link(repo, folder, head)
        scratch.run("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
        yield scratch
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _link(repo: Repo, folder: Path, head: str) -> Repo:
    # `git worktree add` would also register the folder in the repository, where a kill would leave it listed.
    (folder / ".git").mkdir(parents=True)
    common = repo.common_dir()
    (folder / ".git" / "commondir").write_bytes(os.fsencode(common) + b"\n")
    (folder / ".git" / "HEAD").write_text(f"{head}\n")
    scratch = Repo(folder)
    if (common / "reftable").is_dir():  # With that format of refs, the file HEAD only marks a git folder.
        (folder / ".git" / "reftable").mkdir()
        scratch.run("update-ref", "--no-deref", "HEAD", head)
    return scratch
