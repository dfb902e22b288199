"""Temporary copies of the project, for work that must leave the user's files as they are."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from m2m.config.tests import LaneSettings, TestSettings
from m2m.git import Repo, compose
from m2m.git.ignored import built_files
from m2m.git.snapshot import tree_id
from m2m.project import Project
from m2m.publish.start import Start

T = TypeVar("T", TestSettings, LaneSettings)


def working_copy(project: Project, start: Start | None, *, scratch: bool) -> AbstractContextManager[Project]:
    """Where a run does its work. With `scratch`, that is never the user's own working tree."""
    if scratch:
        start = start or Start.here(project.checkout)
        return scratch_copy(project, start.head, start.tree)
    return checked_out(project, start) if start else nullcontext(project)


@contextmanager
def checked_out(project: Project, start: Start) -> Iterator[Project]:
    """Yield a project whose files are `start.tree`: this one if they are already, or else a scratch copy."""
    if (start.head, start.tree) == (project.repo.find_commit("HEAD"), tree_id(project.repo)):
        yield project
    else:
        with scratch_copy(project, start.head, start.tree) as copy:
            yield copy


@contextmanager
def scratch_copy(project: Project, head: str, tree: str) -> Iterator[Project]:
    """Yield a copy of the project with the files of `tree`. It keeps the checkout's own settings."""
    # One folder for each checkout, so that the next run clears away what a killed one left.
    folder = project.cache / "checkouts" / hashlib.sha256(os.fsencode(project.root)).hexdigest()[:16]
    tests = _with_absolute_python(project.settings.tests, project.root)
    tests = replace(
        tests,
        main=_with_absolute_python(tests.main, project.root),
        release=_with_absolute_python(tests.release, project.root),
    )
    with project.exclusive(), compose.checkout(project.repo, folder, head, tree) as repo:
        _link_built_files(project.repo, repo, tree)
        settings = replace(project.settings, tests=tests)
        yield Project(repo, settings, project.cache, project.progress, project.workspace, original=project)


def _link_built_files(source: Repo, copy: Repo, tree: str) -> None:
    """Give the copy what tests may need and git does not hold: ignored files, and the content of submodules."""
    for path in (*built_files(source, copy.path), *compose.submodules(source, tree)):
        original, target = source.path / path, copy.path / path
        if original.is_dir() and not original.is_symlink():
            # The folder itself must be real: to git, a link is no folder, and a pattern like `data/` would miss it.
            target.mkdir(parents=True, exist_ok=True)
            for child in original.iterdir():
                if child.name != ".git":
                    (target / child.name).symlink_to(child)
        elif os.path.lexists(original):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(original, target, follow_symlinks=False)


def _with_absolute_python(settings: T, root: Path) -> T:
    """Point `python` at the original checkout, since an environment such as `.venv` is not in the copy."""
    python = root / settings.python
    return replace(settings, python=os.fspath(python)) if python.is_file() else settings
