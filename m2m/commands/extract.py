"""The steps of an extraction: plan, build the branch, compare it with the source, validate it, open the PR."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import asdict, replace

from m2m.commands.inputs import stage_of, templates_of
from m2m.commands.publish import open_repositories
from m2m.config import Settings
from m2m.extract import branch, conflicts, inspection, proposal, request, validation
from m2m.extract.applier import AppliedCommit, CommitApplier
from m2m.extract.model import Extraction, ExtractionPlan, ExtractionState
from m2m.extract.outcome import ExtractionOutcome
from m2m.extract.planner import Planner
from m2m.extract.request import ExtractRequest, SourceRepo
from m2m.extract.stop import StoppedExtraction, StopRecord, folder_name
from m2m.git import Repo, compose
from m2m.git.scratch import Scratch
from m2m.project import Project
from m2m.publish.identity import author
from m2m.publish.pulls import RemoteState
from m2m.publish.repositories import Repositories
from m2m.report.files import BODY, output_folder
from m2m.report.model import to_json
from m2m.report.words import short
from m2m.testrun.stage import run_reached
from m2m.util.cache import cache_folder
from m2m.util.errors import InputError, RunError
from m2m.util.files import write_atomic
from m2m.util.progress import Progress

JSON = "extraction.json"


@dataclass(frozen=True, kw_only=True)
class ExtractOptions:
    dry_run: bool = False
    tests: bool = True
    pr: bool = False
    out: Path | None = None


def open_project(folder: Path, progress: Progress) -> Project:
    """Open the downstream, which may be a bare repository: planning needs no working tree."""
    repo = Repo(folder)
    if repo.attempt("rev-parse", "--is-bare-repository").stdout.strip() == b"true":
        return Project(Repo(repo.common_dir()), Settings(), cache_folder(), progress)
    return Project.open(folder, None, progress)


def extract(project: Project, asked: ExtractRequest, options: ExtractOptions) -> ExtractionOutcome:
    repositories = _check_options(project, options)
    source = SourceRepo.open(project.checkout, project.cache, asked.source)
    with nullcontext() if options.dry_run else project.exclusive(), _scratch(project, [source.repo]) as scratch:
        applier, plan = _plan(project, scratch, source, asked, options.dry_run)
        if not plan.commits:
            return ExtractionOutcome(Extraction(**asdict(plan), state=ExtractionState.NOTHING_TO_DO))
        if options.dry_run:
            *_, last = applier.replay(plan.chosen)
            files = () if plan.conflicts else inspection.compare(applier, plan, last.tree)
            return ExtractionOutcome(Extraction(**asdict(plan), state=ExtractionState.PLANNED, files=files))
        stop = StoppedExtraction.of(project.checkout, plan.branch)
        if stop and (stop.record.plan.base, stop.record.plan.chosen) != (plan.base, plan.chosen):
            raise InputError(
                f"Another extraction to {plan.branch} is stopped at a conflict.",
                "Finish it with --continue, end it with --abandon, or give --branch another name.",
            )
        return _Run(project, options, repositories, source, applier, plan).finish(stop, resume=False)


def resume(project: Project, name: str | None, address: str | None, options: ExtractOptions) -> ExtractionOutcome:
    """Continue after the user has resolved a conflict. `address` is needed only if the source has moved."""
    repositories = _check_options(project, options)
    with project.exclusive():
        stop = StoppedExtraction.find(project.checkout, name)
        stop.require_checkout()
        plan, source = stop.record.plan, SourceRepo.open(project.checkout, project.cache, address or stop.record.source)
        heads = [source.resolve(commit) for commit in (plan.tip, *(pick.commit for pick in reversed(plan.commits)))]
        with _scratch(project, [source.repo, stop.checkout]) as scratch:
            applier = CommitApplier(scratch, plan.base, heads)
            _fetch_missing_objects(project, source, applier, heads[1:])
            return _Run(project, options, repositories, source, applier, plan).finish(stop, resume=True)


def abandon(project: Project, name: str | None) -> ExtractionOutcome:
    with project.exclusive():
        stop = StoppedExtraction.find(project.checkout, name)
        kept = stop.abandon()
    return ExtractionOutcome(
        Extraction(**asdict(stop.record.plan), state=ExtractionState.ABANDONED, folder=str(kept) if kept else None)
    )


def _check_options(project: Project, options: ExtractOptions) -> Repositories | None:
    """Refuse bad settings before the branch is made. Returns the GitHub repositories if `--pr` was given."""
    if options.dry_run:
        return None
    validation.commands(project.settings.extract)
    author(project.repo, project.settings.github)
    output_folder(project.checkout, options.out)
    return open_repositories(project) if options.pr else None


@contextmanager
def _scratch(project: Project, object_sources: Iterable[Repo]) -> Iterator[Scratch]:
    (area := project.cache / "extract").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=area, ignore_cleanup_errors=True) as folder:
        yield Scratch.create(Path(folder, project.root.name), [project.repo, *object_sources])


def _plan(
    project: Project, scratch: Scratch, source: SourceRepo, asked: ExtractRequest, dry_run: bool
) -> tuple[CommitApplier, ExtractionPlan]:
    limit = project.settings.extract.max_commits
    wanted = request.wanted(asked, source, limit)
    onto, base = request.base(project.checkout, source if dry_run else None, asked.onto)
    requested = list(wanted.requested)
    tip = source.tip(asked.tip, requested)
    with project.progress.step("Finding the prerequisites"):
        applier = CommitApplier(scratch, base, [tip, *scratch.run("merge-base", "--independent", *requested).split()])
        request.check(applier, wanted)
        _fetch_missing_objects(project, source, applier, requested)
        newest = next((commit for commit in reversed(applier.commits) if commit in wanted.requested), requested[-1])
        name = f"m2m/extract-{short(newest)}" if asked.branch is None else asked.branch.strip()
        branch.check_name(project.repo, name)
        notices = ("The source is a shallow clone, so older prerequisites cannot be found.",) * source.is_shallow
        outline = ExtractionPlan(
            source=source.name, source_web=source.web, tip=tip, onto=onto, base=base, branch=name, notices=notices
        )
        return applier, Planner(applier, wanted, limit).plan(outline)


def _fetch_missing_objects(project: Project, source: SourceRepo, applier: CommitApplier, commits: list[str]) -> None:
    """Fetch in one request what partial clones lack. A failure matters only if a merge needs the object."""
    with suppress(RunError):
        if source.repo.partial:
            history = applier.repo.run("rev-list", "--boundary", *commits, f"^{applier.base}", "--").replace("-", "")
            source.repo.prefetch(applier.repo.lacking(history.split()))
    with suppress(RunError):
        if project.repo.attempt("config", "--bool", "remote.origin.promisor").stdout.strip() == b"true":
            Repo(project.root, partial=True).prefetch(applier.repo.lacking([applier.base]))


@dataclass(frozen=True)
class _Run:
    project: Project
    options: ExtractOptions
    repositories: Repositories | None
    source: SourceRepo
    applier: CommitApplier
    plan: ExtractionPlan

    def finish(self, stop: StoppedExtraction | None, resume: bool) -> ExtractionOutcome:
        remote = proposal.fetch_remote(self.repositories, self.plan) if self.repositories else None
        head = branch.finished(self.project.repo, self.plan)
        if head is None:
            if stop and not resume:
                return self._stopped(stop)
            built = self._build(stop, remote)
            if isinstance(built, StoppedExtraction):
                return self._stopped(built)
            branch.create(self.applier.repo, self.project.repo, self.plan, head := built)
        extraction = self._validated(inspection.describe(self.applier, self.plan, head))
        outcome = self._report(extraction, remote)
        if stop:
            stop.close(self.applier.repo, head)
        return outcome

    def _build(self, stop: StoppedExtraction | None, remote: RemoteState | None) -> str | StoppedExtraction:
        plan, repo = self.plan, self.applier.repo
        if not stop and remote and remote.tip and branch.carries(repo, plan, remote.tip):
            return remote.tip
        committer = branch.Committer(
            repo, author(self.project.repo, self.project.settings.github), self.project.settings.github.sign_off
        )
        head, done = plan.base, 0
        if stop:
            record = stop.record
            head = committer.commit(plan.commits[record.done], stop.resolution(), record.head, record.conflict.files)
            done = record.done + 1
        with self.project.progress.step(f"Building {plan.branch}"):
            for number, pick in enumerate(plan.commits[done:], done):
                step = self.applier.apply(compose.tree_of(repo, head), pick.commit, pick.paths)
                if step.conflict_counts:
                    return StoppedExtraction.make(
                        self.project.checkout, repo, step, self._record(step, number, head, has_work=bool(stop))
                    )
                head = committer.commit(pick, step.tree, head)
        return head

    def _record(self, step: AppliedCommit, done: int, head: str, has_work: bool) -> StopRecord:
        foreseen = (each for each in self.plan.conflicts if each.commit == step.commit)
        conflict = next(foreseen, None) or conflicts.explain(self.applier, step, self.plan.chosen, set(), set())
        return StopRecord(
            source=self.source.storable,
            plan=self.plan,
            done=done,
            head=head,
            conflict=replace(conflict, files=tuple(sorted(step.conflict_counts))),
            tree=step.merge.tree,
            has_work=has_work,
        )

    def _stopped(self, stop: StoppedExtraction) -> ExtractionOutcome:
        fields = asdict(replace(self.plan, conflicts=(stop.record.conflict,)))
        return ExtractionOutcome(Extraction(**fields, state=ExtractionState.STOPPED, folder=str(stop.checkout.path)))

    def _validated(self, built: Extraction) -> Extraction:
        project = self.project
        tests = partial(run_reached, stage_of(project)) if self.options.tests else None
        checks, testing = validation.validate(
            project.checkout, project.settings.extract, self.applier.repo, built, tests
        )
        return replace(built, validation=tuple(checks), tests=testing.tests)

    def _report(self, built: Extraction, remote: RemoteState | None) -> ExtractionOutcome:
        folder = self.options.out or self.project.private_dir / "extract" / folder_name(self.plan.branch)
        if remote:
            built = replace(built, overlaps=proposal.overlaps(remote, built, self.project.settings.extract.max_pulls))
        write_atomic(folder / JSON, to_json(built))
        write_atomic(folder / BODY, proposal.body(templates_of(self.project), built))
        if remote is None:
            return ExtractionOutcome(built, folder / BODY)
        done = proposal.propose(remote, templates_of(self.project), built)
        return ExtractionOutcome(replace(built, pr=done.pr, url=done.url), folder / BODY, done)
