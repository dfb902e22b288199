"""Finds out whether the base already has a source commit under another SHA, as after a cherry-pick."""

from functools import cache, cached_property

from m2m.extract import provenance
from m2m.extract.applier import CommitApplier
from m2m.git.changes import file_history, patch_ids
from m2m.git.merge import merge_trees

_MAX_COMPARED = 200
"""How many of the base's commits to a file are compared with a source commit, newest first."""


class BaseCopies:
    """`find(commit)` returns the base's copy of a source commit, or None if it has none or reverted it."""

    def __init__(self, applier: CommitApplier) -> None:
        self.applier = applier
        self.find = cache(self._find)

    def _find(self, commit: str) -> str | None:
        copy = self._copies.get(commit) or self._original(commit) or self._same_patch(commit)
        return copy if copy and not self._was_undone(copy) else None

    @cached_property
    def _copies(self) -> dict[str, str]:
        """Map each source commit to the base's commit whose message says that it was cherry-picked whole."""
        others = (f"^{head}" for head in self.applier.heads)
        log = provenance.log(self.applier.repo, "--reverse", "--grep=cherry picked from", self.applier.base, *others)
        return {source: each.commit for each in log if not each.is_limited for source in each.sources}

    def _original(self, commit: str) -> str | None:
        """Return the base's commit that `commit` was cherry-picked from, or that shares its original."""
        (logged,) = provenance.log(self.applier.repo, "-1", commit)
        for source in logged.sources:
            if source in self._copies or self.applier.repo.is_ancestor(source, self.applier.base):
                return self._copies.get(source, source)
        return None

    def _same_patch(self, commit: str) -> str | None:
        repo, files = self.applier.repo, self.applier.patch(commit, ()).files
        if not files:
            return None
        candidates = file_history(
            repo, [self.applier.base, f"^{commit}"], [files[0].path], f"--max-count={_MAX_COMPARED}"
        )
        ids = patch_ids(repo, [commit, *candidates]) if candidates else {}
        return next(
            (candidate for candidate in candidates if commit in ids and ids.get(candidate) == ids[commit]), None
        )

    def _was_undone(self, copy: str) -> bool:
        """Return whether the base has undone a commit: reverting it now would change nothing."""
        patch, tree = self.applier.patch(copy, ()), self.applier.base_tree
        revert = merge_trees(self.applier.repo, patch.after, tree, patch.before)
        return revert.tree == tree and not revert.unmerged
