"""`m2m advance`: analyze a range, move the anchor, run the tests and write the report."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from m2m.analysis.analyze import analyze_range
from m2m.analysis.check import with_release_lane
from m2m.codemod.ledger import Ledger
from m2m.commands.copies import working_copy
from m2m.commands.inputs import analyzer_of, stage_of, templates_of
from m2m.commands.publish import Publisher
from m2m.commands.safe import find_target
from m2m.explain import describe_branch
from m2m.git.history import Range
from m2m.model.findings import Analysis
from m2m.model.lane import Lane
from m2m.model.testing import FailureGroup, Testing
from m2m.project import Project
from m2m.project.state.notes import load_notes
from m2m.publish.last_run import remember_run
from m2m.report.body import render_body
from m2m.report.build import new_report, with_tests
from m2m.report.files import output_folder, write_report
from m2m.report.model import Report
from m2m.report.verification import remember
from m2m.semantic.gates.versions import parse_version
from m2m.semantic.trees import Tree
from m2m.testrun.record.keeping import refresh
from m2m.testrun.stage import check_settings, run_tests
from m2m.util.errors import InputError, RunError

if TYPE_CHECKING:
    from m2m.codemod.gates.release_move import ReleaseMove
    from m2m.commands.fix import FixPlan


@dataclass(frozen=True, kw_only=True)
class AdvanceRequest:
    old: str | None = None
    new: str | None = None
    allow_backward: bool = False
    release: str | None = None
    """The tag to move the release lane to."""
    fix: bool = False
    port: bool = False
    """Whether the fixes include merges into copied bodies."""
    tests: bool = True
    everything: bool = False
    """Whether to run every test in place of the selection."""
    smoke: bool = False
    """Whether to run only a few tests that reach each finding and each edit."""
    dry_run: bool = False
    out: Path | None = None


@dataclass(frozen=True)
class Bumped:
    """The result of moving the anchor: the range, the findings and the report, before any test has run."""

    span: Range
    analysis: Analysis
    report: Report
    up_to_date: bool
    """Whether neither lane had anywhere to go."""
    fixes: "FixPlan | None" = None
    testing: Testing | None = None
    """The results on these very files, if the search for a safe commit has them already."""
    move: "ReleaseMove | None" = None


def advance(project: Project, request: AdvanceRequest, publisher: Publisher | None = None) -> tuple[Report, Path]:
    """Analyze, bump and test. Returns the report, and the folder that it was written to."""
    # A dry run writes nothing in the working tree, and does not replace the results of a real one.
    folder = output_folder(
        project.checkout, request.out or (project.private_dir / "dry-run" if request.dry_run else None)
    )
    start = publisher.start if publisher else None
    with project.exclusive(), working_copy(project, start, scratch=request.dry_run) as work:
        request = dataclasses.replace(request, tests=request.tests and (publisher is None or publisher.worth_testing))
        bumped = bump(work, request)
        with _as_run_error():
            if work is not project and not request.dry_run:
                _repeat_in(project, request, bumped)
            testing = None
            if request.tests and not bumped.up_to_date:
                bumped, testing = _test_and_undo(project, work, request, bumped)
            if bumped.fixes and publisher and not request.dry_run:
                bumped.fixes.track_new_files(project)
            report = start.noted_in(bumped.report) if start else bumped.report
            report = with_tests(report, testing) if testing else report
            (_write if request.dry_run else save)(project, report, folder)
    return report, folder


def bump(project: Project, request: AdvanceRequest) -> Bumped:
    """Choose the target, analyze the range and move the anchor. Only `--to safe` runs tests here."""
    tried: dict[str, Testing] = {}
    analyzed: dict[str, Analysis] = {}
    analyze = partial(_analyze, project, request, analyzed)
    test = partial(_try_out, project, request, tried) if request.tests else None
    span, blocker = find_target(project, request.old, request.new, analyze, test, request.allow_backward)
    bumped = _bump_to(project, request, span, analyzed.get(span.new))
    testing = tried.get(span.new)
    if testing and any(run.tree != bumped.report.tree for run in testing.lanes):
        testing = None
    return dataclasses.replace(bumped, report=replace(bumped.report, blocker=blocker), testing=testing)


def save(project: Project, report: Report, folder: Path) -> None:
    """Write the report, and record the run for `m2m publish` and `m2m status`."""
    _write(project, report, folder)
    remember_run(project.checkout, report)
    if report.verified:
        refresh(project.checkout, report.range.new)
    if report.moves:
        remember(project.checkout, report)


def _write(project: Project, report: Report, folder: Path) -> None:
    write_report(project.checkout, project.settings.report, report, folder)


def _bump_to(project: Project, request: AdvanceRequest, span: Range, known: Analysis | None = None) -> Bumped:
    _refuse_early(project, request, span)
    move = _release_move(project, request, span)
    up_to_date = not span.moves and move is None
    tree, tag = _start(project, move)
    fixes = None
    if request.fix and not up_to_date:
        from m2m.commands.fix import plan_fixes

        fixes = plan_fixes(project, span, tree, tag, port=request.port)
        analysis, ledger, tree = fixes.analysis, fixes.ledger, fixes.fixing.state.tree
    else:
        ledger, analysis = Ledger.load(project.checkout, span), known or analyze_range(analyzer_of(project), span, tree)
        analysis = analysis if up_to_date else with_release_lane(analyzer_of(project), analysis, span.new, tag, tree)
    if move:
        move.write(project.root)
    if fixes:
        fixes.write(project, record=not request.dry_run)
    project.move_anchor(span)
    report = _described(project, span, analysis, ledger, tree, fixes, move)
    return Bumped(span, analysis, report, up_to_date, fixes, move=move)


def _described(
    project: Project,
    span: Range,
    analysis: Analysis,
    ledger: Ledger,
    tree: Tree,
    fixes: "FixPlan | None",
    move: "ReleaseMove | None",
) -> Report:
    with _as_run_error():
        report = describe_branch(
            analyzer_of(project), project.settings.github, span, project.base_commit(), analysis, ledger.automatic(tree)
        )
    report = ledger.with_reviews(project.checkout, replace(report, command="advance"), tree)
    report = fixes.told_in(report) if fixes else report
    return move.told_in(report) if move else report


def _test_and_undo(project: Project, work: Project, request: AdvanceRequest, bumped: Bumped) -> tuple[Bumped, Testing]:
    """Run the tests. If some of m2m's edits make one worse, undo those, and run the tests on what is left."""
    if not (fixes := bumped.fixes) or not fixes.fixing.edits.paths:
        return bumped, bumped.testing or _test(work, bumped, request)
    from m2m.commands.undo import swap, without_harm

    edited = [work] if work is project or request.dry_run else [work, project]
    written, span = [Tree.of_worktree(each.repo) for each in edited], bumped.span
    testing = bumped.testing or _test(work, bumped, request)
    if (revised := without_harm(work, fixes, testing)) is None:
        return bumped, testing
    for each, tree in zip(edited, written, strict=True):
        swap(each, tree, span, fixes, revised)
    if not request.dry_run:
        revised.ledger.save(work.checkout)
    report = _described(work, span, revised.analysis, revised.ledger, revised.fixing.state.tree, revised, bumped.move)
    bumped = Bumped(span, revised.analysis, replace(report, blocker=bumped.report.blocker), False, revised)
    return bumped, _test(work, bumped, request)


