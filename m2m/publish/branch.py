"""The bot's branch: finds out whether people have worked on it, and makes m2m's commits for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from m2m.git import Repo, compose
from m2m.project.checkout import Checkout
from m2m.publish.body_markers import PullKind
from m2m.publish.identity import author
from m2m.publish.pulls import RemoteState, fetch_remote_state
from m2m.publish.repositories import Repositories
from m2m.publish.signing import signed_commit, signing_is_set_up
from m2m.publish.trees import TreeEditor
from m2m.report.words import one_line, series
from m2m.util.errors import RunError

_TRAILER = "M2M-Target"


class BranchConflictError(RunError):
    """This run conflicts with commits that people pushed to the bot's branch."""


@dataclass(frozen=True)
class BotBranch:
    remote: RemoteState
    trees: TreeEditor
    sign: bool

    @classmethod
    def fetch(cls, repositories: Repositories, *, to_push: bool = False) -> "BotBranch":
        """Fetch the branch. Its new commits are signed only if they are made `to_push`."""
        with repositories.checkout.progress.step(f"Looking at the branch {repositories.settings.branch} and its PRs"):
            return cls(
                fetch_remote_state(repositories, PullKind.ADVANCE, repositories.settings.branch),
                TreeEditor(repositories.checkout),
                sign=to_push and signing_is_set_up(repositories),
            )

    @cached_property
    def anchor(self) -> str:
        """The anchor at the branch's tip. Empty if there is no branch."""
        return (self.remote.tip and self.trees.anchor(self.remote.tip)) or ""

    @cached_property
    def work(self) -> str | None:
        """The branch's tip if people have worked on it, or None if m2m may replace it. When unsure, the tip."""
        remote, tip = self.remote, self.remote.tip
        if tip is None or not self._targets:
            return None
        if any(pull.was_merged and pull.head.sha == tip for pull in remote.closed):
            return None
        if not all(self._targets) or self.trees.anchor(tip) != self._targets[0]:
            return tip
        # A commit of m2m's holds work too if it was amended, or made from a working tree with edits in it.
        fork = self.fork(remote.base_tip, tip)
        return tip if self.trees.differences(self.trees.with_anchor(fork, self._targets[0]), tip) else None

    def merged_with(self, head: str, tip: str | None) -> str:
        """Return a commit that contains both `head` and `tip`, merging them if neither contains the other."""
        if tip is None or self._repo.is_ancestor(tip, head):
            return head
        if self._repo.is_ancestor(head, tip):
            return tip
        tree = self.merge(self.fork(head, tip), head, tip)
        return self._commit(tree, [tip, head], f"Merge {self.remote.base} into {self.remote.branch}")

    def merge(self, base: str, ours: str, theirs: str) -> str:
        merged = self.trees.merge(base, ours, theirs)
        if conflicts := [file.path for file in merged.unmerged]:
            name = self.remote.branch
            raise BranchConflictError(
                f"People's commits on {name} conflict with this run in {one_line(series(conflicts, 10))}. "
                "m2m pushed nothing.",
                f"Merge {self.remote.base} and any local edits into {name}, resolve the conflict, and push. "
                "If those commits are no longer wanted, delete the branch.",
            )
        return merged.tree

    def check_anchor(self, head: str, wanted: str) -> None:
        """Refuse to go on if a person moved the anchor on the branch to another target than `wanted`."""
        if self.work is None or self._repo.is_ancestor(self.work, head):
            return
        ours = next(filter(None, self._targets), None)
        bases = (self.trees.anchor(commit) for commit in (head, self.fork(head, self.work)))
        if (theirs := self.trees.anchor(self.work)) not in {wanted, ours or wanted, *bases}:
            raise BranchConflictError(
                f"A person changed the anchor on {self.remote.branch} to {one_line(theirs or 'no value')}, which "
                f"conflicts with this run's target. m2m pushed nothing.",
                f"Run with that target as --to, or revert their change to {self._checkout.anchor_pin.file}.",
            )

    def advanced(self, head: str, parent: str, tree: str, message: str) -> str:
        """Commit `tree` on top of `parent`. Returns an existing commit instead if it has the same files."""
        tip = self.remote.tip
        if tip and self.sign and not self.work and not compose.is_signed(self._repo, tip):
            tip = None  # It was made before signing was set up.
        if tip and self._repo.is_ancestor(head, tip) and self.trees.same_but_for_durations(tip, tree):
            return tip
        if self.trees.same_but_for_durations(parent, tree):
            return parent
        return self._commit(tree, [parent], message, f"{_TRAILER}: {self.trees.anchor(tree)}")

    def fork(self, one: str, other: str) -> str:
        """Return the merge base of two commits."""
        if commit := self._repo.merge_base(one, other):
            return commit
        raise BranchConflictError(
            f"This checkout, {self.remote.base} and {self.remote.branch} do not share one history.",
            "Check the remote `origin`, or set github.branch to a branch that m2m can have to itself.",
        )

    @cached_property
    def _targets(self) -> list[str]:
        """The anchor in the trailer of each commit that only the branch has, newest first; empty for a person's."""
        form = f"--format=%(trailers:key={_TRAILER},valueonly,separator=%x20)%x00"
        span = f"{self.remote.base_tip}..{self.remote.tip}"
        log = self._repo.run("rev-list", "--topo-order", form, span, "--")
        return [record.strip().partition("\n")[2] for record in log.split("\0")[:-1]]

    def _commit(self, tree: str, parents: Sequence[str], message: str, *trailers: str) -> str:
        settings = self.remote.repositories.settings
        person = author(self._checkout.repo, settings)
        if settings.sign_off:
            trailers += (f"Signed-off-by: {person}",)
        text = "\n".join([message, "", *trailers]).strip() + "\n"
        if self.sign:
            return signed_commit(self.remote.repositories, tree, parents, text, person)
        return compose.commit(self._repo, tree, parents, text, person)

    @property
    def _checkout(self) -> Checkout:
        return self.trees.checkout

    @property
    def _repo(self) -> Repo:
        return self.trees.checkout.repo
