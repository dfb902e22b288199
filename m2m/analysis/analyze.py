"""The entry points of the analysis: checking the downstream over a range of the upstream, or on one lane."""

import datetime
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase

from msgspec.structs import replace

from m2m.analysis import engine
from m2m.analysis.analyzer import Analyzer
from m2m.analysis.changes.timeline import Timeline
from m2m.analysis.changes.wording import counted
from m2m.analysis.comparison import AnalysisOptions, Comparison
from m2m.analysis.unseen import unseen_files
from m2m.analysis.waivers import waive
from m2m.analysis.workers import without_collector
from m2m.git.history import Range
from m2m.model.findings import Analysis, Skipped
from m2m.model.images import ImageChange
from m2m.model.lane import Lane
from m2m.project.state.waivers import load_waivers
from m2m.semantic.inference.view import View
from m2m.semantic.trees import Tree
from m2m.util.files import read_text


def analyze_range(analyzer: Analyzer, span: Range, downstream: Tree | None = None) -> Analysis:
    """What a range changes, and which uses it breaks on the main lane. `downstream` defaults to the working tree."""
    waivers = load_waivers(analyzer.checkout.state_dir)
    with without_collector(), analyzer.progress.step(f"Analyzing {counted(len(span.commits), 'commit')}") as step:
        comparison = range_views(analyzer, span, downstream)
        paths = _included(comparison.own.blobs, analyzer.exclude)
        analysis = engine.run(comparison, paths, analyzer.cache, step)
    if image := analyzer.sources.image_change(span):
        analysis = _with_image(analyzer, image, analysis, comparison, paths)
    return _warn_of_skipped(analyzer, waive(analysis, waivers, datetime.date.today(), report_stale=True))


def analyze_lane(
    analyzer: Analyzer,
    lane: Lane,
    upstream: Tree,
    other: Tree | None,
    downstream: Tree,
    version: str | None = None,
    only: Collection[str] | None = None,
) -> Analysis:
    """The uses that do not hold on one lane's `upstream`. `other` is the other lane's, which sharpens the rules."""
    waivers = load_waivers(analyzer.checkout.state_dir)
    on_release = lane is Lane.RELEASE
    excluded = analyzer.exclude + (analyzer.release_exclude if on_release else ())
    options = _options(
        analyzer, lane, version or analyzer.checkout.release_tag() if on_release else None, between_lanes=True
    )
    paths = [path for path in _included(downstream.blobs, excluded) if only is None or path in only]
    with without_collector(), analyzer.progress.step(f"Checking {len(paths):,} files on the {lane} lane") as step:
        analysis = engine.run(
            Comparison(options, downstream, other or upstream, upstream, None, analyzer.workspace),
            paths,
            analyzer.cache,
            step,
        )
    return _warn_of_skipped(analyzer, waive(analysis, waivers, datetime.date.today(), report_stale=False))


def range_views(analyzer: Analyzer, span: Range, downstream: Tree | None = None) -> Comparison:
    """The views of the downstream with each end of a range."""
    repo = analyzer.upstream.repo
    with ThreadPoolExecutor(2) as pool:
        ends = pool.map(analyzer.sources.pinned.files, (span.old, span.new))
        downstream = downstream or Tree.of_worktree(analyzer.checkout.repo)
        old, new = ends
    return Comparison(_options(analyzer), downstream, old, new, Timeline(repo, span, new.blobs), analyzer.workspace)


def release_paths(analyzer: Analyzer, downstream: Tree) -> list[str]:
    """The files that the release lane supports."""
    return _included(downstream.blobs, analyzer.release_exclude)


def lane_view(analyzer: Analyzer, upstream: Tree, downstream: Tree, version: str | None) -> View:
    """The view of the downstream with one lane's upstream."""
    return Comparison(_options(analyzer, version=version), downstream, upstream, upstream, None, analyzer.workspace).old


def _options(
    analyzer: Analyzer, lane: Lane = Lane.MAIN, version: str | None = None, between_lanes: bool = False
) -> AnalysisOptions:
    return AnalysisOptions(analyzer.packages, analyzer.gates, lane, version, between_lanes)


def _included(files: Iterable[str], excluded: Iterable[str]) -> list[str]:
    folders = (pattern.strip().replace("\\", "/").removeprefix("./").rstrip("/") for pattern in excluded)
    patterns = [pattern for folder in folders for pattern in (folder, f"{folder}/*")]
    paths = (path for path in files if path.endswith(".py"))
    return sorted(path for path in paths if not any(fnmatchcase(path, pattern) for pattern in patterns))


def _with_image(
    analyzer: Analyzer, image: ImageChange, analysis: Analysis, comparison: Comparison, paths: list[str]
) -> Analysis:
    from m2m.analysis.dropped_packages import dropped_imports

    recipe = read_text(analyzer.checkout.root / file) if (file := analyzer.sources.image_recipe()) else ""
    dropped = dropped_imports(image.packages, comparison, paths, recipe)
    return replace(analysis, image=image, findings=engine.in_order([*analysis.findings, *dropped]))


def _warn_of_skipped(analyzer: Analyzer, analysis: Analysis) -> Analysis:
    """The analysis, with the files that the working tree does not show among those that it skipped."""
    unseen = unseen_files(analyzer.checkout.repo)
    hidden = (Skipped(path, unseen[path]) for path in _included(unseen, analyzer.exclude))
    analysis = replace(analysis, skipped=(*analysis.skipped, *hidden))
    for skipped in analysis.skipped:
        whose = "the upstream's " if skipped.upstream else ""
        analyzer.progress.notice(f"Could not analyze all of {whose}{skipped.file}: {skipped.reason}.")
    return analysis
