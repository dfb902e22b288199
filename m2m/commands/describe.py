"""`m2m describe`: choosing the diff and the upstream range to describe."""

from collections.abc import Sequence

from m2m.codemod.ledger import Ledger
from m2m.commands.inputs import analyzer_of
from m2m.explain import describe_branch
from m2m.model.testing import FailureGroup
from m2m.project import Project
from m2m.report.model import Report
from m2m.semantic.trees import Tree


def describe(
    project: Project,
    base: str | None = None,
    old: str | None = None,
    new: str | None = None,
    failures: Sequence[FailureGroup] = (),
) -> Report:
    """The report for the diff from `base` to the working tree. The range defaults to what the branch moves."""
    start = project.fork_point(base)
    if old is None and base is not None:
        old = project.anchor(start)
    if new is None and project.anchor_pin.settings.file and project.anchor() != project.anchor(start):
        new = project.anchor()
    span = project.range(old, new, allow_backward=True)
    ledger = Ledger.load(project.checkout, span)
    tree = Tree.of_worktree(project.repo) if ledger.fixed or ledger.reviews else Tree({})
    report = describe_branch(
        analyzer_of(project), project.settings.github, span, start, automatic=ledger.automatic(tree), failures=failures
    )
    return ledger.with_reviews(project.checkout, report, tree)
