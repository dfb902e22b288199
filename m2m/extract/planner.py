"""Chooses the commits to carry. It adds prerequisites until the feature applies, then drops those not needed."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from m2m.extract import conflicts
from m2m.extract.applier import AppliedCommit, CommitApplier, Paths
from m2m.extract.base_copies import BaseCopies
from m2m.extract.model import ExtractionPlan, Pick, Role
from m2m.extract.names import MissingNames
from m2m.report.words import quote, series, short
from m2m.util.errors import InputError


@dataclass(frozen=True)
class RequestedCommits:
    """The user's arguments, resolved to commits of the source."""

    requested: Mapping[str, str]
    """Each requested commit, with the reason to show for it."""
    excluded: Set[str]
    paths: Mapping[str, Paths]
    """The paths to which `--path` limits a commit, whether it is requested or a prerequisite."""


class Planner:
    def __init__(self, applier: CommitApplier, wanted: RequestedCommits, max_commits: int) -> None:
        self.applier = applier
        self.wanted = wanted
        self.max_commits = max_commits
        self.base_copies = BaseCopies(applier)
        self.names = MissingNames(applier)
        self.chosen: dict[str, Paths] = {}
        self.skipped: dict[str, str] = {}
        """The reason for each commit that was requested or needed, and is not carried."""
        # Each iterator resumes where it stopped: a commit that was added or refused once needs no second look.
        self._likely_causes = cache(lambda step: conflicts.likely_causes(applier, step))

    def plan(self, outline: ExtractionPlan) -> ExtractionPlan:
        for commit in self.wanted.requested:
            self._take(commit)
        while self._add_one_prerequisite():
            pass
        self._drop_unneeded()
        self._skip_commits_without_effect()
        reasons = {**self._drop_unneeded(), **self.wanted.requested}
        steps = list(self.applier.replay(self.chosen))
        shown = {*self.wanted.requested, *self.wanted.excluded}
        skipped = dict.fromkeys(sorted(self.wanted.excluded), "it was excluded") | self.skipped
        on_base = self.skipped.keys() - self.wanted.excluded
        return replace(
            outline,
            commits=tuple(self._pick(step, reasons[step.commit]) for step in steps),
            skipped=tuple(self.applier.cite(commit, why) for commit, why in skipped.items() if commit in shown),
            conflicts=tuple(
                conflicts.explain(self.applier, step, self.chosen, self.wanted.excluded, on_base)
                for step in steps
                if step.conflict_counts
            ),
            undefined=tuple(name for step in steps for name in self.names.undefined(step)),
            unread=self.names.unread(),
        )

    def _take(self, commit: str) -> bool:
        """Add a commit to the plan, unless it is there already or must be skipped. Returns whether it did."""
        if commit in self.chosen or commit in self.skipped:
            return False
        if reason := self._reason_to_skip(commit):
            self.skipped[commit] = reason
            return False
        if len(self.chosen) >= self.max_commits:
            raise InputError(
                f"The feature and its prerequisites come to more than {self.max_commits} commits.",
                "Choose a newer base with --onto, narrow it with --path or --exclude, or raise `extract.max_commits`.",
            )
        self.chosen[commit] = self.wanted.paths.get(commit, ())
        return True

    def _reason_to_skip(self, commit: str) -> str:
        if commit in self.wanted.excluded:
            return "it was excluded"
        if commit not in self.applier.commits:
            return "it is already in the base's history"
        if self.applier.is_merge(commit) or commit in self.applier.repo.boundaries:
            return "it is a merge, or its parent is missing from the clone"
        if not self.applier.patch(commit, paths := self.wanted.paths.get(commit, ())).files:
            return "it changes nothing under the given paths" if paths else "it changes nothing"
        if copy := self.base_copies.find(commit):
            return f"the base already has it as {short(copy)}"
        return ""

    def _add_one_prerequisite(self) -> bool:
        """Add the commit likeliest to resolve a conflict or define a missing name. Returns False if none is left.

        Conflicts are tried first, because they are cheaper to find.
        """
        for step in self.applier.replay(self.chosen):
            if step.conflict_counts and any(map(self._take, self._likely_causes(step))):
                return True
        for step in self.applier.replay(self.chosen):
            for need in self.names.missing(step):
                if (definer := self.names.definer(step, need)) and self._take(definer):
                    return True
        return False

    def _drop_unneeded(self) -> dict[str, str]:
        """Drop each prerequisite that the plan works without. Returns why each of the others is needed."""
        reasons: dict[str, str] = {}
        while True:
            before = len(self.chosen)
            for commit in reversed(self.applier.commits):
                if commit in self.chosen and commit not in self.wanted.requested:
                    reasons[commit] = self._problem_without(commit)
                    if not reasons[commit]:
                        del self.chosen[commit]
            if len(self.chosen) == before:
                return reasons

    def _problem_without(self, commit: str) -> str:
        """Say what goes wrong if `commit` is left out. Returns an empty string if nothing does."""
        steps = {step.commit: step for step in self.applier.replay(self.chosen)}
        for step in self.applier.replay({other: paths for other, paths in self.chosen.items() if other != commit}):
            usual, user = steps[step.commit], self.applier.label(step.commit)
            if step is usual:
                continue
            if files := [
                file for file, number in step.conflict_counts.items() if number > usual.conflict_counts.get(file, 0)
            ]:
                return f"{user} builds on its lines, and conflicts without it in {series(map(quote, files), 2)}"
            if needs := [need for need in self.names.missing(step) if need not in self.names.missing(usual)]:
                names = series((quote(need.name) for need in needs), 2)
                return f"it defines {names}, which {user} uses in {quote(f'{needs[0].file}:{needs[0].line}')}"
        return ""

    def _skip_commits_without_effect(self) -> None:
        """Skip a commit that changes nothing, and a series of commits that the base has as one squashed commit."""
        steps = list(self.applier.replay(self.chosen))
        for first, step in enumerate(steps):
            last = next((n for n in range(first, len(steps)) if steps[n].tree == step.start), None)
            is_squashed = step.conflict_counts and last is not None and last > first
            for needless in steps[first : (last or first) + 1] if step.is_empty or is_squashed else ():
                self.chosen.pop(needless.commit, None)
                self.skipped[needless.commit] = "the base already has all that it changes"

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
