"""Checking candidate edits on both lanes, and keeping those that remove their findings and add none."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Protocol, TypeVar

from m2m.analysis.analyze import analyze_range
from m2m.analysis.check import Lanes, new_findings
from m2m.git.history import Range
from m2m.model.changes import Kind
from m2m.model.findings import Analysis, Finding, Severity
from m2m.model.lane import Lane
from m2m.semantic.trees import Tree

_LESSER = (Kind.BEHAVIOUR, Kind.LAYOUT, Kind.DEPRECATED)


class CandidateFix(Protocol):
    @property
    def paths(self) -> set[str]: ...

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The findings that it must remove. If there are none, it must remove some finding in its files."""


C = TypeVar("C", bound=CandidateFix)


@dataclass(frozen=True)
class CheckedTree:
    """One version of the downstream, with what is wrong in it."""

    lanes: Lanes
    span: Range
    tree: Tree

    @cached_property
    def of_range(self) -> Analysis:
        return analyze_range(self.lanes.analyzer, self.span, self.tree)

    def on_lanes(self, paths: Collection[str]) -> Analysis:
        """The uses that fail on either lane. Unlike `of_range`, it includes code that fails at the old end too."""
        return self.lanes.check(self.tree, paths)


@dataclass(frozen=True)
class TrialOutcome:
    state: CheckedTree
    gone: list[Finding]
    added: list[Finding]


@dataclass
class EditTrial:
    start: CheckedTree
    edited: set[str]
    """The files that some candidate changes."""
    undone: dict[CandidateFix, str] = field(default_factory=dict)

    def select(self, candidates: Sequence[C], apply: Callable[[Sequence[C]], Tree]) -> tuple[list[C], TrialOutcome]:
        """The candidates that together remove their findings and add none. Bisection finds a harmful one."""
        kept: list[C] = []
        best, pending = TrialOutcome(self.start, [], []), [list(candidates)]
        while pending:
            if not (batch := pending.pop()):
                continue
            outcome = self._outcome(apply([*kept, *batch]))
            ineffective = [each for each in batch if not _succeeds(each, outcome)]
            harm = _harm([*kept, *batch], outcome)
            suspects = _suspects(batch, harm[0]) if harm else []
            if ineffective:
                self.undone |= dict.fromkeys(ineffective, "the edit did not remove the finding")
                pending.append([each for each in batch if each not in ineffective])
            elif harm is None:
                kept, best = [*kept, *batch], outcome
            elif len(suspects) == 1:
                self.undone[suspects[0]] = harm[1]
                pending.append([each for each in batch if each is not suspects[0]])
            else:
                later = suspects[len(suspects) // 2 :]
                pending += [later, [each for each in batch if each not in later]]
        return kept, best

    @cached_property
    def _watched(self) -> set[str]:
        """The edited files, and those that may import one."""
        stems = {PurePosixPath(path.removesuffix("/__init__.py")).stem for path in self.edited}
        imports = re.compile(rf"(?m)^\s*(from|import) .*\b({'|'.join(map(re.escape, stems))})\b".encode()).search
        files = self.start.tree.read_many(path for path in self.start.tree.blobs if path.endswith(".py"))
        return self.edited | {path for path, data in files.items() if imports(data)}

    @cached_property
    def _on_lanes(self) -> Analysis:
        return self.start.on_lanes(self._watched)

    def _outcome(self, tree: Tree) -> TrialOutcome:
        start, state = self.start, CheckedTree(self.start.lanes, self.start.span, tree)
        before, after = self._on_lanes, state.on_lanes(self._watched)
        gone = new_findings(start.of_range, start.tree, state.of_range, tree)
        gone += (f for f in new_findings(before, start.tree, after, tree) if f.lane is Lane.RELEASE)
        added = new_findings(state.of_range, tree, start.of_range, start.tree)
        added += new_findings(after, tree, before, start.tree)
        # A break stands for the lesser findings on its symbol, which come to light when it is fixed.
        lesser = [f for f in added if f.severity is Severity.REVIEW and f.kind in _LESSER]
        known, uncovered = ({(f.file, f.symbol) for f in each} for each in (gone, lesser))
        added = [f for f in added if f not in lesser or (f.file, f.symbol) not in known]
        return TrialOutcome(
            state, [f for f in gone if f.kind not in _LESSER or (f.file, f.symbol) not in uncovered], added
        )


def removed_by(candidate: CandidateFix, outcome: TrialOutcome) -> list[Finding]:
    """The findings that a candidate removed, which may be more on a symbol or a line than it named."""
    if not candidate.findings:
        return [finding for finding in outcome.gone if finding.file in candidate.paths]
    named = {(f.file, key, f.kind) for f in candidate.findings for key in (f.symbol, f.line)}
    return [f for f in outcome.gone if not named.isdisjoint((f.file, key, f.kind) for key in (f.symbol, f.line))]


def _suspects(batch: list[C], harmed: Finding) -> list[C]:
    """The candidates nearest to a new finding. One that is undone by mistake is tried again in the next round."""
    in_file = [each for each in batch if harmed.file in each.paths]
    in_scope = [each for each in in_file if harmed.scope and harmed.scope in {f.scope for f in each.findings}]
    return in_scope or in_file or batch


def _succeeds(candidate: CandidateFix, outcome: TrialOutcome) -> bool:
    removed = removed_by(candidate, outcome)
    return bool(removed) and all(finding in removed for finding in candidate.findings)


def _harm(candidates: Sequence[CandidateFix], outcome: TrialOutcome) -> tuple[Finding, str] | None:
    removed = [finding for candidate in candidates for finding in removed_by(candidate, outcome)]
    for f in outcome.added:
        return f, f"the edit added a finding on the {f.lane} lane, in `{f.file}`: {f.message}"
    if all(candidate.findings for candidate in candidates):
        for f in (f for f in outcome.gone if f.severity is Severity.BREAK and f.lane is Lane.MAIN and f not in removed):
            return f, f"the edit would hide the break at `{f.file}:{f.line}` from the analysis, so fix both together"
    return None
