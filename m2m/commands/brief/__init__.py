"""`--format brief`: a short Markdown work order for what is left, for a person or a coding agent."""

import shlex
from collections.abc import Sequence

from m2m.commands.brief.callers import UpstreamCallers
from m2m.commands.brief.render import Brief
from m2m.commands.inputs import analyzer_of
from m2m.project import Project
from m2m.report.model import Report
from m2m.semantic.trees import Tree


def brief_of(
    project: Project, report: Report, tree: Tree | None = None, flags: Sequence[str] = (), *, for_tool: bool = False
) -> str:
    """The work order for a report. `tree` has the files that its lines refer to, and `flags` name the upstream."""
    if tree is None:
        tree = Tree.of_commit(project.repo, report.tree) if report.tree else Tree.of_worktree(project.repo)
    span = shlex.join(["--from", report.range.old, "--to", report.pin, *flags])
    checks = [f"m2m analyze {span}"]
    if not for_tool:  # The run that started the tool holds the lock, and goes on to check both lanes itself.
        checks.append(f"m2m advance --dry-run {span}")
    callers = UpstreamCallers(analyzer_of(project), report)
    return Brief(report, tree, callers.hunks, checks, project.settings.gates.equals).text(
        project.settings.fix.brief_size
    )
