"""Finds the commits that cause a conflict, from the history of the conflicting lines."""

from collections.abc import Iterator, Mapping, Set

from m2m.extract.applier import AppliedCommit, CommitApplier, Paths
from m2m.extract.model import Conflict
from m2m.git import GitError
from m2m.git.changes import file_history, line_history
from m2m.git.diff import blob_hunks
from m2m.git.merge import Unmerged
from m2m.git.scratch import has_content

_MAX_CITED = 3


def likely_causes(applier: CommitApplier, step: AppliedCommit) -> Iterator[str]:
    """Yield the source's earlier commits whose absence may cause a step's conflicts, likeliest first."""
    parents = applier.commits[step.commit].parents
    for file in step.merge.unmerged if parents else ():
        yield from _likely_causes_in(applier, step, parents[0], file)


def explain(
    applier: CommitApplier, step: AppliedCommit, chosen: Mapping[str, Paths], excluded: Set[str], on_base: Set[str]
) -> Conflict:
    """Describe a conflict: its files, the source commits that seem to be missing, and the base's own changes."""
    missing = []
    for commit in dict.fromkeys(likely_causes(applier, step)):
        if commit in excluded:
            missing.append((0, commit, "it was excluded"))
        elif chosen.get(commit):
            missing.append((0, commit, "only some of its paths are carried"))
        elif applier.is_merge(commit):
            missing.append((1, commit, "it is a merge that changed those lines itself"))
        elif commit not in chosen and commit not in on_base:
            missing.append((2, commit, "it changed those lines, but carrying it does not end the conflict"))
    missing.sort(key=lambda entry: entry[0])
    own = file_history(
        applier.repo, [applier.base, f"^{step.commit}"], step.conflict_counts, f"--max-count={_MAX_CITED}"
    )
    return Conflict(
        commit=step.commit,
        files=tuple(sorted(step.conflict_counts)),
        missing=tuple(applier.cite(commit, reason) for _, commit, reason in missing[:_MAX_CITED]),
        diverged=tuple(applier.cite(commit, "it changed the same files on the base") for commit in own),
    )


def _likely_causes_in(applier: CommitApplier, step: AppliedCommit, parent: str, file: Unmerged) -> Iterator[str]:
    repo, revisions = applier.repo, [parent, f"^{applier.base}"]
    # A merge follows the base's renames, so the source may know the file by another name.
    path = next((each.path for each in step.patch.files if file.before and each.old == file.before), file.path)
    if file.ours is None:
        yield from file_history(repo, revisions, [path], "--full-history")[-1:]
    for spans in _conflicting_lines(applier, file):
        try:
            yield from line_history(repo, parent, applier.base, path, spans)
        except GitError:
            break  # git cannot follow lines through a binary version of the file, or one that no clone has.
    else:
        if _is_text(applier, file):
            return
    yield from file_history(repo, revisions, [path])


def _is_text(applier: CommitApplier, file: Unmerged) -> bool:
    sides = (file.before, file.ours, file.theirs)
    if not all(map(has_content, sides)):
        return False
    blobs = applier.repo.read_blobs(side.id for side in sides if side)
    return all(data and b"\0" not in data[:8000] for data in blobs.values())


def _conflicting_lines(applier: CommitApplier, file: Unmerged) -> list[list[range]]:
    """Return two lists of line ranges, in the file as it was before the commit.

    The first has the lines that the commit edits and the base lacks. The second adds the lines next to them.
    """
    if not (file.before and file.ours and file.theirs and _is_text(applier, file)):
        return []
    text = applier.repo.read_blobs([file.before.id])[file.before.id]
    whole = range(1, text.count(b"\n") + (not text.endswith(b"\n")) + 1)
    lacking = [hunk.removed for hunk in blob_hunks(applier.repo, file.before.id, file.ours.id)]
    edited = [hunk.removed for hunk in blob_hunks(applier.repo, file.before.id, file.theirs.id)]
    pairs = [
        (edit, other) for edit in edited for other in lacking if edit.start <= other.stop and other.start <= edit.stop
    ]
    return [
        [_common(edit, other) for edit, other in pairs],
        [_common(whole, _common(_widened(edit), _widened(other))) for edit, other in pairs],
    ]


def _common(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def _widened(lines: range) -> range:
    return range(lines.start - 1, lines.stop + 1)
