"""Reading a downstream from a path, a git URL or the package index."""

import os
from pathlib import Path
from typing import NamedTuple

from m2m.config.upstream import INDEX_PREFIX, UpstreamSettings
from m2m.git import Repo
from m2m.project import Project
from m2m.semantic.trees import Tree, is_source
from m2m.upstream import LATEST, Upstream
from m2m.upstream.index_source import IndexSource
from m2m.util.errors import InputError
from m2m.util.urls import is_url

_NOT_ENTERED = ("node_modules", "site-packages", "__pycache__")


class Source(NamedTuple):
    tree: Tree
    version: str | None = None


def read_spec(project: Project, spec: str, start: Path) -> Source:
    """`spec` is `pypi:NAME[==VERSION]`, `URL[@REF]`, or a path from `start`."""
    source = _read(project, spec, start)
    if not any(path.endswith(".py") for path in source.tree.blobs):
        raise InputError("It has no Python source to read.")
    return source


def _read(project: Project, spec: str, start: Path) -> Source:
    if spec.lower().startswith(INDEX_PREFIX):
        address, _, wanted = spec.partition("==")
        if any(sign in address for sign in "<>~!=@["):
            raise InputError("It is not a name, with at most one exact version.", "Write it as pypi:NAME[==VERSION].")
        index = IndexSource(UpstreamSettings(repo=address).index_name or "", project.releases)
        version = index.resolve(wanted or LATEST)
        return Source(index.files(version), version)
    path = start / os.path.expanduser(spec)  # noqa: PTH111 (the method raises for an unknown user)
    if os.path.isdir(path):  # noqa: PTH112 (and this, for a long name)
        is_bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
        return _from_git(project, str(path), LATEST) if is_bare else Source(_in_folder(path))
    if not is_url(address := spec.removeprefix("git+")):
        raise InputError("It is neither a folder nor a URL.", "For a package on the index, write pypi:NAME.")
    # The `@` of a login comes before the path starts.
    path_starts = address.find("/", address.find("://") + 3) if "://" in address else address.find(":")
    rest, _, ref = address[path_starts:].partition("@")
    return _from_git(project, address[:path_starts] + rest, ref or LATEST)


def _from_git(project: Project, address: str, ref: str) -> Source:
    repository = Upstream.open(UpstreamSettings(repo=address), project.repo.path, project.cache, project.progress)
    commit = repository.resolve(ref)
    return Source(Tree.of_commit(repository.repo, commit), commit)


def _in_folder(folder: Path) -> Tree:
    """What git shows of a folder. Where that is no Python, the files outside hidden folders and environments."""
    repo = Repo(folder)
    if not repo.attempt("rev-parse", "--show-toplevel").code:
        tree = Tree.of_worktree(repo)
        if any(path.endswith(".py") for path in tree.blobs):
            return tree
    files = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = (name for name in folders if not name.startswith(".") and name not in _NOT_ENTERED)
        for file in (Path(parent, name) for name in names):
            if is_source(path := file.relative_to(folder).as_posix()) and file.is_file():
                files[path] = file.read_bytes()
    return Tree.of_files(files)
