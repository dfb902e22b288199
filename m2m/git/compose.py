"""Making trees, commits and checkouts in scratch space. No index, ref or file of the user's is touched."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from m2m.git.repo import FULL_SHA, GitError, Repo


@dataclass(frozen=True)
class Entry:
    mode: str
    id: str


@dataclass(frozen=True)
class Person:
    name: str
    email: str

    def __str__(self) -> str:
        return f"{self.name} <{self.email}>"


class ConflictError(GitError):
    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__(f"The changes conflict in {', '.join(paths)}.")
        self.paths = paths


def exists(repo: Repo, name: str | None) -> bool:
    """Whether `name` is the full id of an object that the repository has."""
    return bool(name and FULL_SHA.fullmatch(name) and not repo.attempt("cat-file", "-e", name).code)


def tree_of(repo: Repo, commit: str) -> str:
    return repo.run("rev-parse", f"{commit}^{{tree}}")


def entries(repo: Repo, tree: str, paths: Iterable[str]) -> dict[str, Entry | None]:
    """What a tree holds at each path, or None where it holds nothing."""
    found: dict[str, Entry | None] = dict.fromkeys(paths)
    for line in repo.run("ls-tree", "-r", "-z", tree).split("\0") if found else ():
        meta, _, path = line.partition("\t")
        if path in found:
            mode, _, blob = meta.split()
            found[path] = Entry(mode, blob)
    return found


def submodules(repo: Repo, tree: str) -> list[str]:
    listing = repo.run("ls-tree", "-r", "-d", "-z", tree).split("\0")
    return [line.partition("\t")[2] for line in listing if line.startswith("160000")]


def store(repo: Repo, data: bytes, mode: str = "100644") -> Entry:
    return Entry(mode, repo.run("hash-object", "-w", "--stdin", stdin=data))


def overlay(repo: Repo, tree: str, changes: Mapping[str, Entry | None]) -> str:
    """The tree with some paths replaced, added or, for None, removed."""
    if not changes:
        return tree_of(repo, tree)
    gone = Entry("0", "0" * len(tree))
    lines = "".join(f"{(entry or gone).mode} {(entry or gone).id}\t{path}\0" for path, entry in changes.items())
    with tempfile.TemporaryDirectory(prefix="m2m-index-") as scratch:
        env = {"GIT_INDEX_FILE": os.fspath(Path(scratch, "index"))}
        repo.run("read-tree", tree, env=env)
        repo.run("update-index", "-z", "--index-info", stdin=os.fsencode(lines), env=env)
        return repo.run("write-tree", "--missing-ok", env=env)


def merge(repo: Repo, base: str, ours: str, theirs: str) -> str:
    """The three-way merge of trees."""
    if base in (ours, theirs) or ours == theirs:
        return ours if base == theirs else theirs
    # `merge-tree --merge-base` would need git 2.40, which many long-lived runners lack.
    with tempfile.TemporaryDirectory(prefix="m2m-merge-") as folder:
        scratch = _link(repo, Path(folder), repo.run("rev-parse", "HEAD"))
        scratch.run("read-tree", ours)
        done = scratch.attempt("merge-recursive", base, "--", ours, theirs)
        if not done.code:
            return scratch.run("write-tree")
        unmerged = {line.partition("\t")[2] for line in scratch.run("ls-files", "-z", "--unmerged").split("\0")}
    if paths := sorted(filter(None, unmerged)):
        raise ConflictError(paths)
    raise GitError(f"git could not merge in {repo.path}: {done.stderr}")


def commit(repo: Repo, tree: str, parents: Sequence[str], message: str, author: Person) -> str:
    """A commit that is on no branch. No hook runs."""
    facts = {"NAME": author.name, "EMAIL": author.email}
    env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in facts.items()}
    options = [word for parent in parents for word in ("-p", parent)]
    return repo.run("commit-tree", *options, tree, stdin=message.encode(), env=env)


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
    common = (repo.path / repo.run("rev-parse", "--git-common-dir")).resolve()
    (folder / ".git" / "commondir").write_bytes(os.fsencode(common) + b"\n")
    (folder / ".git" / "HEAD").write_text(f"{head}\n")
    scratch = Repo(folder)
    if (common / "reftable").is_dir():  # With that format of refs, the file HEAD only marks a git folder.
        (folder / ".git" / "reftable").mkdir()
        scratch.run("update-ref", "--no-deref", "HEAD", head)
    return scratch
