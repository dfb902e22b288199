"""The steps of `m2m downstreams`, in order."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import asdict, replace

from m2m.analysis.analyze import analyze_range
from m2m.analysis.named_modules import NamedModules
from m2m.analysis.workers import run_each
from m2m.commands.downstreams.model import Dependent, DownstreamsReport
from m2m.commands.downstreams.specs import DependentFiles, read_spec
from m2m.commands.inputs import analyzer_of
from m2m.commands.rows.model import Result, reason_of, row_for_analysis, too_large
from m2m.config import Settings
from m2m.config.upstream import UpstreamSettings
from m2m.git import Repo, compose
from m2m.git.history import Range
from m2m.git.snapshot import tree_id
from m2m.project import Project
from m2m.report.model import RangeSummary
from m2m.report.words import count
from m2m.semantic.layout import is_packaging_file, package_roots
from m2m.semantic.requirements import distribution_name, read_requirements
from m2m.semantic.trees import Tree
from m2m.upstream.release_contents import source_import_names
from m2m.util.errors import InputError, M2MError
from m2m.util.progress import Progress
from m2m.util.urls import without_credentials

_AT_ONCE = 8


@dataclass(frozen=True)
class DownstreamsRequest:
    specs: Sequence[str] = ()
    old: str | None = None
    new: str | None = None
    packages: Sequence[str] = ()
    folder: Path | None = None
    """Where the paths among `specs` start. Default: the repository's root."""


def check_downstreams(project: Project, request: DownstreamsRequest) -> DownstreamsReport:
    root, settings = project.repo.path, project.settings.downstreams
    specs = [spec.strip() for spec in request.specs or settings.projects]
    if not specs or not all(specs):
        raise InputError(
            "No downstream is named.", "Give paths, git URLs or pypi:NAME, or list them in `downstreams.projects`."
        )
    span = _range(project, request)
    ends = [Tree.of_commit(project.repo, end) for end in (span.old, span.new)]
    name = distribution_name(ends[1].read_many(filter(is_packaging_file, ends[1].blobs)))
    packages = _packages(request.packages or settings.packages, name, ends)
    project = project.for_many_releases(root)
    start = request.folder if request.specs and request.folder else root
    with project.progress.step(f"Reading {count(len(specs), 'downstream')}"), ThreadPoolExecutor(_AT_ONCE) as pool:
        sources = list(pool.map(partial(_read, project, start), specs))
    project.releases.disconnect()
    check = partial(_check, _as_upstream(project, packages), span, name)
    with project.progress.step(f"Analyzing {count(len(span.commits), 'commit')}") as step:
        pairs = zip(map(without_credentials, specs), sources, strict=True)
        rows = run_each([partial(check, *pair) for pair in pairs], step)
    return DownstreamsReport(
        command="downstreams",
        head=project.repo.find_commit("HEAD") if request.new is None else span.new,
        range=RangeSummary(span.old, span.new, len(span.commits), span.relation),
        packages=packages,
        downstreams=tuple(rows),
        notices=span.notices,
    )


def _as_upstream(project: Project, packages: tuple[str, ...] = ()) -> Project:
    """The repository as its own upstream. What its settings say of another upstream is left out."""
    own = project.settings
    settings = Settings(
        upstream=UpstreamSettings(repo=str(project.repo.path), packages=packages),
        github=own.github,
        state=replace(own.state, dir=f"{own.state.dir.rstrip('/') or '.'}/downstreams"),
    )
    return Project(project.repo, settings, project.cache, Progress(), project.workspace, parent=project)


def _range(project: Project, request: DownstreamsRequest) -> Range:
    """By default, from where the work left the base branch to the working tree."""
    repo, own = project.repo, _as_upstream(project)
    base = own.base_commit()
    new = _working_commit(repo) if request.new is None else own.upstream.resolve(request.new)
    old = own.upstream.resolve(request.old) if request.old is not None else repo.merge_base(base, new) or base
    if request.old is None and old == new:
        raise InputError(
            f"Nothing differs from the branch {own.base_branch}, so there is no range to check.",
            "Check out your branch, or give --from, such as the tag of the last release.",
        )
    return own.upstream.walk(old, new)


def _working_commit(repo: Repo) -> str:
    """HEAD, or with uncommitted changes a commit of them that is on no branch."""
    head, tree = repo.run("rev-parse", "HEAD"), tree_id(repo)
    if tree == compose.tree_of(repo, head):
        return head
    return compose.commit(repo, tree, [head], "Uncommitted changes", compose.Person("m2m", "m2m@localhost"))


def _packages(given: Sequence[str], name: str, ends: Sequence[Tree]) -> tuple[str, ...]:
    remedy = "Name each as it is imported, with --package NAME or in `downstreams.packages`."
    found = sorted({*map(str.strip, given)} or {each for end in ends for each in source_import_names(end.blobs, name)})
    if not found:
        raise InputError("No Python package was found in this repository.", remedy)
    for package in (each for each in found if not any(package_roots(end.blobs, each) for end in ends)):
        raise InputError(f"This repository has no package {package[:80]!r}.", remedy)
    return tuple(found)


def _read(project: Project, start: Path, spec: str) -> DependentFiles | M2MError:
    try:
        return read_spec(project, spec, start)
    except M2MError as error:
        return error
    except OSError as error:
        return InputError(f"Cannot read {error.filename}: {error.strerror}.")


def _check(own: Project, span: Range, distribution: str, name: str, source: DependentFiles | M2MError) -> Dependent:
    if isinstance(source, M2MError):
        return Dependent(name=name, result=Result.NOT_CHECKED, reason=reason_of(source))
    try:
        files = source.tree.read_many(source.tree.blobs)
        usage = NamedModules({**files, **source.others}).usage(own.settings.upstream.packages)
        if not usage:
            result = Result.NOT_CHECKED if usage.too_large else Result.UNUSED
            return Dependent(name=name, version=source.version, result=result, reason=too_large(usage))
        analysis = analyze_range(analyzer_of(own), span, source.tree, listing=False, stale_waivers=False)
    except Exception as error:  # Even a fault of m2m's own with one downstream must not stop the others.
        return Dependent(name=name, version=source.version, result=Result.NOT_CHECKED, reason=reason_of(error))
    declared = read_requirements(
        {path: data for path, data in files.items() if is_packaging_file(path)}, installed=True
    )
    required = declared.required(distribution)
    return Dependent(
        **asdict(row_for_analysis(name, analysis, usage)),
        version=source.version,
        requires=f"{distribution}{required.specifier}" if required and required.specifier else "",
        findings=analysis.findings,
        waived=analysis.waived,
    )
