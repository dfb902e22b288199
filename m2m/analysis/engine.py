"""The steps of an analysis, in order."""

from collections import Counter
from collections.abc import Container, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from m2m.analysis import entry_points
from m2m.analysis.check_file import FileResult, check_file
from m2m.analysis.comparison import Comparison
from m2m.analysis.coverage import coverage_of
from m2m.analysis.drift import BodyDrift
from m2m.analysis.listing import list_changes
from m2m.analysis.quiet_pieces import QuietPieces
from m2m.analysis.result_cache import ResultCache
from m2m.analysis.triage import Triage
from m2m.analysis.workers import WorkItem, run_jobs
from m2m.model.changes import Change, Kind
from m2m.model.findings import Analysis, Finding, Severity
from m2m.semantic.layout import is_packaging_file, is_test
from m2m.util.progress import Step


def run(
    comparison: Comparison,
    paths: Sequence[str],
    cache_folder: Path,
    step: Step,
    listing: bool = True,
    reaching: Container[str] | None = None,
) -> Analysis:
    """Check the downstream files at `paths`, reusing the cached results that still hold.

    Without `listing`, the changes that no use is affected by may be left out, which saves most of the work.
    `reaching` has the files that can reach the upstream, if they are known. In the others, no use is looked for.
    """
    cached, delta = ResultCache(cache_folder, comparison), comparison.delta
    wanted = [path for path in paths if reaching is None or path in reaching]
    known = {path: result for path in wanted if (result := cached.recall(path))}
    pending = [path for path in wanted if path not in known]
    listed = [] if cached.changes is not None or comparison.options.between_lanes or not listing else delta.edited

    contents, quiet = comparison.contents, QuietPieces(cache_folder, comparison)
    jobs = [WorkItem(partial(_packaging, comparison))]
    jobs += (
        WorkItem(partial(check_file, comparison, p, quiet), len(contents[comparison.own.blobs[p]])) for p in pending
    )
    # Listing may outline every version of a file, but parses few function bodies.
    edits = Counter(chain.from_iterable(timeline.edits.values() if (timeline := comparison.timeline) else ()))
    weights = {p: len(contents[delta.old[p]]) * (1 + min(edits[p] or 1, 3)) // 4 for p in listed}
    jobs += (WorkItem(partial(list_changes, comparison, p), weight) for p, weight in weights.items())
    if pending:
        # Each worker would otherwise load the rules and read the range's diff for itself.
        Triage(comparison)
    with closing(quiet.file):
        needed, *done = run_jobs([WorkItem(partial(_saving, comparison, quiet, job), job.size) for job in jobs], step)

    fresh: dict[str, FileResult] = dict(zip(pending, done, strict=False))
    changes = cached.changes or tuple(change for changes in done[len(pending) :] for change in changes)
    cached.keep(changes if listing else cached.changes, fresh)
    results = [*known.values(), *fresh.values()]
    found = [finding for result in results for finding in result.findings]
    findings = in_order([*found, *(f for f in needed if f.file in paths or is_packaging_file(f.file))])
    changes = _with_those_found(changes, findings)
    return Analysis(
        changes=changes,
        findings=findings,
        skipped=tuple(
            sorted(
                {each for result in results for each in result.skipped}, key=lambda s: (s.upstream, s.file, s.reason)
            )
        ),
        coverage=coverage_of(comparison, known | fresh, changes, findings),
    )


def in_order(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Breaks by place, then reviews with the most pressing first."""

    def rank(finding: Finding) -> tuple[Any, ...]:
        return (
            () if finding.severity is Severity.BREAK else _review_rank(finding),
            finding.file,
            finding.line,
            finding.symbol,
            finding.message,
        )

    unique = {(f.file, f.line, f.symbol, f.kind, f.use, f.names): f for f in sorted(findings, key=rank, reverse=True)}
    return tuple(sorted(unique.values(), key=rank))


def _review_rank(finding: Finding) -> tuple[int, ...]:
    """Code before tests. In each: possible errors, other contracts, behaviour, drift by its size, then deprecations."""
    drift = BodyDrift.of(finding)
    tier = {Kind.BEHAVIOUR: 3 if drift else 2, Kind.DEPRECATED: 4}.get(finding.kind, 0 if finding.raises else 1)
    return is_test(finding.file), tier, -drift.size if drift else 0


def _saving(comparison: Comparison, quiet: QuietPieces, job: WorkItem) -> Any:
    """Do a job and save what it adds to the cache. Other workers may need that, and any job may be a worker's last."""
    result = job.work()
    comparison.workspace.save()
    quiet.file.save()
    return result


def _packaging(comparison: Comparison) -> list[Finding]:
    return [*_requirements(comparison), *entry_points.findings(comparison)]


def _requirements(comparison: Comparison) -> list[Finding]:
    before, after = (comparison.packaging(tree.blobs) for tree in comparison.trees)
    if comparison.timeline is None or before == after:
        return []
    # Reading requirements takes a library that is slow to import.
    from m2m.analysis.dependencies import findings

    return list(findings(comparison, comparison.timeline))


def _with_those_found(changes: tuple[Change, ...], findings: tuple[Finding, ...]) -> tuple[Change, ...]:
    """Some changes show only through a use, such as a keyword that is now forwarded."""
    listed = {(change.symbol, change.kind, change.commit or ""): change for change in changes}
    for f in (f for f in findings if f.kind is not Kind.BEHAVIOUR and f.commit):
        change = Change(
            symbol=f.symbol,
            kind=f.kind,
            commit=f.commit,
            pr=f.pr,
            detail=f.change,
            successor=f.successor,
            place=f.place,
        )
        listed.setdefault((f.symbol, f.kind, f.commit or ""), change)
    return tuple(listed[key] for key in sorted(listed))
