"""Applies the source repository's commits to git trees, in a scratch repository and without a checkout."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial

from m2m.extract import neighbours
from m2m.extract.model import CitedCommit
from m2m.git import compose
from m2m.git.changes import FileChange, changed_files
from m2m.git.history import Commit, walk
from m2m.git.merge import Merge, Unmerged, merge_trees
from m2m.git.scratch import Scratch
from m2m.report.words import short

Paths = tuple[str, ...]


@dataclass(frozen=True)
class CommitPatch:
    """The change that one commit makes, perhaps limited to some paths. `before` and `after` are git trees."""

    before: str
    after: str
    files: tuple[FileChange, ...]
    omitted: Paths


@dataclass(frozen=True, eq=False)
class AppliedCommit:
    """The result of applying one commit to the tree `start`."""

    commit: str
    patch: CommitPatch
    start: str
    merge: Merge
    tree: str
    """The resulting tree. In a conflict it has the commit's side, so that planning can go on."""
    settled: Paths = ()
    conflict_counts: Mapping[str, int] = field(default_factory=dict)
    """The number of conflicts in each file that has any."""

    @property
    def is_empty(self) -> bool:
        return self.tree == self.start and not self.conflict_counts


@dataclass(frozen=True)
class _UnmergedFile:
    """What becomes of a file that git could not merge."""

    conflicts: int
    shown: compose.TreeEntry | None
    """The content to show the user in place of git's merge result, or None to keep git's."""
    forced: compose.TreeEntry | None
    """The content with each conflict resolved in favour of the commit."""


class CommitApplier:
    """Applies commits that are reachable from `heads` on top of `base`, and caches each result."""

    def __init__(self, repo: Scratch, base: str, heads: Iterable[str]) -> None:
        self.repo = repo
        self.base = base
        self.heads = tuple(dict.fromkeys(heads))
        self.commits: dict[str, Commit] = {}
        """The commits of the source that the base's history lacks, each after its parents."""
        for head in self.heads:
            if head not in self.commits:
                self.commits |= {
                    each.sha: each for each in walk(repo, base, head).commits if each.sha not in self.commits
                }
        self.base_tree = compose.tree_of(repo, base)
        self.patch = cache(self._patch)
        self.apply = cache(self._apply)

    def replay(self, chosen: Mapping[str, Paths]) -> Iterator[AppliedCommit]:
        """Apply commits to the base in the source's order, each limited to its paths."""
        tree = self.base_tree
        for commit in filter(chosen.__contains__, self.commits):
            step = self.apply(tree, commit, chosen[commit])
            tree = step.tree
            yield step

    def is_merge(self, commit: str) -> bool:
        return len(self.commits[commit].parents) > 1

    def label(self, commit: str) -> str:
        pr = self.commits[commit].pr
        return f"{short(commit)} (PR {pr})" if pr else short(commit)

    def cite(self, commit: str, reason: str) -> CitedCommit:
        """Return a commit with its subject and pull request, to be shown with `reason`."""
        if known := self.commits.get(commit):
            return CitedCommit(commit=commit, pr=known.pr, subject=known.subject, reason=reason)
        subject = self.repo.raw("rev-list", "-1", "--no-commit-header", "--format=%s", commit)
        return CitedCommit(commit=commit, subject=subject.decode(errors="replace").strip(), reason=reason)

    def _patch(self, commit: str, paths: Paths) -> CommitPatch:
        if self.repo.find_commit(f"{commit}^"):
            before, after = self.repo.run("rev-parse", f"{commit}^^{{tree}}", f"{commit}^{{tree}}").split()
        else:
            before, after = self.repo.run("mktree"), compose.tree_of(self.repo, commit)
        files = changed_files(self.repo, before, after)
        if not paths:
            return CommitPatch(before, after, tuple(files), ())
        kept = changed_files(self.repo, before, after, paths)
        limited = compose.overlay(self.repo, before, {file.path: file.new for file in kept})
        return CommitPatch(before, limited, tuple(kept), tuple(file.path for file in files if file not in kept))

    def _apply(self, tree: str, commit: str, paths: Paths) -> AppliedCommit:
        patch = self.patch(commit, paths)
        merge = merge_trees(self.repo, patch.before, tree, patch.after)
        if not merge.unmerged:
            return AppliedCommit(commit, patch, tree, merge, merge.tree)
        outcomes = {file.path: self._handle_unmerged(merge.tree, file, commit) for file in merge.unmerged}
        conflict_counts = {path: each.conflicts for path, each in outcomes.items() if each.conflicts}
        shown = compose.overlay(
            self.repo, merge.tree, {path: each.shown for path, each in outcomes.items() if each.shown}
        )
        forced = compose.overlay(self.repo, shown, {path: outcomes[path].forced for path in conflict_counts})
        merge = Merge(shown, tuple(file for file in merge.unmerged if file.path in conflict_counts))
        return AppliedCommit(
            commit,
            patch,
            tree,
            merge,
            forced,
            tuple(path for path in outcomes if path not in conflict_counts),
            conflict_counts,
        )

    def _handle_unmerged(self, tree: str, file: Unmerged, commit: str) -> _UnmergedFile:
        marked = self.repo.read_file(tree, file.path) or b""
        regions = neighbours.regions(marked)
        if not regions or file.ours is None or file.theirs is None:
            return _UnmergedFile(1, None, file.theirs)
        mode = file.ours.mode if file.before and file.before.mode == file.theirs.mode else file.theirs.mode
        store = partial(compose.store, self.repo, mode=mode)
        if (settled := neighbours.settle(file.path, marked)) is not None:
            return _UnmergedFile(0, store(settled), None)
        theirs = neighbours.resolve(marked, lambda region: region.theirs)
        return _UnmergedFile(len(regions), store(neighbours.relabel(marked, short(commit))), store(theirs))
