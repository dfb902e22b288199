"""Choosing the commits to carry: add one wherever a trial fails, then drop each that the trial can do without."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from m2m.extract import lines
from m2m.extract.applier import AppliedCommit, CommitApplier, Paths
from m2m.extract.model import ExtractionPlan, Pick, Role
from m2m.extract.names import MissingNames
from m2m.extract.twins import Twins
from m2m.report.words import quote, series, short
from m2m.util.errors import InputError


@dataclass(frozen=True)
class Wanted:
    """What the user asked for, as commits of the source."""

    requested: Mapping[str, str]
    """The reason for each."""
    excluded: Set[str]
    paths: Mapping[str, Paths]
    """The limits on commits, whether they are requested or turn out to be needed."""


class Planner:
    def __init__(self, applier: CommitApplier, wanted: Wanted, max_commits: int) -> None:
        self.applier = applier
        self.wanted = wanted
        self.max_commits = max_commits
        self.twins = Twins(applier)
        self.names = MissingNames(applier)
        self.chosen: dict[str, Paths] = {}
        self.skipped: dict[str, str] = {}
        """The reason for each commit that was requested or needed, and is not carried."""
        # Each iterator resumes where it stopped: a suspect that was taken or refused once needs no second look.
        self._suspects = cache(lambda step: lines.suspects(applier, step))

    def plan(self, outline: ExtractionPlan) -> ExtractionPlan:
        for commit in self.wanted.requested:
            self._take(commit)
        while self._grow():
            pass
        self._prune()
        self._skip_idle()
        reasons = {**self._prune(), **self.wanted.requested}
        steps = list(self.applier.replay(self.chosen))
        shown = {*self.wanted.requested, *self.wanted.excluded}
        skipped = dict.fromkeys(sorted(self.wanted.excluded), "it was excluded") | self.skipped
        on_base = self.skipped.keys() - self.wanted.excluded
        return replace(
            outline,
            commits=tuple(self._pick(step, reasons[step.commit]) for step in steps),
            skipped=tuple(self.applier.mention(commit, why) for commit, why in skipped.items() if commit in shown),
            conflicts=tuple(
                lines.explain(self.applier, step, self.chosen, self.wanted.excluded, on_base)
                for step in steps
                if step.clashes
            ),
            undefined=tuple(name for step in steps for name in self.names.undefined(step)),
            unread=self.names.unread(),
        )

    def _take(self, commit: str) -> bool:
        """Add a commit to the plan, unless something speaks against it."""
        if commit in self.chosen or commit in self.skipped:
            return False
        if obstacle := self._obstacle(commit):
            self.skipped[commit] = obstacle
            return False
        if len(self.chosen) >= self.max_commits:
            raise InputError(
                f"The feature and its prerequisites come to more than {self.max_commits} commits.",
                "Choose a newer base with --onto, narrow it with --path or --exclude, or raise `extract.max_commits`.",
            )
        self.chosen[commit] = self.wanted.paths.get(commit, ())
        return True

    def _obstacle(self, commit: str) -> str:
        if commit in self.wanted.excluded:
            return "it was excluded"
        if commit not in self.applier.commits:
            return "it is already in the base's history"
        if self.applier.is_merge(commit) or commit in self.applier.repo.boundaries:
            return "it is not a change to one known parent"
        if not self.applier.patch(commit, paths := self.wanted.paths.get(commit, ())).files:
            return "it changes nothing under the given paths" if paths else "it changes nothing"
        if twin := self.twins.of(commit):
            return f"the base already has it as {short(twin)}"
        return ""

    def _grow(self) -> bool:
        """Add the likeliest cure for the first trouble that has one. Conflicts go first, being cheaper to find."""
        for step in self.applier.replay(self.chosen):
            if step.clashes and any(map(self._take, self._suspects(step))):
                return True
        for step in self.applier.replay(self.chosen):
            for need in self.names.missing(step):
                if (definer := self.names.definer(step, need)) and self._take(definer):
                    return True
        return False

    def _prune(self) -> dict[str, str]:
        """Drop each prerequisite whose absence does no harm. The harm of the others is their reason."""
        reasons: dict[str, str] = {}
        while True:
            before = len(self.chosen)
            for commit in reversed(self.applier.commits):
                if commit in self.chosen and commit not in self.wanted.requested:
                    reasons[commit] = self._harm_without(commit)
                    if not reasons[commit]:
                        del self.chosen[commit]
            if len(self.chosen) == before:
                return reasons

    def _harm_without(self, commit: str) -> str:
        steps = {step.commit: step for step in self.applier.replay(self.chosen)}
        for step in self.applier.replay({other: paths for other, paths in self.chosen.items() if other != commit}):
            usual, user = steps[step.commit], self.applier.label(step.commit)
            if step is usual:
                continue
            if files := [file for file, number in step.clashes.items() if number > usual.clashes.get(file, 0)]:
                return f"{user} builds on its lines, and conflicts without it in {series(map(quote, files), 2)}"
            if needs := [need for need in self.names.missing(step) if need not in self.names.missing(usual)]:
                names = series((quote(need.name) for need in needs), 2)
                return f"it defines {names}, which {user} uses in {quote(f'{needs[0].file}:{needs[0].line}')}"
        return ""

    def _skip_idle(self) -> None:
        """Skip a commit that changes nothing, and a run that conflicts only because the base has it squashed."""
        steps = list(self.applier.replay(self.chosen))
        for first, step in enumerate(steps):
            last = next((n for n in range(first, len(steps)) if steps[n].tree == step.start), None)
            is_squashed = step.clashes and last is not None and last > first
            for idle in steps[first : (last or first) + 1] if step.is_empty or is_squashed else ():
                self.chosen.pop(idle.commit, None)
                self.skipped[idle.commit] = "the base already has all that it changes"

    def _pick(self, step: AppliedCommit, reason: str) -> Pick:
        commit = self.applier.commits[step.commit]
        return Pick(
            commit=commit.sha,
            pr=commit.pr,
            subject=commit.subject,
            reason=reason,
            role=Role.REQUESTED if commit.sha in self.wanted.requested else Role.PREREQUISITE,
            paths=self.chosen[commit.sha],
            omitted=step.patch.omitted,
            settled=step.settled,
        )
