"""Fixing in rounds, since one fix may reveal the next finding. The edits stay in memory."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from m2m.analysis.analyze import lane_view, range_views, release_paths
from m2m.analysis.workers import without_collector
from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.line_map import LineMap
from m2m.codemod.editing.source_file import SourceFile, UnsafeEdit
from m2m.codemod.fixes import propose
from m2m.codemod.fixing.declared_range import DeclaredRange
from m2m.codemod.fixing.fallbacks import Fallbacks
from m2m.codemod.fixing.gate_function import GateFunction
from m2m.codemod.fixing.model import Fix, ReviewNote, identity
from m2m.codemod.fixing.proposals import by_file, proposals
from m2m.codemod.fixing.results import Fixed, Left, PortConflict
from m2m.codemod.fixing.rewrite import rewrite
from m2m.codemod.fixing.task import FixContext
from m2m.codemod.fixing.tool import Contribution, contributions
from m2m.codemod.fixing.trial import CheckedTree, EditTrial, TrialOutcome, removed_by
from m2m.codemod.fixing.versions import Versions
from m2m.codemod.fixing.wrap import line_width, wrapped
from m2m.codemod.porting.porter import Porter
from m2m.model.findings import Finding, Severity
from m2m.model.lane import Lane
from m2m.report.words import quote, series
from m2m.semantic.inference.view import View
from m2m.semantic.trees import Tree

_MAX_ROUNDS = 10


@dataclass
class Fixing:
    state: CheckedTree
    edits: Edits
    declared: DeclaredRange | None = None
    """The project's requirement on the upstream, if the edits must work on all that it admits."""
    porter: Porter | None = None
    barred: Mapping[Hashable, str] = field(default_factory=dict)
    """The findings that must not be fixed, by their `identity`, with the reason."""
    fixed: list[Fixed] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)
    reviews: list[Finding] = field(default_factory=list)
    """What the edits leave for a person, and the analysis can no longer see."""
    notices: list[str] = field(default_factory=list)

    @without_collector()
    def fix_mechanically(self) -> None:
        for _ in range(_MAX_ROUNDS):
            if not self._round():
                return

    def take_from_tool(self, files: dict[str, bytes]) -> None:
        """Check the files that `fix.command` wrote."""
        groups, refused = contributions(self.edits, files)
        trial = EditTrial(self.state, {path for group in groups for path in group.paths})
        kept, outcome = trial.select(groups, partial(_with_groups, self.state.tree))
        for group, reason in (*refused.items(), *trial.undone.items()):
            paths = series(map(quote, sorted(group.paths)), 3)
            self.notices.append(f"The edits of `fix.command` to {paths} were undone: {reason}.")
        for group in kept:
            self.fixed.append(Fixed("edited by `fix.command`", tuple(removed_by([group], outcome)), by_command=True))
        removed = set(removed_by(kept, outcome))
        self.left = [each for each in self.left if each.finding not in removed]
        self._accept(outcome, {source.path: source for group in kept for source in group.sources}, [])

    def _round(self) -> bool:
        work, analyzer = _fix_context(self.state, self.declared), self.state.lanes.analyzer
        written = cache(partial(_written, work, analyzer.checkout.root))
        width = line_width(analyzer.checkout.root)
        with analyzer.progress.step("Planning the fixes"):
            askers = [self.porter.before_plain, propose, self.porter.after_plain] if self.porter else [propose]
            fixes, reasons = proposals(work, written, askers, self.barred)

        @cache  # Wrapping starts a process, so it is not done for each fix that is proposed.
        def finished(path: str, fixes: tuple[Fix, ...]) -> SourceFile:
            return wrapped(work.document(path).source, written(path, fixes), width)

        def sources(chosen: Sequence[Fix]) -> dict[str, SourceFile]:
            # The files with the findings are written last, so that the same command finishes what a kill cut short.
            last = {finding.file for fix in chosen for finding in fix.findings}
            files = by_file(chosen)
            return {path: finished(path, files[path]) for path in sorted(files, key=lambda path: (path in last, path))}

        trial = EditTrial(self.state, {path for fix in fixes for path in fix.paths})
        kept, outcome = trial.select(fixes, lambda chosen: _with_sources(self.state.tree, sources(chosen)))
        reasons |= {finding: reason for fix, reason in trial.undone.items() for finding in fix.findings}
        conflicts = self.porter.conflicts if self.porter else {}
        self.left = [Left(f, reasons[f], conflicts.get(f, ())) for f in work.findings if f in reasons]
        self.fixed += (Fixed(fix.summary, fix.findings, fix.gated, ported=fix.ported) for fix in kept)
        removed = set(removed_by(kept, outcome))
        self.reviews += (finding for finding in outcome.gone if finding not in removed and finding.lane is Lane.MAIN)
        self._accept(outcome, sources(kept), [(fix.findings[0], note) for fix in kept for note in fix.notes])
        undone = {
            identity(fix.findings[0]): reasons[fix.findings[0]] for fix in fixes if fix.ported and fix in trial.undone
        }
        if self.porter:
            self.porter.undone |= undone
        return bool(kept or undone)

    def _accept(
        self, outcome: TrialOutcome, sources: dict[str, SourceFile], notes: list[tuple[Finding, ReviewNote]]
    ) -> None:
        line_map = cache(lambda path: LineMap(self.edits[path], sources[path]))

        def moved(finding: Finding, marker: str = "") -> Finding:
            if finding.file not in sources or finding.file not in self.edits:
                return finding
            return finding.at_line(line_map(finding.file).moved(finding.line, marker))

        def moved_conflict(conflict: PortConflict) -> PortConflict:
            is_edited = conflict.file in sources and conflict.file in self.edits
            return replace(conflict, line=line_map(conflict.file).moved(conflict.line)) if is_edited else conflict

        self.reviews = [*map(moved, self.reviews), *(moved(_review(f, note), note.marker) for f, note in notes)]
        self.left = [
            Left(moved(each.finding), each.reason, tuple(map(moved_conflict, each.conflicts))) for each in self.left
        ]
        for source in sources.values():
            self.edits.put(source)
        self.state = outcome.state


