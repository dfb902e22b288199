"""Taking out of a plan what need not run, each time with the evidence for it."""

from collections.abc import Sequence

from msgspec.structs import replace

from m2m.model.lane import Lane
from m2m.report.words import count, short
from m2m.testrun.plan import LanePlan, RunPlan
from m2m.testrun.record.choice import RecordedBump
from m2m.testrun.results import file_of, pattern
from m2m.testrun.selection.selector import SelectorAnswer

HARMLESS = "the range changes only the upstream's docs, its own tests, its CI files and comments"
UNCHANGED = "neither its upstream nor the project's code changed"
_NEW = "the record does not have it"


def by_imports(plan: RunPlan) -> RunPlan:
    """The plan, with a note of the files that `select` did not take."""
    left = len(plan.selection.known) - len(plan.selection.reasons)
    return _noted(plan, f"{count(left, 'test file')} whose imports lead to no change") if left else plan


def by_record(plan: RunPlan, recorded: RecordedBump, reasons: dict[str, str], asked: Sequence[str]) -> RunPlan:
    """The main lane with only the recorded tests that have a reason, and those that the record lacks."""
    selection, main, usage = plan.selection, plan.lanes[0], recorded.usage
    wanted = pattern(asked)
    reasons = {test: "asked for by the settings" for test in usage.tests if wanted.match(test)} | reasons
    files = {file: selection.reasons.get(file, "") for file in selection.known}
    for test in reversed(reasons):
        if file_of(test) in files:
            files[file_of(test)] = reasons[test]
    files = {file: reason for file, reason in files.items() if reason}
    spared = [test for file in selection.known for test in recorded.tests_by_file.get(file, ()) if test not in reasons]
    if not spared:
        return replace(plan, selection=replace(selection, tests=reasons))
    busy = set(map(file_of, reasons))
    note = (
        f"{len(spared):,} of {count(len(usage.tests), 'recorded test')}, which use nothing that changed "
        f"according to the record made at {short(recorded.record.upstream)}"
    )
    main = replace(
        main,
        spared=tuple(spared),
        idle=tuple(file for file in files if file not in busy and recorded.knows_whole(file)),
        state={name: tuple(sorted(test.left)) for name, test in usage.tests.items() if test.left},
        unread_state=tuple(recorded.company.unread(set(spared))),
        unpassed=tuple(name for name, test in sorted(usage.tests.items()) if not test.passed),
        unimportable=tuple(sorted(map(str, usage.unimportable))),
        left_out=(note,),
    )
    narrowed = replace(selection, reasons=files, tests=reasons, independent=False)
    return replace(plan, selection=narrowed, lanes=(main, *plan.lanes[1:]))


def by_selector(plan: RunPlan, answer: SelectorAnswer, asked: Sequence[str]) -> RunPlan:
    """The plan without what the selector removed. What it added, or `tests.always` names, stays."""
    kept, removed = pattern(map(file_of, asked)), pattern(name for name in answer.removed if "::" not in name)
    reasons = {file: why for file, why in plan.selection.reasons.items() if kept.match(file) or not removed.match(file)}
    tests = tuple(name for name in answer.removed if "::" in name and name not in asked)
    files = len(plan.selection.reasons) - len(reasons)
    plan = replace(
        plan,
        selection=replace(plan.selection, reasons=reasons),
        lanes=tuple(replace(lane, exclude=(*lane.exclude, *tests)) for lane in plan.lanes),
    )
    amounts = [count(number, what) for number, what in ((files, "test file"), (len(tests), "named test")) if number]
    return _noted(plan, f"{' and '.join(amounts)}, by the choice of `tests.selector`") if amounts else plan


def only_smoke(plan: RunPlan, chosen: dict[str, str], recorded: RecordedBump | None) -> RunPlan:
    """The plan with only the tests and files of a smoke set."""
    reasons = {file_of(name): reason for name, reason in chosen.items()}
    tests = recorded.tests_by_file if recorded else {}
    spared = tuple(test for file in reasons if file not in chosen for test in tests[file] if test not in chosen)
    lanes = (replace(plan.lanes[0], spared=spared), *plan.lanes[1:])
    selection = replace(plan.selection, reasons=reasons, tests=chosen, required=())
    plan = replace(plan, selection=selection, lanes=lanes, smoke=True)
    return _noted(plan, f"all but a smoke set, from {count(len(reasons), 'test file')}")


def reason_for(plan: RunPlan, lane: LanePlan, test: str) -> str:
    """Why a test was run. Empty for one in a file that m2m did not know of."""
    selection, file = plan.selection, file_of(test)
    if lane.lane is Lane.MAIN and test in selection.tests:
        return selection.tests[test]
    return _NEW if lane.spared and not plan.smoke and file != test else selection.reasons.get(file, "")


def _noted(plan: RunPlan, note: str) -> RunPlan:
    return replace(plan, lanes=tuple(replace(lane, left_out=(*lane.left_out, note)) for lane in plan.lanes))
