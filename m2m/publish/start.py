"""What a run that will be published starts from, so that its tests see what the branch will really hold."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from m2m.config.tests import LaneSettings, TestSettings
from m2m.git import Repo, compose
from m2m.git.ignored import built_files
from m2m.git.snapshot import tree_id
from m2m.project import Project
from m2m.publish.branch import Branch
from m2m.publish.last_run import edited_from
from m2m.publish.repositories import Repositories
from m2m.report.words import one_line, series

T = TypeVar("T", TestSettings, LaneSettings)


@dataclass(frozen=True, kw_only=True)
class Start:
    head: str
    local: str
    """The working tree, without its untracked files."""
    tree: str
    """`local`, merged with people's commits on the bot's branch. The anchor has not moved yet."""
    branch: str | None = None
    """The tip of the bot's branch, if it went into `tree`."""

    @classmethod
    def here(cls, project: Project) -> "Start":
        """The working tree as it is."""
        project.base_commit()  # It refuses a repository that has no commit.
        tree = tree_id(project.repo)
        return cls(head=project.repo.run("rev-parse", "HEAD"), local=tree, tree=tree)


def starting_point(project: Project, repositories: Repositories | None = None) -> Start:
    """It needs only read access."""
    here = Start.here(project)
    branch = Branch.fetch(repositories or Repositories.open(project, need_token=False))
    local, untracked = branch.trees.without_untracked(here.tree, here.head)
    tell_untracked(project, untracked)
    joined = branch.joined(here.head, branch.work)
    if joined == here.head:
        return Start(head=here.head, local=local, tree=local)
    project.progress.notice(f"{branch.standing.branch} holds people's work, so this run includes it.")
    tree = branch.merge(edited_from(project, here.head, local, joined), joined, local)
    return Start(head=here.head, local=local, tree=tree, branch=branch.work)


def tell_untracked(project: Project, paths: list[str]) -> None:
    if names := one_line(series((path for path in paths if not path.endswith(".pyc")), 3)):
        project.progress.notice(f"Untracked files are not published: {names}. `git add` those that belong in the PR.")


def workspace(project: Project, start: Start | None, *, scratch: bool) -> AbstractContextManager[Project]:
    """Where a run does its work. With `scratch`, that is never the user's own working tree."""
    if scratch:
        start = start or Start.here(project)
        return scratch_copy(project, start.head, start.tree)
    return checked_out(project, start) if start else nullcontext(project)


@contextmanager
def checked_out(project: Project, start: Start) -> Iterator[Project]:
    """The project with `start.tree` as its files: itself where that is so already, or else a scratch copy."""
    if (start.head, start.tree) == (project.repo.find_commit("HEAD"), tree_id(project.repo)):
        yield project
    else:
        with scratch_copy(project, start.head, start.tree) as copy:
            yield copy


@contextmanager
def scratch_copy(project: Project, head: str, tree: str) -> Iterator[Project]:
    """The project with other files. Its settings stay the checkout's own, whatever `tree` says."""
    # One folder for each checkout, so that the next run clears away what a killed one left.
    folder = project.cache / "checkouts" / hashlib.sha256(os.fsencode(project.root)).hexdigest()[:16]
    tests = _rooted(project.settings.tests, project.root)
    tests = replace(tests, main=_rooted(tests.main, project.root), release=_rooted(tests.release, project.root))
    with project.exclusive(), compose.checkout(project.repo, folder, head, tree) as repo:
        _borrow_built_files(project.repo, repo, tree)
        settings = replace(project.settings, tests=tests)
        yield Project(repo, settings, project.cache, project.progress, project.workspace, original=project)


def _borrow_built_files(source: Repo, copy: Repo, tree: str) -> None:
    """Tests may need what no tree holds: ignored files, such as compiled extensions, and the content of submodules."""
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


def _rooted(settings: T, root: Path) -> T:
    """An environment such as `.venv` is not in git, and so not in the copy."""
    python = root / settings.python
    return replace(settings, python=os.fspath(python)) if python.is_file() else settings
