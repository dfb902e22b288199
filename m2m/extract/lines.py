"""Tracing a conflict to the commits that wrote the lines in question."""

from collections.abc import Iterator, Mapping, Set

from m2m.extract.applier import AppliedCommit, CommitApplier, Paths
from m2m.extract.model import Conflict
from m2m.git import GitError
from m2m.git.changes import file_history, line_history
from m2m.git.diff import blob_hunks
from m2m.git.merge import Unmerged
from m2m.git.scratch import has_content

_NAMED = 3


def suspects(applier: CommitApplier, step: AppliedCommit) -> Iterator[str]:
    """The earlier commits of the source whose absence may be the cause of a step's conflicts, likeliest first."""
    parents = applier.commits[step.commit].parents
    for file in step.merge.unmerged if parents else ():
        yield from _suspects_in(applier, step, parents[0], file)


def explain(
    applier: CommitApplier, step: AppliedCommit, chosen: Mapping[str, Paths], excluded: Set[str], on_base: Set[str]
) -> Conflict:
    missing = []
    for commit in dict.fromkeys(suspects(applier, step)):
        if commit in excluded:
            missing.append((0, commit, "it was excluded"))
        elif chosen.get(commit):
            missing.append((0, commit, "only some of its paths are carried"))
        elif applier.is_merge(commit):
            missing.append((1, commit, "it is a merge that changed those lines itself"))
        elif commit not in chosen and commit not in on_base:
            missing.append((2, commit, "it changed those lines, but carrying it does not end the conflict"))
    missing.sort(key=lambda entry: entry[0])
    own = file_history(applier.repo, [applier.base, f"^{step.commit}"], step.clashes, f"--max-count={_NAMED}")
    return Conflict(
        commit=step.commit,
        files=tuple(sorted(step.clashes)),
        missing=tuple(applier.mention(commit, reason) for _, commit, reason in missing[:_NAMED]),
        diverged=tuple(applier.mention(commit, "it changed the same files on the base") for commit in own),
    )


def _suspects_in(applier: CommitApplier, step: AppliedCommit, parent: str, file: Unmerged) -> Iterator[str]:
    repo, revisions = applier.repo, [parent, f"^{applier.base}"]
    # A merge follows the base's renames, so the source may know the file by another name.
    path = next((each.path for each in step.patch.files if file.before and each.old == file.before), file.path)
    if file.ours is None:
        yield from file_history(repo, revisions, [path], "--full-history")[-1:]
    for spans in _contested_lines(applier, file):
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


def _contested_lines(applier: CommitApplier, file: Unmerged) -> list[list[range]]:
    """In the file as the commit found it: the lines that it edits and the base lacks, then those next to its edits."""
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
