"""Finding the upstream commit behind a finding, by checking the same use again at earlier commits."""

from collections.abc import Callable, Iterable

import msgspec

from m2m.analysis.changes.hunks import FileDiff, locate
from m2m.analysis.comparison import Comparison
from m2m.model.changes import DiffLine
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Module


class Blame(msgspec.Struct, frozen=True):
    """The commit that caused a finding, and the part of its diff that did."""

    commit: str | None = None
    pr: int | None = None
    place: DiffLine | None = None
    hunk: str = ""


def blamed_commit(comparison: Comparison, measure: Callable[[View], int]) -> tuple[str | None, set[str]]:
    """The commit to blame, and every upstream file that was read to find it.

    `measure` gives the size of the problem in a view, where 0 is absent.
    """
    timeline, reads = comparison.timeline, comparison.context.reads
    if timeline is None:
        return None, set()
    every_path: set[str] = set()

    def measure_at(commit: str) -> tuple[int, set[str]]:
        with reads.track_reads(keep=True):
            size = measure(comparison.view_at(commit))
            paths = set(reads.upstream_paths())
            # A commit with a syntax error cannot be checked, so it does not count as a repair.
            unparsed_modules = (
                module for module in comparison.context.modules.unparsed_modules if module.path in paths
            )
            size = size or (
                commit != timeline.span.old and any(map(comparison.view_at(commit).is_current, unparsed_modules))
            )
        every_path.update(paths)
        return size, paths

    return timeline.blame(measure_at), every_path


def cause_in(comparison: Comparison, commit: str | None, paths: set[str], symbol: str, words: Iterable[str]) -> Blame:
    """The part of a commit that concerns a symbol, looked for among `paths`."""
    timeline, context = comparison.timeline, comparison.context
    if timeline is None or commit is None:
        return Blame()
    edits = timeline.own_edits(commit)

    def version(path: str, blob: str | None) -> Module | None:
        return context.modules.module(context.upstream.name_of(path) or "", path, blob, True) if blob else None

    def nearness(path: str) -> tuple[int, str]:
        name = context.upstream.name_of(path) or ""
        return -len(name) if f"{symbol}.".startswith(f"{name}.") else 0, path

    diffs = (
        FileDiff(path, *(version(path, blob) for blob in edits[path]))
        for path in sorted(paths & edits.keys(), key=nearness)
    )
    leaf = symbol.removesuffix(".__init__").rpartition(".")[2]
    return Blame(commit, timeline.commits[commit].pr, *locate(symbol, (*words, leaf), diffs))
