"""Checking candidate edits on both lanes, and keeping those that remove their findings and add none.

A second check, by ruff, looks for names that an edit leaves undefined.
"""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Generic, NamedTuple, Protocol, TypeVar

from m2m.analysis.analyze import analyze_range
from m2m.analysis.check import Lanes, new_findings
from m2m.codemod.editing.source_file import SourceFile
from m2m.codemod.editing.undefined_names import newly_undefined
from m2m.git.history import Range
from m2m.model.changes import Kind
from m2m.model.findings import Analysis, Finding, Severity
from m2m.model.lane import Lane
from m2m.report.words import quote, series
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

    def on(self, lanes: Lanes) -> "CheckedTree":
        """The same version with another older lane. The range's findings stay, since they are those of main."""
        other = CheckedTree(lanes, self.span, self.tree)
        vars(other)["of_range"] = self.of_range
        return other

    def on_lanes(self, paths: Collection[str]) -> Analysis:
        """The uses that fail on either lane. Unlike `of_range`, it includes code that fails at the old end too."""
        return self.lanes.check(self.tree, paths)


@dataclass(frozen=True)
class TrialOutcome:
    state: CheckedTree
    gone: list[Finding]
    added: list[Finding]

    @cached_property
    def gone_by_place(self) -> dict[Hashable, list[Finding]]:
        """The findings that are gone, under their symbol and under their line."""
        table: dict[Hashable, list[Finding]] = {}
        for finding in self.gone:
            for key in _places(finding):
                table.setdefault(key, []).append(finding)
        return table

    @cached_property
    def gone_set(self) -> set[Finding]:
        return set(self.gone)


class _Harm(NamedTuple):
    file: str
    scope: str
    reason: str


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
            tree = apply([*kept, *batch])
            outcome = self._outcome(tree)
            ineffective = [each for each in batch if not _succeeds(each, outcome)]
            harms = [] if ineffective else [*self._undefined_names(tree), *_harms([*kept, *batch], outcome)]
            nearest = _Suspects(batch)
            certain = {found[0]: harm.reason for harm in reversed(harms) if len(found := nearest.to(harm)) == 1}
            if refused := dict.fromkeys(ineffective, "the edit did not remove the finding") or certain:
                self.undone.update(refused.items())
                pending.append([each for each in batch if each not in refused])
            elif harms:
                suspects = nearest.to(harms[0])
                later = dict.fromkeys(suspects[len(suspects) // 2 :])
                pending += [list(later), [each for each in batch if each not in later]]
            else:
                kept, best = [*kept, *batch], outcome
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

    def _undefined_names(self, tree: Tree) -> Iterator[_Harm]:
        """The second check, which does not share the blind spots of the analysis that proposed the edits."""
        start = self.start.tree
        paths = sorted(path for path in self.edited if tree.blobs.get(path) != start.blobs.get(path))
        before, after = start.read_many(path for path in paths if path in start.blobs), tree.read_many(paths)
        versions = [(SourceFile(path, before.get(path, b"")), SourceFile(path, after[path])) for path in paths]
        for path, names in newly_undefined(versions).items():
            yield _Harm(path, "", f"the edit would leave {series(map(quote, sorted(names)), 3)} undefined in `{path}`")

    def _outcome(self, tree: Tree) -> TrialOutcome:
        start, state = self.start, CheckedTree(self.start.lanes, self.start.span, tree)
        before, after = self._on_lanes, state.on_lanes(self._watched)
        gone = new_findings(start.of_range, start.tree, state.of_range, tree)
        gone += (f for f in new_findings(before, start.tree, after, tree) if f.lane is Lane.RELEASE)
        added = new_findings(state.of_range, tree, start.of_range, start.tree)
        added += new_findings(after, tree, before, start.tree)
        # A break stands for the lesser findings on its symbol, which come to light when it is fixed.
        lesser = list(filter(_is_lesser, added))
        known, uncovered = ({(f.file, f.symbol) for f in each} for each in (gone, lesser))
        added = [f for f in added if not _is_lesser(f) or (f.file, f.symbol) not in known]
        # So does a break in a copied body for the drift of that body.
        fixed = {(f.file, f.scope) for f in gone if f.severity is Severity.BREAK}
        added = [f for f in added if not (f.is_drift and (f.file, f.scope) in fixed)]
        return TrialOutcome(
            state, [f for f in gone if f.kind not in _LESSER or (f.file, f.symbol) not in uncovered], added
        )


def removed_by(candidates: Iterable[CandidateFix], outcome: TrialOutcome) -> list[Finding]:
    """The findings that some candidates removed, which may be more on a symbol or a line than they named."""
    files, places = set[str](), dict[Hashable, None]()
    for candidate in candidates:
        files |= set() if candidate.findings else candidate.paths
        places |= dict.fromkeys(key for finding in candidate.findings for key in _places(finding))
    named = (finding for key in places for finding in outcome.gone_by_place.get(key, ()))
    return list(dict.fromkeys([*named, *(finding for finding in outcome.gone if finding.file in files)]))


def _places(finding: Finding) -> list[Hashable]:
    return [(finding.file, key, finding.kind) for key in (finding.symbol, finding.line)]


def _is_lesser(finding: Finding) -> bool:
    return finding.severity is Severity.REVIEW and finding.kind in _LESSER


class _Suspects(Generic[C]):
    """The candidates of a batch, by file and by function."""

    def __init__(self, batch: list[C]) -> None:
        self._batch = batch
        self._near: dict[tuple[str, str], list[C]] = {}
        for each in batch:
            for place in {(path, scope) for path in each.paths for scope in ("", *(f.scope for f in each.findings))}:
                self._near.setdefault(place, []).append(each)

    def to(self, harm: _Harm) -> list[C]:
        """Those nearest to a harm. One that is undone by mistake is tried again in the next round."""
        return self._near.get((harm.file, harm.scope)) or self._near.get((harm.file, "")) or self._batch


def _succeeds(candidate: CandidateFix, outcome: TrialOutcome) -> bool:
    if candidate.findings:
        # A ported body keeps its old statements for the release, so the analysis may still see it drift.
        return outcome.gone_set.issuperset(finding for finding in candidate.findings if not finding.is_drift)
    return bool(removed_by([candidate], outcome))


def _harms(candidates: Sequence[CandidateFix], outcome: TrialOutcome) -> Iterator[_Harm]:
    for f in outcome.added:
        lane = f"the {f.lane} lane" if f.lane is Lane.MAIN or outcome.state.lanes.tag else "the old end"
        yield _Harm(f.file, f.scope, f"the edit added a finding on {lane}, in `{f.file}`: {f.message}")
    if all(candidate.findings for candidate in candidates):
        removed = set(removed_by(candidates, outcome))
        for f in (f for f in outcome.gone if f.severity is Severity.BREAK and f.lane is Lane.MAIN and f not in removed):
            hidden = f"the edit would hide the break at `{f.file}:{f.line}` from the analysis, so fix both together"
            yield _Harm(f.file, f.scope, hidden)
