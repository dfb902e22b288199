"""Compares a built branch with its plan and with the source's tip."""

from msgspec.structs import asdict, replace

from m2m.extract import branch
from m2m.extract.applier import AppliedCommit, CommitApplier
from m2m.extract.model import CitedCommit, Extraction, ExtractionPlan, ExtractionState, FileState
from m2m.extract.names import MissingNames
from m2m.git.changes import file_history
from m2m.git.merge import Merge
from m2m.git.snapshot import changed_files

_MAX_LATER_COMMITS = 20
_FOLLOWED_FILES = 500


def describe(applier: CommitApplier, plan: ExtractionPlan, head: str) -> Extraction:
    """Return what the branch at `head` holds: its files, the user's own commits, and the names still undefined."""
    log = branch.history(applier.repo, plan.base, head)
    made, added = log[: len(plan.commits)], log[len(plan.commits) :]
    # A person's resolutions and later commits may have defined a name, or lost one.
    parents, names = [plan.base, *(each.commit for each in made)], MissingNames(applier)
    ends = [head if added else each.commit for each in made]
    undefined = {
        (name.file, name.name): name
        for pick, parent, end in zip(plan.commits, parents, ends, strict=False)
        for name in names.undefined(
            AppliedCommit(pick.commit, applier.patch(pick.commit, pick.paths), parent, Merge(end), end)
        )
    }
    files = compare(applier, plan, head)
    return Extraction(
        **asdict(replace(plan, conflicts=(), undefined=tuple(undefined.values()), unread=names.unread())),
        state=ExtractionState.BUILT,
        head=head,
        resolved=tuple(pick.commit for pick, each in zip(plan.commits, made, strict=True) if each.was_resolved),
        added=tuple(applier.cite(each.commit, "it was added to the branch") for each in added),
        files=files,
        later=_later(applier, plan, [file.path for file in files if not file.matches_tip]),
    )


def compare(applier: CommitApplier, plan: ExtractionPlan, head: str) -> tuple[FileState, ...]:
    """Return each file that the branch changes, and whether it is the same at the source's tip."""
    differing = set(changed_files(applier.repo, head, plan.tip))
    return tuple(FileState(path, path not in differing) for path in changed_files(applier.repo, plan.base, head))


def _later(applier: CommitApplier, plan: ExtractionPlan, paths: list[str]) -> tuple[CitedCommit, ...]:
    """Return the source's first commits to `paths` after the feature. They are the likeliest to hold its fixes."""
    revisions = [plan.tip, f"^{plan.base}", *(f"^{pick.commit}" for pick in plan.commits)]
    commits = file_history(applier.repo, revisions, paths[:_FOLLOWED_FILES]) if paths else []
    return tuple(
        applier.cite(commit, "the source's tip also has it in these files")
        for commit in commits[::-1][:_MAX_LATER_COMMITS]
    )
