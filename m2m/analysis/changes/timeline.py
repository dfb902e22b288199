"""The upstream's files at every commit of a range, and the search for the commit to blame."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from m2m.git import Repo
from m2m.git.history import Commit, Range
from m2m.semantic.trees import Tree, is_source

Edit = tuple[str | None, str | None]
"""A file's blob before and after. None where it does not exist."""

Measure = Callable[[str], tuple[int, set[str]]]
"""Given a commit: the size of a problem there, where 0 is absent, and the files on which that answer depends."""


@dataclass(frozen=True)
class Timeline:
    """The source files that each commit of a range changes."""

    store: Repo | Tree
    """The repository that has the commits. For two releases, with one step between them, the files of the older."""
    span: Range
    last: Mapping[str, str]
    """The source files at the new end."""

    @classmethod
    def of_releases(cls, span: Range, old: Tree, new: Tree) -> "Timeline":
        """A range of releases as one step, so that none but its ends is read."""
        steps = (Commit(span.new, (span.old,), "", 0),) if span.moves else ()
        return cls(old, replace(span, commits=steps), new.blobs)

    @cached_property
    def commits(self) -> dict[str, Commit]:
        return {commit.sha: commit for commit in self.span.commits}

    @cached_property
    def edits(self) -> dict[tuple[str, str], dict[str, Edit]]:
        """What each commit changes against each of its parents."""
        if isinstance(self.store, Tree):
            before, after = self.store.blobs, self.last
            changed = sorted({path for path, _ in before.items() ^ after.items()})
            step = {path: (before.get(path), after.get(path)) for path in changed}
            return {(self.span.new, self.span.old): step} if self.span.commits else {}
        pairs = [(commit.sha, parent) for commit in self.span.commits for parent in commit.parents]
        request = "".join(f"{commit} {parent}\n" for commit, parent in pairs).encode()
        options = ("--stdin", "--always", "-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--no-ext-diff")
        fields = iter(self.store.run("diff-tree", *options, stdin=request).split("\0") if pairs else ())
        diffs: list[dict[str, Edit]] = []
        for field in fields:
            if not field.startswith(":"):
                diffs += [{}] if field else []
            elif is_source(path := next(fields)):
                old_mode, new_mode, old, new, _ = field[1:].split()
                diffs[-1][path] = (old if old_mode[:3] == "100" else None, new if new_mode[:3] == "100" else None)
        return dict(zip(pairs, diffs, strict=True))

    def own_edits(self, commit: str) -> dict[str, Edit]:
        """What a commit changes against its first parent."""
        parents = self.commits[commit].parents
        return self.edits[commit, parents[0]] if parents else {}

    def files_at(self, commit: str) -> dict[str, str]:
        """The blob of each source file at a commit of the range, or at a parent of one."""
        return {path: blob for path, blob in {**self.last, **self.undone(commit)}.items() if blob}

    def undone(self, commit: str) -> dict[str, str | None]:
        """The blobs that a commit has in place of the new end's, found by undoing what came after it."""
        files: dict[str, str | None] = {}
        while commit != self.span.new:
            child = self._children[commit]
            for path, (before, _) in self.edits[child, commit].items():
                files.setdefault(path, before)
            commit = child
        return files

    def blame(self, measure: Measure) -> str | None:
        """The commit after which a problem stays, or for one that grows, the commit that adds most to it.

        It walks back from the new end, and measures again only where a commit touches a file that matters.
        """
        commit, (size, read) = self.span.new, measure(self.span.new)
        largest, blamed, last_merge = 0, None, None
        while size and commit in self.commits and self.commits[commit].parents:
            parents = sorted(self.commits[commit].parents, key=lambda parent: parent not in self.commits)
            if same := next((p for p in parents if read.isdisjoint(self.edits[commit, p])), None):
                commit = same
                continue
            sizes = {parent: measure(parent) for parent in parents}
            parent = max(parents, key=lambda parent: sizes[parent][0])
            if size - sizes[parent][0] > largest:
                largest, blamed = size - sizes[parent][0], commit
            if not all(each[0] for each in sizes.values()):
                last_merge = commit
            commit, (size, read) = parent, sizes[parent]
        return blamed or last_merge

    @cached_property
    def _children(self) -> dict[str, str]:
        return {parent: commit for commit, parent in self.edits}