def _start(project: Project, move: "ReleaseMove | None") -> tuple[Tree, str | None]:
    """The downstream's files and release tag as they are after `--release` has been applied."""
    return (move.edits.tree, move.tag) if move else (Tree.of_worktree(project.repo), project.release_tag())


def _analyze(project: Project, request: AdvanceRequest, analyzed: dict[str, Analysis], span: Range) -> Analysis:
    """The main lane's findings, after the edits that m2m itself would make."""
    tree, tag = _start(project, _release_move(project, request, span))
    if not request.fix:
        return analyzed.setdefault(span.new, analyze_range(analyzer_of(project), span, tree))
    from m2m.commands.fix import fix_mechanically

    return fix_mechanically(project, span, tree, tag, port=request.port).state.of_range


def _try_out(project: Project, request: AdvanceRequest, tried: dict[str, Testing], span: Range) -> list[FailureGroup]:
    """The main lane's new failures at a commit that may be safe. The working tree stays as it is."""
    with working_copy(project, None, scratch=True) as copy:
        bumped = _bump_to(copy, dataclasses.replace(request, dry_run=True), span)
        tried[span.new] = _test(copy, bumped, request)
    return [group for group in tried[span.new].groups if group.lane is Lane.MAIN]


def _test(project: Project, bumped: Bumped, request: AdvanceRequest) -> Testing:
    return run_tests(
        stage_of(project), bumped.span, bumped.analysis, everything=request.everything, smoke=request.smoke
    )


def _refuse_early(project: Project, request: AdvanceRequest, span: Range) -> None:
    """Raise now for bad input that a later stage would meet, before any file changes or any test runs."""
    if request.smoke and request.everything:
        raise InputError("--smoke asks for few tests, and --all for every test.", "Give only one of them.")
    project.base_commit()
    load_notes(project.state_dir)
    render_body(
        new_report("advance", span, Analysis(), project.sources.web, project.release_tag()), templates_of(project)
    )
    if request.tests:
        check_settings(stage_of(project))
    if not project.is_unpinned:
        if span.package and not parse_version(anchor := project.anchor()):
            raise InputError(
                f"The anchor in {project.anchor_pin.file} is {anchor[:12]}, and not a version of {span.package}.",
                "To move it, name the upstream by its git repository.",
            )
        with project.progress.step("Checking that the anchor can move"):
            project.anchor_pin.edits(project.root, project.anchor_for(span))


def _release_move(project: Project, request: AdvanceRequest, span: Range) -> "ReleaseMove | None":
    if request.release is None:
        return None
    from m2m.codemod.gates.release_move import plan_release_move  # It brings libcst, which is slow to import.

    return plan_release_move(analyzer_of(project), request.release, span.new)


def _repeat_in(project: Project, request: AdvanceRequest, bumped: Bumped) -> None:
    """Give the user's working tree the edits that were made in a copy of it."""
    if move := _release_move(project, request, bumped.span):
        move.write(project.root)
    if bumped.fixes:
        bumped.fixes.fixing.edits.write_where_unchanged(project.root)
    project.move_anchor(bumped.span)


@contextmanager
def _as_run_error() -> Iterator[None]:
    """Turn an `InputError` into a `RunError`: exit code 2 promises that nothing changed, and the anchor has moved."""
    try:
        yield
    except InputError as error:
        raise RunError(error.cause, error.remedy) from error
