"""Publishes a finished run: commits its files to the bot's branch, and opens or updates that branch's PR."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

from msgspec.structs import replace
from packaging.version import InvalidVersion, Version

from m2m.config.report import ReportSettings
from m2m.git import compose
from m2m.project.checkout import Checkout
from m2m.publish import last_run
from m2m.publish.body_markers import Body, run_link
from m2m.publish.branch import BotBranch
from m2m.publish.conflicts import refuse_markers, refuse_unmerged
from m2m.publish.pulls import SHORT_SHA, Publication, PullAction, WantedPull, sync_pull
from m2m.publish.repositories import Repositories
from m2m.publish.start import warn_untracked
from m2m.publish.trees import TreeEditor
from m2m.report.body import render_body
from m2m.report.build import at_commit
from m2m.report.model import Report
from m2m.report.templates import Templates
from m2m.report.words import count, one_line, quote, series
from m2m.upstream import Upstream
from m2m.util.errors import InputError, RunError


@dataclass(frozen=True)
class PullInputs:
    """What it takes to write or close the pull request, besides the report."""

    report_settings: ReportSettings
    upstream_name: str
    upstream: Callable[[], Upstream]
    """Returns the upstream's repository. Only closing a pull request needs it."""
    from_index: bool = False
    """Whether targets are versions."""


def publish(
    repositories: Repositories, inputs: PullInputs, report: Report, *, dry_run: bool = False, local: str | None = None
) -> Publication:
    """Publish the run that `report` describes.

    If the run included people's commits from the bot's branch, `local` is the checkout's tree without them.
    """
    checkout = repositories.checkout
    with checkout.exclusive():
        refuse_unmerged(checkout.repo)
        head, tree = _head_and_tree(checkout, report)
        branch = BotBranch.fetch(repositories, to_push=not dry_run)
        target = _target(report)
        if not _changes_a_pin(branch, report, head, tree):
            return _close_if_obsolete(branch, inputs, target, dry_run)
        if declined := branch.remote.declined(target):
            return branch.remote.outcome(PullAction.DECLINED, declined, dry_run=dry_run)
        if _is_superseded(branch, inputs, report):
            return branch.remote.outcome(PullAction.SUPERSEDED, branch.remote.open, dry_run=dry_run)
        _warn_unpushed(branch, head)
        commit, published = _commit(branch, inputs, report, head, tree)
        if not dry_run and (sent := local if report.branch else tree):
            last_run.remember_sent(checkout, head, sent, commit)
        proposal = WantedPull(
            target=target,
            commit=commit,
            title=_title(inputs.upstream_name, report),
            text=cache(partial(_body, published, Templates.of(checkout, inputs.report_settings))),
            draft=not published.verified,
            rewrite=branch.work is None,
        )
        return sync_pull(branch.remote, proposal, dry_run=dry_run)


def _body(report: Report, templates: Templates, budget: int) -> str:
    link = run_link()
    return render_body(report, templates, budget - len(link.encode())).rstrip() + link


def _head_and_tree(checkout: Checkout, report: Report) -> tuple[str, str]:
    """Return the commit that the run was made on, and the tree that it checked."""
    repo = checkout.repo
    if report.head and compose.exists(repo, report.head) and not compose.exists(repo, report.tree):
        # A report from another checkout will do if its tree is the plain bump, which can be made again here.
        TreeEditor(checkout).with_anchor(report.head, report.pin)
    if report.head and report.tree and compose.exists(repo, report.head) and compose.exists(repo, report.tree):
        return report.head, report.tree
    raise InputError(
        "This repository does not have the files that the report is about.",
        "Publish from the checkout in which `m2m advance` or `m2m test collect` ran.",
    )


def _changes_a_pin(branch: BotBranch, report: Report, head: str, tree: str) -> bool:
    """Return whether the run's anchor or release tag differs from that of the base branch on the remote."""
    checkout, remote = branch.trees.checkout, branch.remote

    def pins(tree: str) -> tuple[str | None, str | None]:
        release = checkout.release_pin
        return branch.trees.anchor(tree), release.read_at(checkout.repo, tree) if release else None

    wanted, then, now = pins(tree), pins(branch.fork(head, remote.base_tip)), pins(remote.base_tip)
    if wanted == then and report.moves and wanted[0] != report.pin:
        raise InputError("That run did not move the anchor.", "Run `m2m advance` without --dry-run, then publish.")
    if wanted in (then, now):
        return False
    if then[0] != now[0]:
        raise RunError(
            f"The anchor on origin's {remote.base} has moved since the commit that this run started from.",
            f"Pull {remote.base}, and run `m2m advance` again.",
        )
    return True


