"""`m2m fix`: planning the automatic edits, checking them on both lanes, and writing them."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import asdict, replace

from m2m.analysis.check import Lanes, with_release_lane
from m2m.codemod.fixing.model import identity
from m2m.codemod.fixing.results import FixReport
from m2m.codemod.fixing.rounds import Fixing
from m2m.codemod.fixing.supported import fix_supported
from m2m.codemod.fixing.tool import find_command, run_command
from m2m.codemod.fixing.trial import CheckedTree
from m2m.codemod.ledger import Ledger
from m2m.commands.brief import brief_of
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
class Choice:
    """An edit that can be left out by itself: a fix of m2m's, or one file from `fix.command`."""

    title: str
    keys: tuple[Hashable, ...]
    """The `identity` of each finding of the fix, or the file's path."""


@dataclass(frozen=True)
class _Recipe:
    """What a plan was made from, so that it can be made again with fewer edits."""

    start: CheckedTree
    raise_minimum: bool
    port: bool
    ledger: Ledger
    """The record of earlier runs."""
    from_tool: Mapping[str, tuple[str | None, bytes]] = field(default_factory=dict)
    """For each file that `fix.command` wrote: the blob that it was given, and what it made of that."""

    def fixing(self, barred: Mapping[Hashable, str]) -> Fixing:
        return fix_supported(self.start, self.raise_minimum, self.port, barred)


@dataclass(frozen=True)
class FixPlan:
    """Edits that have been checked on both lanes. `write` carries them out."""

    fixing: Fixing
    ledger: Ledger
    analysis: Analysis
    """What is left on both lanes."""
    recipe: _Recipe

    @property
    def choices(self) -> list[Choice]:
        own = [each for each in self.fixing.fixed if not each.by_command]
        titles = (f"{quote(f'{each.findings[0].file}:{each.findings[0].line}')} ({each.summary})" for each in own)
        choices = [Choice(title, tuple(map(identity, each.findings))) for title, each in zip(titles, own, strict=True)]
        return choices + [Choice(f"{quote(path)} by `fix.command`", (path,)) for path in self.recipe.from_tool]

    def without(self, project: Project, barred: Mapping[Hashable, str]) -> "FixPlan":
        """The plan made again without some choices, by their keys. `fix.command` does not run again."""
        fixing = self.recipe.fixing(barred)
        # A file that the command made from one with an edit that is now left out would bring that edit back.
        blobs, written = fixing.state.tree.blobs, self.recipe.from_tool.items()
        if files := {path: data for path, (given, data) in written if path not in barred and blobs.get(path) == given}:
            fixing.take_from_tool(files)
        return _plan(project, fixing, self.recipe)

    def with_notices(self, notices: Iterable[str]) -> "FixPlan":
        return dataclasses.replace(self, analysis=replace(self.analysis, notices=(*self.analysis.notices, *notices)))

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
    port: bool = False,
) -> FixReport:
    """Fix the findings of a range, and leave the anchor as it is.

    The range ends by default at the anchor, if the working tree has moved it.
    """
    return fix_files(project, old, new, dry_run, raise_minimum=raise_minimum, port=port)[0]


def fix_files(
    project: Project, old: str | None, new: str | None, dry_run: bool, *, raise_minimum: bool, port: bool
) -> tuple[FixReport, Tree]:
    """Like `fix`, and with the edited files, which a dry run does not write."""
    with project.exclusive():
        tree, tag = Tree.of_worktree(project.repo), project.release_tag()
        new = _moved_anchor(project) if new is None else new

        def left_at(span: Range) -> Analysis:
            return fix_mechanically(project, span, tree, tag, raise_minimum, port).state.of_range

        span, blocker = find_target(project, old, new, left_at, allow_backward=True)
        plan = plan_fixes(project, span, tree, tag, raise_minimum, port)
        if not dry_run:
            plan.write(project)
    return replace(plan.report(project, span, written=not dry_run), blocker=blocker), plan.fixing.state.tree


