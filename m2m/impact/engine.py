"""The steps of an analysis, in order."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from m2m.contracts.model import Change, Kind
from m2m.impact import dependencies
from m2m.impact.blame import cause_in
from m2m.impact.case import Fault
from m2m.impact.comparison import Comparison
from m2m.impact.judge import FileResult, judge_file, to_finding
from m2m.impact.listing import list_changes
from m2m.impact.liveness import is_imported
from m2m.impact.memory import Memory
from m2m.impact.model import Analysis, Coverage, Finding, Severity
from m2m.impact.workers import run_jobs
from m2m.progress import Step
from m2m.source.requirements import is_packaging_file, read_requirements


def run(comparison: Comparison, paths: Sequence[str], cache_folder: Path, step: Step) -> Analysis:
    """Judge the downstream files at `paths`."""
    changes, results = _results(comparison, paths, Memory(cache_folder, comparison), step)
    found = (finding for result in results for finding in result.findings)
    live = [f for f in found if is_imported(comparison.new, comparison.world.downstream_module(f.file))]
    needed = (f for f in _dependency_findings(comparison) if f.file in paths or is_packaging_file(f.file))
    findings = in_order([*live, *needed])
    return Analysis(
        changes=_with_those_found(changes, findings),
        findings=findings,
        skipped=tuple(
            sorted(
                {each for result in results for each in result.skipped}, key=lambda s: (s.upstream, s.file, s.reason)
            )
        ),
        coverage=Coverage(len(paths), sum(r.checked for r in results), sum(r.unresolved for r in results)),
    )


def in_order(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Breaks by place, then reviews: those about a contract, then drift with the largest first."""

    def rank(finding: Finding) -> tuple[Any, ...]:
        drift = finding.kind is Kind.BEHAVIOUR
        weight = sum(line[:1] in "+-" for line in finding.hunk.split("\n")) if drift else 0
        return (
            finding.severity is not Severity.BREAK,
            drift,
            -weight,
            finding.file,
            finding.line,
            finding.symbol,
            finding.message,
        )

    unique = {(f.file, f.line, f.symbol, f.kind, f.use, f.change): f for f in sorted(findings, key=rank, reverse=True)}
    return tuple(sorted(unique.values(), key=rank))


def _results(
    comparison: Comparison, paths: Sequence[str], memory: Memory, step: Step
) -> tuple[tuple[Change, ...], list[FileResult]]:
    world, delta = comparison.world, comparison.delta
    known = {path: result for path in paths if (result := memory.recall(path))}
    sizes = {path: len(comparison.contents[world.downstream.blobs[path]]) for path in paths if path not in known}
    listed = (
        []
        if memory.changes is not None or comparison.question.between_lanes
        else [p for p in delta.paths if p in delta.old]
    )
    jobs: list[Callable[[], Any]] = [partial(judge_file, comparison, path) for path in sizes]
    jobs += (partial(list_changes, comparison, path) for path in listed)
    if jobs:
        delta.prepare()
    done = []
    for result in run_jobs(
        jobs, sum(sizes.values()) + sum(len(delta.contents[delta.old[path]]) for path in listed) // 4
    ):
        done.append(result)
        step.update(len(done), len(jobs))
    fresh = dict(zip(sizes, done, strict=False))
    changes = memory.changes or tuple(change for changes in done[len(sizes) :] for change in changes)
    memory.keep(changes, fresh)
    return changes, [known.get(path) or fresh[path] for path in paths]


def _with_those_found(changes: tuple[Change, ...], findings: tuple[Finding, ...]) -> tuple[Change, ...]:
    """Some changes show only through a use, such as a keyword that is now forwarded."""
    listed = {(change.symbol, change.kind): change for change in changes}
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
        listed.setdefault((f.symbol, f.kind), change)
    return tuple(listed[key] for key in sorted(listed))


def _dependency_findings(comparison: Comparison) -> Iterator[Finding]:
    timeline = comparison.timeline
    before, after = (comparison.packaging(tree.blobs) for tree in comparison.trees)
    if timeline is None or before == after:
        return
    old, own = read_requirements(before), read_requirements(comparison.packaging(comparison.own.blobs))
    paths = {path for edits in timeline.edits.values() for path in edits if is_packaging_file(path)}

    @cache
    def faults_at(commit: str) -> list[Fault]:
        return list(
            dependencies.faults(
                comparison.new, old, read_requirements(comparison.packaging(timeline.files_at(commit))), own
            )
        )

    def judge(fault: Fault, commit: str) -> tuple[int, set[str]]:
        return any(fault.recurs_in(other) and other.severity is fault.severity for other in faults_at(commit)), paths

    for fault in faults_at(timeline.span.new):
        commit = timeline.culprit(partial(judge, fault))
        cause = cause_in(comparison, commit, paths, "", (fault.symbol, fault.symbol.replace("-", "_")))
        yield to_finding(fault, cause, comparison.question.lane, fault.file or "", fault.lines or (1, 1))