def _close_if_obsolete(branch: BotBranch, inputs: PullInputs, anchor: str, dry_run: bool) -> Publication:
    """Handle a run with nothing to publish: close the open PR if the base branch already has its target."""
    remote, pull = branch.remote, branch.remote.open
    checkout, mark = branch.trees.checkout, Body.parse(pull.body if pull else None).mark
    if pull is None or mark is None or not _reached(inputs, mark.target, anchor):
        return remote.outcome(PullAction.UP_TO_DATE, dry_run=dry_run)
    if branch.work:
        checkout.progress.notice(
            f"{remote.base} already has the target of PR #{pull.number}. It stays open, as people pushed to it."
        )
        return remote.outcome(PullAction.UP_TO_DATE, dry_run=dry_run)
    if not dry_run:
        remote.repositories.github.close(pull.number)
    return remote.outcome(PullAction.CLOSED, pull, dry_run=dry_run)


def _is_superseded(branch: BotBranch, inputs: PullInputs, report: Report) -> bool:
    """Return whether another run has moved the open PR since this one started, to a target that it has not reached.

    That happens when an old job is run again. A run that started from the PR as it is may move it backward.
    """
    pull, target = branch.remote.open, _target(report)
    mark = Body.parse(pull.body if pull else None).mark
    if mark is None or report.proposed in (None, branch.anchor):
        return False
    # The digests of images have no order.
    if mark.target == target or (not report.image and _reached(inputs, mark.target, target)):
        return False
    branch.trees.checkout.progress.notice(
        f"Since this run started, another has moved the PR to {mark.target[:SHORT_SHA]}, so m2m publishes nothing. "
        f"To go to {target[:SHORT_SHA]} all the same, start a new run."
    )
    return True


def _reached(inputs: PullInputs, target: str, anchor: str) -> bool:
    with suppress(InputError, InvalidVersion):
        if inputs.from_index:
            return Version(target) <= Version(anchor)
        return target == anchor or inputs.upstream().repo.is_ancestor(target, inputs.upstream().resolve(anchor))
    return False


def _warn_unpushed(branch: BotBranch, head: str) -> None:
    checkout, remote = branch.trees.checkout, branch.remote
    pushed = filter(None, [remote.base_tip, remote.tip])
    if number := int(checkout.repo.run("rev-list", "--count", head, "--not", *pushed, "--")):
        checkout.progress.notice(f"The PR includes {count(number, 'commit')} that only this checkout had.")


def _commit(branch: BotBranch, inputs: PullInputs, report: Report, head: str, tree: str) -> tuple[str, Report]:
    """Make the commit for the branch. Returns it, and the report without any claim that does not hold for it."""
    checkout, trees = branch.trees.checkout, branch.trees
    branch.check_anchor(head, trees.anchor(tree) or "")
    parent = branch.merged_with(head, branch.work)
    if report.branch and compose.exists(checkout.repo, report.branch):
        origin = parent if report.branch == branch.work else branch.merged_with(head, report.branch)
    else:
        origin = last_run.edited_from(checkout, head, tree, parent)
    tracked, untracked = trees.without_untracked(tree, origin)
    refuse_markers(checkout.repo, origin, tracked)
    warn_untracked(checkout, untracked)
    merged = branch.merge(origin, parent, tracked)
    unseen = [*trees.differences(tracked, merged), *(path for path in untracked if path.endswith(".py"))]
    report = _unverified_if_changed(checkout, _without(report, untracked), unseen)
    final = trees.with_records(merged, report)
    subject = (
        f"{branch.remote.repositories.settings.title_prefix.strip()} {_title(inputs.upstream_name, report)}".strip()
    )
    steps = count(report.range.commits, f"upstream {report.range.step_name}")
    message = f"{subject}\n\nThe range from {report.range.old} has {steps}."
    commit = branch.advanced(head, parent, final, message)
    return commit, at_commit(report, commit)


def _without(report: Report, paths: list[str]) -> Report:
    hidden = set(paths)
    return replace(
        report,
        files=tuple(file for file in report.files if file.path not in hidden),
        remarks=tuple(remark for remark in report.remarks if remark.file not in hidden),
    )


def _unverified_if_changed(checkout: Checkout, report: Report, unseen: list[str]) -> Report:
    """Mark the report as not verified if the branch has changes, in `unseen`, that the run did not check."""
    if not unseen:
        return report
    notice = (
        f"The branch differs from what this run checked, in {series((quote(one_line(path)) for path in unseen), 3)}. "
        "`m2m advance --pr` checks what the branch holds."
    )
    checkout.progress.notice(notice)
    stale = tuple(run.lane for run in report.lanes)
    return replace(report, verified=False, stale=stale, notices=(*report.notices, notice))


def _target(report: Report) -> str:
    """Return what identifies a bump: the upstream commit, or an image's digest, as one commit can have many."""
    return report.pin.partition("@sha256:")[2] or report.range.new


def _title(name: str, report: Report) -> str:
    if report.range.package:
        return f"Advance {report.range.package} to {report.range.new}"
    return f"Advance {name} to {'image ' if report.image else ''}{_target(report)[:SHORT_SHA]}"
