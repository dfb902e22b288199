"""The steps of `m2m deps`, in order."""

import dataclasses
import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import asdict, replace
from packaging.utils import canonicalize_name

from m2m.analysis.analyze import included, not_excluded
from m2m.analysis.named_modules import NamedModules, read_unanalyzed
from m2m.analysis.reaching import files_read
from m2m.analysis.unseen import unseen_files
from m2m.analysis.workers import run_each
from m2m.commands.deps.locks import LockReader, Move, choose_folder, code_folder, folders_of, locked_now, moves_between
from m2m.commands.deps.model import DependencyFinding, DepsReport
from m2m.commands.deps.survey import IndexSurvey
from m2m.commands.deps.upgrade import Checked, Upgrade
from m2m.commands.rows.model import Result
from m2m.project import Project
from m2m.report.words import count, quote, series
from m2m.semantic.trees import Tree
from m2m.util.errors import InputError


@dataclass(frozen=True)
class DepsRequest:
    names: Sequence[str] = ()
    base: str | None = None
    test: bool = False
    fix: bool = False
    folder: Path | None = None
    """Where the search for the lock starts. Default: the repository's root."""


def check_dependencies(project: Project, request: DepsRequest) -> DepsReport:
    if request.test and request.base is None:
        raise InputError(
            "--test runs the tests at two locks, so it needs --base.",
            "Upgrade the lock with its own tool, then run `m2m deps --base HEAD --test`.",
        )
    folder, moves, names, report = _read_locks(project, request)
    project = project.for_many_releases(project.repo.path / folder)
    if request.test:
        from m2m.testrun.stage import check_own_settings

        check_own_settings(project.settings.tests, project.root)
    folder = code_folder(folder, project.repo.working_files())
    if folder:
        report = replace(report, notices=(*report.notices, f"Only the files under {quote(folder)} were read."))
    tree = _files_in(project, folder)
    unseen = included(filter(lambda path: path.startswith(folder), unseen_files(project.repo)), _excluded(project))
    survey = IndexSurvey(
        project, _named_modules(project, folder, tree), unseen, report.locks, moves, request.base is None
    )
    found = survey.run(names)
    upgrades = [each for each in found if isinstance(each, Upgrade)]
    checked = {each.row.name: each for each in found if isinstance(each, Checked)} | _check(project, upgrades, tree)
    if request.fix:
        from m2m.commands.deps.fixes import fix_upgrades

        with project.exclusive():
            fixes = fix_upgrades(upgrades, checked, tree)
        checked |= _check(project, upgrades, fixes.tree) if fixes.edited else {}
        checked, report = fixes.with_reviews(checked), fixes.told_in(report)
    report = _with_rows(report, checked.values())
    if request.test and moves:
        from m2m.commands.deps.testing import with_tests

        report = with_tests(project, report, moves)
    order = list(Result)
    rows = sorted(report.dependencies, key=lambda row: (order.index(row.result), row.name))
    return replace(report, dependencies=tuple(rows))


def _read_locks(project: Project, request: DepsRequest) -> tuple[str, list[Move], list[str], DepsReport]:
    """The lock's folder, every move, the names to check, and a report that has no rows yet."""
    repo = project.repo
    base = None if request.base is None else project.fork_point(request.base)
    changed = folders_of(repo.run("diff", "--name-only", "--no-renames", "-z", base, "--").split("\0")) if base else []
    start = "".join(f"{part}/" for part in (request.folder or repo.path).resolve().relative_to(repo.path).parts)
    folder, locks = choose_folder(LockReader.of(repo), start, changed)
    locked, notices = locked_now(locks), []
    if base:
        earlier = LockReader.of(repo, base).locks(folder)
        if not earlier:
            raise InputError(f"{request.base} has no lock to compare {locks[0].path} with.", "Leave out --base.")
        moves = moves_between(earlier, locks)
        if others := [other or "the root" for other in changed if other != folder]:
            notices.append(f"Requirements changed in {series(others, 4)} too. To check those, run `m2m deps` there.")
    else:
        moves = [Move(name, each, None) for name, each in sorted(locked.items()) if not each.url]
        if others := sorted(name for name, each in locked.items() if each.url):
            notices.append(f"From git or a URL, and so left out: {series(others, 8)}.")
    names = _chosen(request.names, {*locked, *(move.name for move in moves)})
    report = DepsReport(
        command="deps",
        head=repo.find_commit("HEAD"),
        base=base,
        locks=tuple(lock.path for lock in locks),
        locked=len(names),
        added=tuple(move.name for move in moves if move.old is None),
        removed=tuple(move.name for move in moves if base and move.new is None),
        notices=tuple(notices),
    )
    return folder, moves, names, report


def _chosen(given: Sequence[str], known: Collection[str]) -> list[str]:
    names: list[str] = [canonicalize_name(name.strip()) for name in given]
    for name in (name for name in names if name not in known):
        like = difflib.get_close_matches(name, known, 1)
        remedy = f"Did you mean {like[0]}?" if like else "Give its name on the index, with no version."
        raise InputError(f"The lock has no package {name[:80]!r}.", remedy)
    return sorted(set(names or known))


def _excluded(project: Project) -> tuple[str, ...]:
    return project.settings.analysis.exclude


def _files_in(project: Project, folder: str) -> Tree:
    tree = Tree.of_worktree(project.repo)
    return dataclasses.replace(tree, blobs={path: blob for path, blob in tree.blobs.items() if path.startswith(folder)})


def _named_modules(project: Project, folder: str, tree: Tree) -> NamedModules:
    paths = (path for path in project.repo.working_files() if path.startswith(folder))
    unanalyzed = read_unanalyzed(project.repo.path, not_excluded(paths, _excluded(project)))
    return NamedModules(tree.read_many(included(tree.blobs, _excluded(project))) | unanalyzed)


def _check(project: Project, upgrades: Sequence[Upgrade], tree: Tree) -> dict[str, Checked]:
    if not upgrades:
        return {}
    paths = included(tree.blobs, _excluded(project))
    with project.progress.step(f"Reading {count(len(paths), 'file')}") as step:
        read = files_read(tree, paths, project.workspace, project.cache, step)
    jobs = [partial(each.check, tree, read) for each in sorted(upgrades, key=lambda each: -each.size)]
    project.releases.disconnect()
    with project.progress.step(f"Checking the uses of {count(len(jobs), 'package')}") as step:
        return {each.row.name: each for each in run_each(jobs, step)}


def _with_rows(report: DepsReport, results: Collection[Checked]) -> DepsReport:
    results = sorted(results, key=lambda each: each.row.name)
    findings = (
        DependencyFinding(**asdict(finding), dependency=each.row.name)
        for each in results
        for finding in each.analysis.findings
    )
    notices = (notice for each in results for notice in each.analysis.notices)
    return replace(
        report,
        dependencies=tuple(each.row for each in results),
        findings=tuple(findings),
        waived=tuple(waived for each in results for waived in each.analysis.waived),
        notices=tuple(dict.fromkeys([*report.notices, *notices])),
    )
