"""Reading a downstream from a path, a git URL or the package index."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from m2m.analysis.named_modules import read_unanalyzed
from m2m.config.upstream import INDEX_PREFIX, UpstreamSettings
from m2m.git import Repo
from m2m.project import Project
from m2m.semantic.trees import Tree, is_source
from m2m.upstream import LATEST, Upstream
from m2m.upstream.index_source import IndexSource
from m2m.util.errors import InputError
from m2m.util.urls import is_url

_NOT_ENTERED = ("node_modules", "site-packages", "__pycache__")
_MAY_HOLD_PYTHON = ("", ".ipynb", ".pyx", ".pyw")


class DependentFiles(NamedTuple):
    tree: Tree
    version: str | None = None
    others: Mapping[str, bytes] = {}
    """The files that may import a package and are not analyzed: notebooks, scripts and Cython files."""


def read_spec(project: Project, spec: str, start: Path) -> DependentFiles:
    """`spec` is `pypi:NAME[==VERSION]`, `URL[@REF]`, or a path from `start`."""
    source = _read(project, spec, start)
    if not any(path.endswith(".py") for path in source.tree.blobs):
        raise InputError("It has no Python source to read.")
    return source


def _read(project: Project, spec: str, start: Path) -> DependentFiles:
    if spec.lower().startswith(INDEX_PREFIX):
        address, _, wanted = spec.partition("==")
        if any(sign in address for sign in "<>~!=@["):
            raise InputError("It is not a name, with at most one exact version.", "Write it as pypi:NAME[==VERSION].")
        index = IndexSource(UpstreamSettings(repo=address).index_name or "", project.releases)
        version = index.resolve(wanted or LATEST)
        return DependentFiles(index.files(version), version)
    path = start / os.path.expanduser(spec)  # noqa: PTH111 (the method raises for an unknown user)
    if os.path.isdir(path):  # noqa: PTH112 (and this, for a long name)
        is_bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
        return _from_git(project, str(path), LATEST) if is_bare else _in_folder(path)
    if not is_url(address := spec.removeprefix("git+")):
        raise InputError("It is neither a folder nor a URL.", "For a package on the index, write pypi:NAME.")
    # The `@` of a login comes before the path starts.
    path_starts = address.find("/", address.find("://") + 3) if "://" in address else address.find(":")
    rest, _, ref = address[path_starts:].partition("@")
    return _from_git(project, address[:path_starts] + rest, ref or LATEST)


def _from_git(project: Project, address: str, ref: str) -> DependentFiles:
    repository = Upstream.open(UpstreamSettings(repo=address), project.repo.path, project.cache, project.progress)
    commit = repository.resolve(ref)
    files = repository.repo.files_at(commit).items()
    others = Tree(
        {path: blob for path, blob in files if PurePosixPath(path).suffix in _MAY_HOLD_PYTHON}, repository.repo
    )
    return DependentFiles(Tree.of_commit(repository.repo, commit), commit, others.read_many(others.blobs))


def _in_folder(folder: Path) -> DependentFiles:
    """What git shows of a folder. Where that is no Python, the files outside hidden folders and environments."""
    repo = Repo(folder)
    paths = [] if repo.attempt("rev-parse", "--show-toplevel").code else repo.working_files()
    tree = Tree.of_worktree(repo) if paths else Tree({})
    if not any(path.endswith(".py") for path in tree.blobs):
        paths = list(_walk(folder))
        tree = Tree.of_files({path: (folder / path).read_bytes() for path in filter(is_source, paths)})
    return DependentFiles(tree, others=read_unanalyzed(folder, paths))


def _walk(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = (name for name in folders if not name.startswith(".") and name not in _NOT_ENTERED)
        files = (Path(parent, name) for name in names)
        yield from (file.relative_to(folder).as_posix() for file in files if file.is_file())
