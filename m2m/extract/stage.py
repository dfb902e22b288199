"""The order of an extraction: plan, build, compare, validate, propose."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import asdict, replace

from m2m.extract import branch, inspection, lines, proposal, request, validation
from m2m.extract.applier import Bench, Step
from m2m.extract.model import Extraction, Plan, State
from m2m.extract.planner import Planner
from m2m.extract.request import Request, Source
from m2m.extract.stop import Record, Stop, folder_name
from m2m.git import Repo, compose
from m2m.git.scratch import Scratch
from m2m.project import Project
from m2m.publish.identity import author
from m2m.publish.pulls import Publication, Standing
from m2m.publish.repositories import Hub
from m2m.report.files import BODY, output_folder
from m2m.report.model import to_json
from m2m.report.words import short
from m2m.util.errors import InputError, RunError
from m2m.util.files import write_atomic

JSON = "extraction.json"


@dataclass(frozen=True, kw_only=True)
class Options:
    dry_run: bool = False
    tests: bool = True
    pr: bool = False
    out: Path | None = None


@dataclass(frozen=True)
class Outcome:
    extraction: Extraction
    body: Path | None = None
    publication: Publication | None = None


def extract(project: Project, asked: Request, options: Options) -> Outcome:
    hub = _check_options(project, options)
    source = Source.open(project, asked.source)
    with nullcontext() if options.dry_run else project.exclusive(), _scratch(project, [source.repo]) as scratch:
        bench, plan = _plan(project, scratch, source, asked, options.dry_run)
        if not plan.commits:
            return Outcome(Extraction(**asdict(plan), state=State.NOTHING_TO_DO))
        if options.dry_run:
            *_, last = bench.replay(plan.chosen)
            files = () if plan.conflicts else inspection.compare(bench, plan, last.tree)
            return Outcome(Extraction(**asdict(plan), state=State.PLANNED, files=files))
        stop = Stop.of(project, plan.branch)
        if stop and (stop.record.plan.base, stop.record.plan.chosen) != (plan.base, plan.chosen):
            raise InputError(
                f"Another extraction to {plan.branch} is stopped at a conflict.",
                "Finish it with --continue, end it with --abandon, or give --branch another name.",
            )
        return _Run(project, options, hub, source, bench, plan).go(stop, resume=False)


def resume(project: Project, name: str | None, address: str | None, options: Options) -> Outcome:
    """Go on after a person has resolved the conflict. `address` is needed only if the source has moved."""
    hub = _check_options(project, options)
    with project.exclusive():
        stop = Stop.find(project, name)
        stop.check_whole()
        plan, source = stop.record.plan, Source.open(project, address or stop.record.source)
        heads = [source.resolve(commit) for commit in (plan.tip, *(pick.commit for pick in reversed(plan.commits)))]
        with _scratch(project, [source.repo, stop.checkout]) as scratch:
            bench = Bench(scratch, plan.base, heads)
            _complete(project, source, bench, heads[1:])
            return _Run(project, options, hub, source, bench, plan).go(stop, resume=True)


def abandon(project: Project, name: str | None) -> Outcome:
    with project.exclusive():
        stop = Stop.find(project, name)
        kept = stop.abandon()
    return Outcome(Extraction(**asdict(stop.record.plan), state=State.ABANDONED, folder=str(kept) if kept else None))


def _check_options(project: Project, options: Options) -> Hub | None:
    """Refuse what would otherwise fail only after the branch is made."""
    if options.dry_run:
        return None
    validation.commands(project)
    author(project)
    output_folder(project, options.out)
    return Hub.open(project) if options.pr else None


@contextmanager
def _scratch(project: Project, lenders: Iterable[Repo]) -> Iterator[Scratch]:
    (area := project.cache / "extract").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=area, ignore_cleanup_errors=True) as folder:
        yield Scratch.create(Path(folder, project.root.name), [project.repo, *lenders])


def _plan(project: Project, scratch: Scratch, source: Source, asked: Request, dry_run: bool) -> tuple[Bench, Plan]:
    limit = project.settings.extract.max_commits
    wanted = request.wanted(asked, source, limit)
    onto, base = request.base(project, source if dry_run else None, asked.onto)
    requested = list(wanted.requested)
    tip = source.tip(asked.tip, requested)
    with project.progress.step("Finding the prerequisites"):
        bench = Bench(scratch, base, [tip, *scratch.run("merge-base", "--independent", *requested).split()])
        request.check(bench, wanted)
        _complete(project, source, bench, requested)
        newest = next((commit for commit in reversed(bench.commits) if commit in wanted.requested), requested[-1])
        name = f"m2m/extract-{short(newest)}" if asked.branch is None else asked.branch.strip()
        branch.check_name(project.repo, name)
        notices = ("The source is a shallow clone, so older prerequisites are out of sight.",) * source.is_shallow
        outline = Plan(
            source=source.name, source_web=source.web, tip=tip, onto=onto, base=base, branch=name, notices=notices
        )
        return bench, Planner(bench, wanted, limit).plan(outline)


def _complete(project: Project, source: Source, bench: Bench, commits: list[str]) -> None:
    """Fetch in one go what partial clones lack. What stays missing is an error only if a merge needs it."""
    with suppress(RunError):
        if source.repo.partial:
            history = bench.repo.run("rev-list", "--boundary", *commits, f"^{bench.base}", "--").replace("-", "")
            source.repo.prefetch(bench.repo.lacking(history.split()))
    with suppress(RunError):
        if project.repo.attempt("config", "--bool", "remote.origin.promisor").stdout.strip() == b"true":
            Repo(project.root, partial=True).prefetch(bench.repo.lacking([bench.base]))


@dataclass(frozen=True)
class _Run:
    project: Project
    options: Options
    hub: Hub | None
    source: Source
    bench: Bench
    plan: Plan

    def go(self, stop: Stop | None, resume: bool) -> Outcome:
        standing = proposal.look(self.hub, self.plan) if self.hub else None
        head = branch.finished(self.project.repo, self.plan)
        if head is None:
            if stop and not resume:
                return self._stopped(stop)
            built = self._build(stop, standing)
            if isinstance(built, Stop):
                return self._stopped(built)
            branch.create(self.bench.repo, self.project.repo, self.plan, head := built)
        extraction = self._validated(inspection.describe(self.bench, self.plan, head))
        outcome = self._report(extraction, standing)
        if stop:
            stop.close(self.bench.repo, head)
        return outcome

    def _build(self, stop: Stop | None, standing: Standing | None) -> str | Stop:
        plan, repo = self.plan, self.bench.repo
        if not stop and standing and standing.tip and branch.carries(repo, plan, standing.tip):
            return standing.tip
        committer = branch.Committer(repo, author(self.project), self.project.settings.github.sign_off)
        head, done = plan.base, 0
        if stop:
            record = stop.record
            head = committer.commit(plan.commits[record.done], stop.resolution(), record.head, record.conflict.files)
            done = record.done + 1
        with self.project.progress.step(f"Building {plan.branch}"):
            for number, pick in enumerate(plan.commits[done:], done):
                step = self.bench.apply(compose.tree_of(repo, head), pick.commit, pick.paths)
                if step.clashes:
                    return Stop.make(self.project, repo, step, self._record(step, number, head, has_work=bool(stop)))
                head = committer.commit(pick, step.tree, head)
        return head

    def _record(self, step: Step, done: int, head: str, has_work: bool) -> Record:
        foreseen = (each for each in self.plan.conflicts if each.commit == step.commit)
        conflict = next(foreseen, None) or lines.explain(self.bench, step, self.plan.chosen, set(), set())
        return Record(
            source=self.source.storable,
            plan=self.plan,
            done=done,
            head=head,
            conflict=replace(conflict, files=tuple(sorted(step.clashes))),
            tree=step.merge.tree,
            has_work=has_work,
        )

    def _stopped(self, stop: Stop) -> Outcome:
        fields = asdict(replace(self.plan, conflicts=(stop.record.conflict,)))
        return Outcome(Extraction(**fields, state=State.STOPPED, folder=str(stop.checkout.path)))

    def _validated(self, built: Extraction) -> Extraction:
        checks, testing = validation.validate(self.project, self.bench.repo, built, self.options.tests)
        return replace(built, validation=tuple(checks), tests=testing.tests)

    def _report(self, built: Extraction, standing: Standing | None) -> Outcome:
        folder = self.options.out or self.project.private_dir / "extract" / folder_name(self.plan.branch)
        if standing:
            built = replace(built, overlaps=proposal.overlaps(standing, built))
        write_atomic(folder / JSON, to_json(built))
        write_atomic(folder / BODY, proposal.body(self.project, built))
        if standing is None:
            return Outcome(built, folder / BODY)
        done = proposal.propose(standing, built)
        return Outcome(replace(built, pr=done.pr, url=done.url), folder / BODY, done)
