"""`m2m fix`: planning the automatic edits, checking them on both lanes, and writing them."""

from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import asdict, replace

from m2m.analysis.check import Lanes, with_release_lane
from m2m.codemod.fixing.results import FixReport
from m2m.codemod.fixing.rounds import Fixing
from m2m.codemod.fixing.supported import fix_supported
from m2m.codemod.fixing.tool import find_command, run_command
from m2m.codemod.fixing.trial import CheckedTree
from m2m.codemod.ledger import Ledger
from m2m.commands.copies import scratch_copy
from m2m.commands.inputs import analyzer_of
from m2m.commands.safe import find_target
from m2m.git.history import Range
from m2m.git.snapshot import changed_files, tree_id
from m2m.model.findings import Analysis
from m2m.project import Project
from m2m.publish.start import Start
from m2m.report.build import new_report
from m2m.report.model import Report, to_json
from m2m.report.words import count, quote, series
from m2m.semantic.trees import Tree
from m2m.util.errors import InputError
from m2m.util.files import write_atomic


@dataclass(frozen=True)
class FixPlan:
    """Edits that have been checked on both lanes. `write` carries them out."""

    fixing: Fixing
    ledger: Ledger
    analysis: Analysis
    """What is left on both lanes."""

    def write(self, project: Project, record: bool = True) -> None:
        # The record goes first. Its entries count only once their lines are in the files, so a kill loses no review.
        if record and self.fixing.edits.paths:
            self.ledger.save(project.checkout)
        self.fixing.edits.write(project.root)

    def track_new_files(self, project: Project) -> None:
        """Tell git of the files that `fix.command` added, since untracked files are not published."""
        if paths := [path for path in self.fixing.edits.added if (project.root / path).exists()]:
            project.repo.run("--literal-pathspecs", "add", "--intent-to-add", "--", *paths)

    def told_in(self, report: Report) -> Report:
        """The report, with a notice of how many findings were fixed."""
        fixed = {finding for each in self.fixing.fixed for finding in each.findings}
        notice = f"`m2m fix` fixed {count(len(fixed), 'finding')} in {count(len(self.fixing.edits.paths), 'file')}."
        return replace(report, notices=(*report.notices, notice)) if fixed else report

    def report(self, project: Project, span: Range, written: bool) -> FixReport:
        fixing = self.fixing
        resolved = tuple(dict.fromkeys(finding for fixed in fixing.fixed for finding in fixed.findings))
        report = self.ledger.with_reviews(
            project.checkout,
            new_report("fix", span, self.analysis, project.sources.web, project.release_tag()),
            fixing.state.tree,
        )
        return FixReport(
            **asdict(replace(report, resolved=resolved)),
            written=written,
            fixed=tuple(fixing.fixed),
            left=tuple(fixing.left),
            doubts=tuple(finding for finding in report.findings if finding not in self.analysis.findings),
            edited=tuple(fixing.edits.paths),
            diff=fixing.edits.diff(),
        )


def fix(
    project: Project,
    old: str | None = None,
    new: str | None = None,
    dry_run: bool = False,
    *,
    raise_minimum: bool = False,
) -> FixReport:
    """Fix the findings of a range, and leave the anchor as it is.

    The range ends by default at the anchor, if the working tree has moved it.
    """
    with project.exclusive():
        tree, tag = Tree.of_worktree(project.repo), project.release_tag()
        new = _moved_anchor(project) if new is None else new

        def left_at(span: Range) -> Analysis:
            return fix_mechanically(project, span, tree, tag, raise_minimum).state.of_range

        span, blocker = find_target(project, old, new, left_at, allow_backward=True)
        plan = plan_fixes(project, span, tree, tag, raise_minimum)
        if not dry_run:
            plan.write(project)
    return replace(plan.report(project, span, written=not dry_run), blocker=blocker)


def fix_mechanically(
    project: Project, span: Range, downstream: Tree, tag: str | None, raise_minimum: bool = False
) -> Fixing:
    """Work out m2m's own fixes in memory, without `fix.command`."""
    lanes = Lanes.at(analyzer_of(project), span.new, tag)
    if tag is not None and raise_minimum:
        remedy = "Move the release with `m2m advance --release TAG`, or remove `[release]` from the settings."
        raise InputError(f"--raise-minimum cannot drop old versions while {tag} is the release lane.", remedy)
    return fix_supported(CheckedTree(lanes, span, downstream), raise_minimum or project.settings.fix.raise_minimum)


def plan_fixes(
    project: Project, span: Range, downstream: Tree, tag: str | None, raise_minimum: bool = False
) -> FixPlan:
    """Work out all fixes, including those of `fix.command`. `tag` is where the release lane will be."""
    command = find_command(project.settings.fix, project.root) if project.settings.fix.command else None
    plan = _plan(project, fix_mechanically(project, span, downstream, tag, raise_minimum))
    if command and (plan.analysis.findings or plan.fixing.reviews):
        _run_tool(project, command, plan)
        plan = _plan(project, plan.fixing)
    return plan


def _plan(project: Project, fixing: Fixing) -> FixPlan:
    state = fixing.state
    fixed = (finding for each in fixing.fixed for finding in each.findings)
    ledger = Ledger.load(project.checkout, state.span).plus(fixing.edits, fixed, fixing.reviews)
    analysis = with_release_lane(analyzer_of(project), state.of_range, state.span.new, state.lanes.tag, state.tree)
    analysis = replace(analysis, notices=(*analysis.notices, *fixing.notices))
    return FixPlan(fixing, ledger, analysis)


def _run_tool(project: Project, command: list[str], plan: FixPlan) -> None:
    """Run `fix.command` in a copy of the project, so that none of its edits reaches the working tree unchecked."""
    fixing, start = plan.fixing, Start.here(project.checkout)
    worklist = to_json(plan.report(project, fixing.state.span, written=True))
    with scratch_copy(project, start.head, start.tree) as copy, project.progress.step("Running fix.command"):
        checked_out = Tree.of_worktree(copy.repo).blobs
        for source in fixing.edits:
            if checked_out.get(source.path) != fixing.state.tree.blobs[source.path]:
                write_atomic(copy.root / source.path, source.data)
        before = tree_id(copy.repo)
        if problem := run_command(command, copy.root, worklist, project.settings.fix.timeout):
            fixing.notices.append(f"`fix.command` failed, and none of its edits was taken: {problem}.")
            return
        paths = changed_files(copy.repo, before, tree_id(copy.repo))
        plain = (path for path in paths if (copy.root / path).is_file() and not (copy.root / path).is_symlink())
        files = {path: (copy.root / path).read_bytes() for path in plain if path.endswith(".py")}
    if others := [quote(path) for path in paths if path not in files and not path.endswith(".pyc")]:
        fixing.notices.append(f"m2m takes only written Python files from `fix.command`, and not {series(others, 3)}.")
    fixing.take_from_tool(files)


def _moved_anchor(project: Project) -> str | None:
    with suppress(InputError):  # With --from, there need be no anchor.
        if (anchor := project.anchor()) != project.anchor(project.base_commit()):
            return anchor
    return None