def fix_mechanically(
    project: Project, span: Range, downstream: Tree, tag: str | None, raise_minimum: bool = False, port: bool = False
) -> Fixing:
    """Work out m2m's own fixes in memory, without `fix.command`."""
    return _recipe(project, span, downstream, tag, raise_minimum, port).fixing({})


def plan_fixes(
    project: Project, span: Range, downstream: Tree, tag: str | None, raise_minimum: bool = False, port: bool = False
) -> FixPlan:
    """Work out all fixes, including those of `fix.command`. `tag` is where the release lane will be."""
    command = find_command(project.settings.fix, project.root) if project.settings.fix.command else None
    recipe = _recipe(project, span, downstream, tag, raise_minimum, port)
    plan = _plan(project, fixing := recipe.fixing({}), recipe)
    if command and (plan.analysis.findings or fixing.reviews):
        files, given = _run_tool(project, command, plan), fixing.state.tree.blobs
        if files:
            fixing.take_from_tool(files)
        taken = {
            p: (given.get(p), data) for p, data in files.items() if p in fixing.edits and fixing.edits[p].data == data
        }
        plan = _plan(project, fixing, dataclasses.replace(recipe, from_tool=taken))
    return plan


def _recipe(project: Project, span: Range, tree: Tree, tag: str | None, raise_minimum: bool, port: bool) -> _Recipe:
    lanes, settings = Lanes.at(analyzer_of(project), span.new, tag), project.settings.fix
    if tag is not None and raise_minimum:
        remedy = "Move the release with `m2m advance --release TAG`, or remove `[release]` from the settings."
        raise InputError(f"--raise-minimum cannot drop old versions while {tag} is the release lane.", remedy)
    start, ledger = CheckedTree(lanes, span, tree), Ledger.load(project.checkout, span)
    return _Recipe(start, raise_minimum or settings.raise_minimum, port or settings.port, ledger)


def _plan(project: Project, fixing: Fixing, recipe: _Recipe) -> FixPlan:
    state = fixing.state
    fixed = (finding for each in fixing.fixed for finding in each.findings)
    ledger = recipe.ledger.plus(fixing.edits, fixed, fixing.reviews)
    analysis = with_release_lane(analyzer_of(project), state.of_range, state.span.new, state.lanes.tag, state.tree)
    analysis = replace(analysis, notices=(*analysis.notices, *fixing.notices))
    return FixPlan(fixing, ledger, analysis, recipe)


def _run_tool(project: Project, command: list[str], plan: FixPlan) -> dict[str, bytes]:
    """Run `fix.command` in a copy of the project, so that none of its edits reaches the working tree unchecked."""
    fixing, start = plan.fixing, Start.here(project.checkout)
    report = plan.report(project, fixing.state.span, written=True)
    worklist, brief = to_json(report), brief_of(project, report, fixing.state.tree, for_tool=True)
    with scratch_copy(project, start.head, start.tree) as copy, project.progress.step("Running fix.command"):
        checked_out = Tree.of_worktree(copy.repo).blobs
        for source in fixing.edits:
            if checked_out.get(source.path) != fixing.state.tree.blobs[source.path]:
                write_atomic(copy.root / source.path, source.data)
        before = tree_id(copy.repo)
        if problem := run_command(command, copy.root, worklist, brief, project.settings.fix.timeout):
            fixing.notices.append(f"`fix.command` failed, and none of its edits was taken: {problem}.")
            return {}
        paths = changed_files(copy.repo, before, tree_id(copy.repo))
        plain = (path for path in paths if (copy.root / path).is_file() and not (copy.root / path).is_symlink())
        files = {path: (copy.root / path).read_bytes() for path in plain if path.endswith(".py")}
    if others := [quote(path) for path in paths if path not in files and not path.endswith(".pyc")]:
        fixing.notices.append(f"m2m takes only written Python files from `fix.command`, and not {series(others, 3)}.")
    return files


def _moved_anchor(project: Project) -> str | None:
    with suppress(InputError):  # With --from, there need be no anchor.
        if (anchor := project.anchor()) != project.anchor(project.base_commit()):
            return anchor
    return None
