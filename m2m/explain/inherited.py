"""Debt from before the range: an edit that mends what an earlier upstream commit broke."""

from collections.abc import Sequence
from dataclasses import replace

from m2m.analysis.analyze import analyze_range
from m2m.explain.model import Edit
from m2m.explain.resolved import resolved_findings, tie_findings
from m2m.git.history import Range, walk
from m2m.model.changes import Kind
from m2m.project import Project
from m2m.semantic.trees import Tree

LOOK_BACK = 500
"""In commits of the upstream's main line."""


def tie_old_breaks(project: Project, span: Range, edits: Sequence[Edit], base: str) -> None:
    """Analyze the commits that lead up to the range. Only the files in question are judged, which keeps it quick."""
    pending = [edit for edit in edits if not edit.ties and edit.file.old.body and not edit.is_cosmetic]
    repo = project.upstream.repo
    line = repo.run("rev-list", "--first-parent", f"--max-count={LOOK_BACK}", span.old).split() if pending else []
    if len(line) < 2:
        return
    earlier, files = walk(repo, line[-1], span.old), {edit.file for edit in pending}
    found = analyze_range(
        project, earlier, _only(Tree.of_commit(project.repo, base), {file.old_path for file in files})
    ).findings
    found = tuple(f for f in found if f.kind is not Kind.BEHAVIOUR and any(f.line in edit.covers for edit in pending))
    if not found:
        return
    left = analyze_range(
        project, earlier, _only(Tree.of_worktree(project.repo), {file.path for file in files})
    ).findings
    mended = resolved_findings(found, left, files)
    tie_findings(pending, mended, mended)
    for edit in pending:
        edit.ties = [replace(tie, inherited=True) for tie in edit.ties]


def _only(tree: Tree, paths: set[str]) -> Tree:
    return replace(tree, blobs={path: blob for path, blob in tree.blobs.items() if path in paths})
