"""The entry points of the analysis: checking the downstream over a range of the upstream, or on one lane."""

import dataclasses
import datetime
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from functools import partial

from msgspec.structs import replace

from m2m.analysis import engine
from m2m.analysis.analyzer import Analyzer
from m2m.analysis.changes.timeline import Timeline
from m2m.analysis.changes.wording import counted
from m2m.analysis.comparison import AnalysisOptions, Comparison
from m2m.analysis.releases import ReleaseCauses, without_causes
from m2m.analysis.unseen import unseen_files
from m2m.analysis.waivers import waive
from m2m.analysis.workers import without_collector
from m2m.git.history import Range
from m2m.model.findings import Analysis, Finding, Skipped
from m2m.model.images import ImageChange
from m2m.model.lane import Lane
from m2m.project.state.waivers import load_waivers
from m2m.semantic.inference.view import View
from m2m.semantic.layout import find_roots
from m2m.semantic.trees import Tree
from m2m.util.files import read_text
from m2m.util.progress import Step


def analyze_range(
    analyzer: Analyzer,
    span: Range,
    downstream: Tree | None = None,
    *,
    listing: bool = True,
    causes: bool = True,
    stale_waivers: bool = True,
    reaching: Collection[str] | None = None,
) -> Analysis:
    """What a range changes, and which uses it breaks on the main lane. `downstream` defaults to the working tree.

    Without `listing`, the changes that affect no use may be left out. Without `causes`, a range of releases is not
    bisected, and its findings name no version. Without `stale_waivers`, a waiver that matches nothing may be for
    another analysis, and gets no notice. `reaching` has the only files that can reach the upstream, if they are known.
    """
    waivers = load_waivers(analyzer.checkout.state_dir)
    title = f"Analyzing {counted(len(span.commits), span.step_name)}{f' of {span.package}' if span.package else ''}"
    with without_collector(), analyzer.progress.step(title) as step:
        comparison = range_views(analyzer, span, downstream)
        paths = included(comparison.own.blobs, analyzer.exclude)
        analysis = engine.run(comparison, paths, analyzer.cache, step, listing, reaching)
        if span.package:
            search = ReleaseCauses(analyzer.sources, span, partial(_findings_in, analyzer, comparison.own))
            analysis = search.added_to(analysis) if causes else without_causes(analysis)
    if image := analyzer.sources.image_change(span):
        analysis = _with_image(analyzer, image, analysis, comparison, paths)
    return _warn_of_skipped(analyzer, waive(analysis, waivers, datetime.date.today(), report_stale=stale_waivers))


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
    paths = [path for path in included(downstream.blobs, excluded) if only is None or path in only]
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
    repo = None if span.package else analyzer.upstream.repo
    with ThreadPoolExecutor(2) as pool:
        ends = pool.map(partial(analyzer.sources.files_at, span), (span.old, span.new))
        downstream = downstream or Tree.of_worktree(analyzer.checkout.repo)
        old, new = ends
    timeline = Timeline(repo, span, new.blobs) if repo else Timeline.of_releases(span, old, new)
    options = _options(analyzer)
    if not analyzer.sources.settings.packages:
        # The names are those of all the releases at hand, and these two may lack some.
        held = (name for name in options.packages if find_roots(old.blobs, name) or find_roots(new.blobs, name))
        options = dataclasses.replace(options, packages=tuple(held) or options.packages)
    return Comparison(options, downstream, old, new, timeline, analyzer.workspace)


def release_paths(analyzer: Analyzer, downstream: Tree) -> list[str]:
    """The files that the release lane supports."""
    return included(downstream.blobs, analyzer.release_exclude)


def lane_view(analyzer: Analyzer, upstream: Tree, downstream: Tree, version: str | None) -> View:
    """The view of the downstream with one lane's upstream."""
    return Comparison(_options(analyzer, version=version), downstream, upstream, upstream, None, analyzer.workspace).old


def _findings_in(analyzer: Analyzer, downstream: Tree, span: Range, paths: set[str]) -> tuple[Finding, ...]:
    comparison = range_views(analyzer, span, downstream)
    return engine.run(comparison, included(paths, ()), analyzer.cache, Step(), listing=False).findings


def _options(
    analyzer: Analyzer, lane: Lane = Lane.MAIN, version: str | None = None, between_lanes: bool = False
) -> AnalysisOptions:
    return AnalysisOptions(analyzer.packages, analyzer.gates, lane, version, between_lanes)


def included(files: Iterable[str], excluded: Iterable[str]) -> list[str]:
    """The Python files that no pattern excludes."""
    return not_excluded((path for path in files if path.endswith(".py")), excluded)


def not_excluded(paths: Iterable[str], excluded: Iterable[str]) -> list[str]:
    folders = (pattern.strip().replace("\\", "/").removeprefix("./").rstrip("/") for pattern in excluded)
    patterns = [pattern for folder in folders for pattern in (folder, f"{folder}/*")]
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
    hidden = (Skipped(path, unseen[path]) for path in included(unseen, analyzer.exclude))
    analysis = replace(analysis, skipped=(*analysis.skipped, *hidden))
    for skipped in analysis.skipped:
        whose = "the upstream's " if skipped.upstream else ""
        analyzer.progress.notice(f"Could not analyze all of {whose}{skipped.file}: {skipped.reason}.")
    return analysis
