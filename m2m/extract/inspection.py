"""What a built branch holds, compared with the plan and with the source's tip."""

from msgspec.structs import asdict, replace

from m2m.extract import branch
from m2m.extract.applier import Bench, Step
from m2m.extract.model import Extraction, FileState, Mention, Plan, State
from m2m.extract.names import Names
from m2m.git.changes import file_history
from m2m.git.merge import Merge
from m2m.git.snapshot import changed_files

_LATER = 20
_FOLLOWED_FILES = 500


def describe(bench: Bench, plan: Plan, head: str) -> Extraction:
    log = branch.history(bench.repo, plan.base, head)
    made, added = log[: len(plan.commits)], log[len(plan.commits) :]
    # A person's resolutions and later commits may have defined a name, or lost one.
    parents, names = [plan.base, *(each.commit for each in made)], Names(bench)
    ends = [head if added else each.commit for each in made]
    undefined = {
        (name.file, name.name): name
        for pick, parent, end in zip(plan.commits, parents, ends, strict=False)
        for name in names.undefined(Step(pick.commit, bench.patch(pick.commit, pick.paths), parent, Merge(end), end))
    }
    files = compare(bench, plan, head)
    return Extraction(
        **asdict(replace(plan, conflicts=(), undefined=tuple(undefined.values()), unread=names.unread())),
        state=State.BUILT,
        head=head,
        resolved=tuple(pick.commit for pick, each in zip(plan.commits, made, strict=True) if each.was_resolved),
        added=tuple(bench.mention(each.commit, "it was added to the branch") for each in added),
        files=files,
        later=_later(bench, plan, [file.path for file in files if not file.matches_tip]),
    )


def compare(bench: Bench, plan: Plan, head: str) -> tuple[FileState, ...]:
    """Each file that the branch changes, and whether the source's tip has the same."""
    differing = set(changed_files(bench.repo, head, plan.tip))
    return tuple(FileState(path, path not in differing) for path in changed_files(bench.repo, plan.base, head))


def _later(bench: Bench, plan: Plan, paths: list[str]) -> tuple[Mention, ...]:
    """The first commits to these files after the feature, where its fixes are likeliest to be."""
    revisions = [plan.tip, f"^{plan.base}", *(f"^{pick.commit}" for pick in plan.commits)]
    commits = file_history(bench.repo, revisions, paths[:_FOLLOWED_FILES]) if paths else []
    return tuple(
        bench.mention(commit, "the source's tip also has it in these files") for commit in commits[::-1][:_LATER]
    )
