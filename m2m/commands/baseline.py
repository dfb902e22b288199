"""`m2m test baseline`: running every test at the anchor, to see whether the suite can check an upgrade."""

import msgspec

from m2m.commands.inputs import stage_of
from m2m.model.findings import Analysis
from m2m.model.testing import Condition, LaneRun, TestResult
from m2m.project import Project
from m2m.report.build import new_report, with_tests
from m2m.report.labels import labelled, noted
from m2m.report.words import short
from m2m.testrun.stage import check_settings, run_tests


class BaselineTrial(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    command: str = "test baseline"
    anchor: str
    sound: bool
    """Whether every condition is met."""
    conditions: tuple[Condition, ...]
    """Those of a verified report that concern the tests."""
    lanes: tuple[LaneRun, ...]
    tests: tuple[TestResult, ...]
    notices: tuple[str, ...]


def try_baseline(project: Project) -> BaselineTrial:
    """Test the working tree with the upstream that its anchor names. Nothing in it is changed."""
    stage = stage_of(project)
    check_settings(stage)
    anchor = project.anchor_commit()
    span = (project.sources.index.range if project.sources.index else project.upstream.walk)(anchor, anchor)
    testing = run_tests(stage, span, Analysis(), everything=True)
    report = with_tests(new_report("test baseline", span, Analysis(), "", project.release_tag()), testing)
    conditions = tuple(each for each in report.conditions if each.lane)
    return BaselineTrial(
        anchor=anchor,
        sound=all(each.met for each in conditions),
        conditions=conditions,
        lanes=report.lanes,
        tests=report.tests,
        notices=report.notices,
    )


def trial_lines(trial: BaselineTrial, width: int) -> list[str]:
    """The result as text: what was seen if all is well, and otherwise what is wrong and how to fix it."""
    if trial.sound:
        rows = [("Seen", each.seen) for each in trial.conditions if each.id in ("passed", "sound-baseline")]
        title = f"The tests run at the anchor, {short(trial.anchor)}, and can check an upgrade."
    else:
        unmet = [each for each in trial.conditions if not each.met]
        # A lane that did not finish fails its other conditions for that reason alone.
        unfinished = {each.lane for each in unmet if each.id == "finished"}
        unmet = [each for each in unmet if each.id == "finished" or each.lane not in unfinished]
        rows = [row for each in unmet for row in (("Problem", each.seen), ("", each.remedy))]
        title = f"The tests prove nothing at the anchor, {short(trial.anchor)}."
    return [title, "", *labelled(rows, width), *noted(trial.notices, width)]
