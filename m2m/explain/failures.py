"""Evidence from an earlier run: an edit to a test that failed, or to code that its error names, has that cause."""

from collections.abc import Sequence

from m2m.explain.code import words
from m2m.explain.model import Attribution, Edit, is_distinctive
from m2m.git.history import Range
from m2m.model.testing import Evidence, FailureGroup
from m2m.report.model import Basis
from m2m.report.words import quote
from m2m.report.worklist import subject_of


def attribute_failures(edits: Sequence[Edit], groups: Sequence[FailureGroup], span: Range) -> None:
    """The cause is only likely: that the edit fixes the failure shows when the tests run again."""
    commits = {commit.sha: commit for commit in span.commits}
    for edit in edits:
        if edit.attributions or edit.is_cosmetic:
            continue
        for group in groups:
            if (commit := commits.get(group.commit or "")) and (test := _mended(edit, group)):
                traced = "bisected" if group.evidence is Evidence.BISECTED else "traced"
                why = f"Before the edit {quote(test.rpartition('::')[2])} failed, and was {traced} to that change"
                detail = f"“{subject_of(commit.subject)}”"
                edit.attributions.append(
                    Attribution(
                        commit=commit.sha, pr=commit.pr, basis=Basis.FAILURE, detail=detail, why=why, likely=True
                    )
                )


def _mended(edit: Edit, group: FailureGroup) -> str | None:
    """A failed test that the edit changes, or any of the group if its error has a name that the edit changes."""
    own = "::".join([edit.file.old_path, *edit.old_scope.split(".")])
    edited = (test for test in group.tests if test.partition("[")[0] == own)
    is_named = any(map(is_distinctive, words([group.error]) & (edit.gained | edit.lost)))
    return next(edited, group.tests[0] if is_named and group.tests else None)
