"""Finding the commit of the base that is a source commit under another SHA."""

from functools import cache, cached_property

from m2m.extract import provenance
from m2m.extract.applier import CommitApplier
from m2m.git.changes import file_history, patch_ids
from m2m.git.merge import merge_trees

_COMPARED = 200
"""How many of the base's own commits to a file are compared with a commit, newest first."""


class Twins:
    def __init__(self, applier: CommitApplier) -> None:
        self.applier = applier
        self.of = cache(self._find)

    def _find(self, commit: str) -> str | None:
        twin = self._copies.get(commit) or self._original(commit) or self._same_patch(commit)
        return twin if twin and not self._was_undone(twin) else None

    @cached_property
    def _copies(self) -> dict[str, str]:
        """By source commit, the base's commit that says it is a copy of all of it."""
        others = (f"^{head}" for head in self.applier.heads)
        log = provenance.log(self.applier.repo, "--reverse", "--grep=cherry picked from", self.applier.base, *others)
        return {source: each.commit for each in log if not each.is_limited for source in each.sources}

    def _original(self, commit: str) -> str | None:
        """The source may have copied the commit from the base, or both from a third."""
        (logged,) = provenance.log(self.applier.repo, "-1", commit)
        for source in logged.sources:
            if source in self._copies or self.applier.repo.is_ancestor(source, self.applier.base):
                return self._copies.get(source, source)
        return None

    def _same_patch(self, commit: str) -> str | None:
        repo, files = self.applier.repo, self.applier.patch(commit, ()).files
        if not files:
            return None
        rivals = file_history(repo, [self.applier.base, f"^{commit}"], [files[0].path], f"--max-count={_COMPARED}")
        ids = patch_ids(repo, [commit, *rivals]) if rivals else {}
        return next((rival for rival in rivals if commit in ids and ids.get(rival) == ids[commit]), None)

    def _was_undone(self, twin: str) -> bool:
        """Whether reverting it would change nothing, however its revert was worded."""
        patch, tree = self.applier.patch(twin, ()), self.applier.base_tree
        revert = merge_trees(self.applier.repo, patch.after, tree, patch.before)
        return revert.tree == tree and not revert.unmerged