def _fix_context(state: CheckedTree, declared: DeclaredRange | None) -> FixContext:
    lanes, tree, analyzer = state.lanes, state.tree, state.lanes.analyzer
    supported = set(release_paths(analyzer, tree))
    release = cache(lambda: lane_view(analyzer, lanes.release, tree, lanes.tag) if lanes.release else None)

    def release_view(path: str) -> View | None:
        return release() if path in supported else None

    files, comparison = Edits(tree), range_views(analyzer, state.span, tree)
    gate: GateFunction | Fallbacks
    if lanes.tag and analyzer.gates:
        gate = GateFunction(files, analyzer.gates, lanes.tag)
    else:
        gate = Fallbacks(Versions(analyzer, state.span, release, comparison.new), declared)
    return FixContext(files, comparison, state.of_range.findings, gate, release_view)


def _written(work: FixContext, root: Path, path: str, fixes: tuple[Fix, ...]) -> SourceFile:
    if not (root / path).resolve().is_relative_to(root.resolve()):
        raise UnsafeEdit(f"`{path}` links to a file outside the repository")
    return rewrite(work, path, [change for fix in fixes for change in fix.changes if change.path == path])


def _with_sources(tree: Tree, sources: dict[str, SourceFile]) -> Tree:
    return tree.with_files({path: source.data for path, source in sources.items()})


def _with_groups(tree: Tree, groups: Sequence[Contribution]) -> Tree:
    return _with_sources(tree, {source.path: source for group in groups for source in group.sources})


def _review(finding: Finding, note: ReviewNote) -> Finding:
    scope = finding.scope if note.path == finding.file else ""
    moved = replace(finding.at_line(note.line), file=note.path, scope=scope, severity=Severity.REVIEW, raises="")
    return moved.worded(finding.change, note.effect)
