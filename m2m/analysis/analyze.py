"""The analysis of a project: its settings applied to the rules in `m2m.analysis`."""

import datetime
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from functools import partial

from msgspec.structs import replace

from m2m.analysis import engine
from m2m.analysis.changes.timeline import Timeline
from m2m.analysis.changes.wording import counted
from m2m.analysis.comparison import AnalysisOptions, Comparison
from m2m.analysis.waivers import waive
from m2m.analysis.workers import without_collector
from m2m.git.history import Range
from m2m.model.findings import Analysis
from m2m.model.images import ImageChange
from m2m.model.lane import Lane
from m2m.project import Project
from m2m.project.state.waivers import load_waivers
from m2m.semantic.inference.view import View
from m2m.semantic.trees import Tree
from m2m.util.files import read_text


def analyze_range(project: Project, span: Range, downstream: Tree | None = None) -> Analysis:
    """What a range changes, and which uses it breaks on the main lane. `downstream` defaults to the working tree."""
    waivers = load_waivers(project.state_dir)
    with without_collector(), project.progress.step(f"Analyzing {counted(len(span.commits), 'commit')}") as step:
        comparison = range_views(project, span, downstream)
        paths = _included(comparison.own, project.settings.analysis.exclude)
        analysis = engine.run(comparison, paths, project.cache, step)
    if image := project.sources.image_change(span):
        analysis = _with_image(project, image, analysis, comparison, paths)
    return _announced(project, waive(analysis, waivers, datetime.date.today(), report_stale=True))


def analyze_lane(
    project: Project,
    lane: Lane,
    upstream: Tree,
    other: Tree | None,
    downstream: Tree,
    version: str | None = None,
    only: Collection[str] | None = None,
) -> Analysis:
    """The uses that do not hold on one lane's `upstream`. `other` is the other lane's, which sharpens the rules."""
    waivers, settings = load_waivers(project.state_dir), project.settings
    on_release = lane is Lane.RELEASE
    excluded = settings.analysis.exclude + (settings.release.exclude if on_release and settings.release else ())
    options = _options(project, lane, version or project.release_tag() if on_release else None, between_lanes=True)
    paths = [path for path in _included(downstream, excluded) if only is None or path in only]
    with without_collector(), project.progress.step(f"Checking {len(paths):,} files on the {lane} lane") as step:
        analysis = engine.run(
            Comparison(options, downstream, other or upstream, upstream, None, project.workspace),
            paths,
            project.cache,
            step,
        )
    return _announced(project, waive(analysis, waivers, datetime.date.today(), report_stale=False))


def range_views(project: Project, span: Range, downstream: Tree | None = None) -> Comparison:
    """The views of the downstream at both ends of a range."""
    repo = project.upstream.repo
    with ThreadPoolExecutor(2) as pool:
        ends = pool.map(partial(Tree.of_commit, repo), (span.old, span.new))
        downstream = downstream or Tree.of_worktree(project.repo)
        old, new = ends
    return Comparison(_options(project), downstream, old, new, Timeline(repo, span, new.blobs), project.workspace)


def release_paths(project: Project, downstream: Tree) -> list[str]:
    """The files that the release lane supports."""
    release = project.settings.release
    return _included(downstream, release.exclude if release else ())


def lane_view(project: Project, upstream: Tree, downstream: Tree, version: str | None) -> View:
    """The view of the downstream on one lane."""
    return Comparison(_options(project, version=version), downstream, upstream, upstream, None, project.workspace).old


def _options(
    project: Project, lane: Lane = Lane.MAIN, version: str | None = None, between_lanes: bool = False
) -> AnalysisOptions:
    settings = project.settings
    packages = tuple(package.strip() for package in settings.upstream.packages)
    return AnalysisOptions(
        packages, tuple(gate.strip() for gate in settings.gates.equals), lane, version, between_lanes
    )


def _included(downstream: Tree, excluded: Iterable[str]) -> list[str]:
    folders = (pattern.strip().replace("\\", "/").removeprefix("./").rstrip("/") for pattern in excluded)
    patterns = [pattern for folder in folders for pattern in (folder, f"{folder}/*")]
    paths = (path for path in downstream.blobs if path.endswith(".py"))
    return sorted(path for path in paths if not any(fnmatchcase(path, pattern) for pattern in patterns))


def _with_image(
    project: Project, image: ImageChange, analysis: Analysis, comparison: Comparison, paths: list[str]
) -> Analysis:
    from m2m.analysis.dropped_packages import dropped_imports

    recipe = read_text(project.root / file) if (file := project.sources.image_recipe()) else ""
    dropped = dropped_imports(image.packages, comparison, paths, recipe)
    return replace(analysis, image=image, findings=engine.in_order([*analysis.findings, *dropped]))


def _announced(project: Project, analysis: Analysis) -> Analysis:
    for skipped in analysis.skipped:
        whose = "the upstream's " if skipped.upstream else ""
        project.progress.notice(f"Could not analyze all of {whose}{skipped.file}: {skipped.reason}.")
    return analysis
