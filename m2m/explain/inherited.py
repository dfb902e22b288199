"""Causes from before the range: an edit that fixes what an earlier upstream commit broke."""

from collections.abc import Sequence
from dataclasses import replace

from m2m.analysis.analyze import analyze_range
from m2m.analysis.analyzer import Analyzer
from m2m.explain.model import Edit
from m2m.explain.resolved import attribute_findings, resolved_findings
from m2m.git.history import Range, walk
from m2m.model.changes import Kind
from m2m.semantic.trees import Tree

LOOK_BACK = 500
"""How many commits of the upstream's main branch are searched."""


def attribute_old_breaks(analyzer: Analyzer, span: Range, edits: Sequence[Edit], base: str) -> None:
    """Analyze the commits that lead up to the range. Only the files in question are checked, which keeps it quick."""
    pending = [edit for edit in edits if not edit.attributions and edit.file.old.body and not edit.is_cosmetic]
    repo = analyzer.upstream.repo
    line = repo.run("rev-list", "--first-parent", f"--max-count={LOOK_BACK}", span.old).split() if pending else []
    if len(line) < 2:
        return
    earlier, files = walk(repo, line[-1], span.old), {edit.file for edit in pending}
    before = _only(Tree.of_commit(analyzer.checkout.repo, base), {file.old_path for file in files})
    found = analyze_range(analyzer, earlier, before, listing=False).findings
    found = tuple(f for f in found if f.kind is not Kind.BEHAVIOUR and any(f.line in edit.covers for edit in pending))
    if not found:
        return
    now = _only(Tree.of_worktree(analyzer.checkout.repo), {file.path for file in files})
    left = analyze_range(analyzer, earlier, now, listing=False).findings
    fixed = resolved_findings(found, left, files)
    attribute_findings(pending, fixed, fixed)
    for edit in pending:
        edit.attributions = [replace(attribution, inherited=True) for attribution in edit.attributions]


def _only(tree: Tree, paths: set[str]) -> Tree:
    return replace(tree, blobs={path: blob for path, blob in tree.blobs.items() if path in paths})
