"""Bringing one branch and its pull request to a wanted state, from whatever state the last run left."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import msgspec

from m2m.github import NewPull, Pull
from m2m.github.model import GitHubError
from m2m.publish.body_markers import Body, BodyMarker, PullKind, plain
from m2m.publish.repositories import Repositories
from m2m.report.model import Report
from m2m.util.errors import InputError, RunError

SHORT_SHA = 10
_MAX_TITLE = 256
_UNFINISHED = "\n\nm2m has yet to add this PR's labels and reviewers."


class PullAction(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    DECLINED = "declined"
    """A person closed the PR for this target, so none is opened."""
    CLOSED = "closed"
    """The base branch has overtaken the PR."""
    UP_TO_DATE = "up-to-date"
    """There is nothing to propose: the upstream has nothing new, or with `--to safe`, nothing safe."""


class Publication(msgspec.Struct, frozen=True, kw_only=True):
    """What was done, or in a dry run would be."""

    schema: int = 1
    action: PullAction
    dry_run: bool = False
    repo: str
    base: str
    branch: str
    commit: str | None = None
    pushed: bool = False
    pr: int | None = None
    url: str | None = None
    draft: bool | None = None
    title: str | None = None
    body: str | None = None

    def named_in(self, report: Report) -> Report:
        return msgspec.structs.replace(report, pr=self.pr, url=self.url)


@dataclass(frozen=True, kw_only=True)
class WantedPull:
    target: str
    """What the PR is about, as a commit or digest. A PR that a person closed is not opened again for it."""
    commit: str
    title: str
    text: Callable[[int], str]
    """m2m's part of the body, in at most that many bytes."""
    draft: bool
    rewrite: bool = False
    """The caller has made sure that the branch holds nobody's work, so `commit` need not descend from it."""


@dataclass(frozen=True, kw_only=True)
class Standing:
    """A branch and its pull requests, as they were found."""

    repositories: Repositories
    job: PullKind
    branch: str
    base: str
    base_tip: str
    tip: str | None
    open: Pull | None
    closed: tuple[Pull, ...]
    """Newest first."""

    def declined(self, target: str) -> Pull | None:
        """The PR for this target that was closed unmerged, unless one is open again."""
        mark = BodyMarker(self.job, target)
        unmerged = (pull for pull in self.closed if not pull.was_merged and Body.parse(pull.body).mark == mark)
        return None if self.open else next(unmerged, None)

    def outcome(self, action: PullAction, pull: Pull | None = None, *, dry_run: bool) -> Publication:
        return Publication(
            action=action,
            dry_run=dry_run,
            repo=str(self.repositories.github.repo),
            base=self.base,
            branch=self.branch,
            pr=pull.number if pull else None,
            url=pull.url if pull else None,
        )


def survey(repositories: Repositories, job: PullKind, branch: str, base: str | None = None) -> Standing:
    """Fetch a branch and its base, and find its PRs. An open one that is not m2m's is an error."""
    base = base or repositories.checkout.base_branch
    _check_names(repositories, branch, base)
    pulls = []
    if repositories.access.token:
        pulls = repositories.github.pulls_from(repositories.source, branch)
    else:
        repositories.checkout.progress.notice("GITHUB_TOKEN is not set, so m2m did not look for an existing PR.")
    opened = [_own(pull, job) for pull in pulls if pull.is_open]
    base_tip = repositories.origin.fetch(f"refs/heads/{base}")
    if base_tip is None:
        raise InputError(f"The remote `origin` has no branch {base!r}.", "Set github.base to the branch for PRs.")
    return Standing(
        repositories=repositories,
        job=job,
        branch=branch,
        base=base,
        base_tip=base_tip,
        tip=repositories.source_remote.fetch(f"refs/heads/{branch}"),
        open=opened[0] if opened else None,
        closed=tuple(pull for pull in pulls if not pull.is_open),
    )


def deliver(standing: Standing, proposal: WantedPull, *, dry_run: bool = False) -> Publication:
    """Push the commit and open or update the PR. Whatever is as wanted already is left alone."""
    if declined := standing.declined(proposal.target):
        return standing.outcome(PullAction.DECLINED, declined, dry_run=dry_run)
    repo = standing.repositories.checkout.repo
    if standing.tip and not proposal.rewrite and not repo.is_ancestor(standing.tip, proposal.commit):
        raise RunError(
            f"The remote branch {standing.branch} has commits that m2m's push would drop.",
            "Merge them, delete that branch, or choose another name.",
        )
    pull, push = standing.open, proposal.commit != standing.tip
    wanted = _Wording.of(standing, proposal, pull)
    action = (
        PullAction.CREATED if pull is None else PullAction.UPDATED if push or wanted.differs else PullAction.UNCHANGED
    )
    draft = pull.draft if pull and action is PullAction.UNCHANGED else proposal.draft
    if not dry_run and action is not PullAction.UNCHANGED:
        pull = _update(standing, proposal, pull) if pull else _create(standing, proposal, wanted)
        draft, wanted = pull.draft, _Wording(pull.title, pull.body or "", differs=False)
    done = standing.outcome(action, pull, dry_run=dry_run)
    return msgspec.structs.replace(
        done, commit=proposal.commit, pushed=push, draft=draft, title=wanted.title, body=wanted.body
    )


def write_body(repositories: Repositories, pull: Pull, body: str, title: str | None = None) -> Pull:
    edited = repositories.github.edit(pull.number, body, title)
    # GitHub can answer an oversized edit with 200 and keep the old text.
    if plain(edited.body or "") != plain(body):
        raise RunError(
            f"GitHub did not keep the new body of PR #{pull.number}.",
            "Shorten the text that stands around m2m's part, and run m2m again.",
        )
    return edited


@dataclass(frozen=True)
class _Wording:
    title: str
    body: str
    differs: bool

    @classmethod
    def of(cls, standing: Standing, proposal: WantedPull, pull: Pull | None, postscript: str = "") -> "_Wording":
        body = Body.parse(pull.body if pull else None)
        part = BodyMarker(standing.job, proposal.target).around(proposal.text(body.room) + postscript)
        if pull is None or body.mark is None:
            prefix = standing.repositories.settings.title_prefix.strip()
            return cls(f"{prefix} {proposal.title}".strip()[:_MAX_TITLE], part, differs=True)
        # People may have reworded the title, so only the target in it is replaced.
        title = pull.title.replace(body.mark.target[:SHORT_SHA], proposal.target[:SHORT_SHA])
        return cls(title, body.with_part(part), differs=title != pull.title or not body.holds(part))


def _create(standing: Standing, proposal: WantedPull, wording: _Wording) -> Pull:
    repositories, settings = standing.repositories, standing.repositories.settings
    _push(standing, proposal)
    if settings.labels or settings.reviewers:
        # The postscript stays until they are added, which tells the next run if this one is killed before that.
        wording = _Wording.of(standing, proposal, None, _UNFINISHED)
    new = NewPull(
        source=repositories.source,
        branch=standing.branch,
        base=standing.base,
        title=wording.title,
        body=wording.body,
        draft=proposal.draft,
    )
    pull = _own(repositories.github.create(new), standing.job)
    if proposal.draft and not pull.draft:
        repositories.checkout.progress.notice(
            f"This repository has no draft PRs, so #{pull.number} is open though unverified."
        )
    return _finish(standing, proposal, pull)


def _update(standing: Standing, proposal: WantedPull, pull: Pull) -> Pull:
    """The order keeps a kill harmless: a PR is never ready while it holds what was not verified."""
    repositories = standing.repositories
    if proposal.draft:
        _set_draft(repositories, pull, draft=True)
    _push(standing, proposal)
    # Read again, since a person may have written in the body, or merged the PR, during the push.
    pull = _own(repositories.github.pull(pull.number), standing.job)
    if not pull.is_open:
        raise RunError(f"PR #{pull.number} was closed while m2m was working.", "Run m2m again.")
    if not proposal.draft:
        pull = _set_draft(repositories, pull, draft=False)
    return _finish(standing, proposal, pull)


def _finish(standing: Standing, proposal: WantedPull, pull: Pull) -> Pull:
    repositories, settings = standing.repositories, standing.repositories.settings
    if _UNFINISHED.strip() in Body.parse(pull.body).part:
        if settings.labels:
            _optional(
                repositories, "add the labels", lambda: repositories.github.add_labels(pull.number, settings.labels)
            )
        if settings.reviewers:
            _optional(
                repositories,
                "ask for reviews",
                lambda: repositories.github.request_reviews(pull.number, settings.reviewers),
            )
        # A label can start another bot that writes in the body.
        pull = _own(repositories.github.pull(pull.number), standing.job)
    wanted = _Wording.of(standing, proposal, pull)
    if not wanted.differs:
        return pull
    return write_body(repositories, pull, wanted.body, None if wanted.title == pull.title else wanted.title)


def _push(standing: Standing, proposal: WantedPull) -> None:
    if proposal.commit != standing.tip:
        with standing.repositories.checkout.progress.step(f"Pushing {standing.branch}"):
            standing.repositories.source_remote.push(proposal.commit, standing.branch, standing.tip)


def _set_draft(repositories: Repositories, pull: Pull, *, draft: bool) -> Pull:
    what = f"make PR #{pull.number} a draft" if draft else f"mark PR #{pull.number} as ready for review"
    if pull.draft != draft and _optional(repositories, what, lambda: repositories.github.set_draft(pull, draft)):
        return msgspec.structs.replace(pull, draft=draft)
    return pull


def _optional(repositories: Repositories, what: str, request: Callable[[], None]) -> bool:
    try:
        request()
    except GitHubError as error:
        repositories.checkout.progress.notice(f"m2m could not {what}; do that by hand. {error.cause}")
        return False
    return True


def _own(pull: Pull, job: PullKind) -> Pull:
    mark = Body.parse(pull.body).mark
    if mark is None or mark.job is not job:
        raise RunError(
            f"PR #{pull.number} is open on the branch {pull.head.ref}, and its body lacks the mark of `m2m {job}`. "
            "m2m leaves that PR and its branch alone.",
            "Close it, or give m2m another branch. If it is m2m's, restore its line \"Start of m2m's report\".",
        )
    return pull


def _check_names(repositories: Repositories, branch: str, base: str) -> None:
    for name in (branch, base):
        if (
            name.startswith("-")
            or "\0" in name
            or repositories.checkout.repo.attempt("check-ref-format", f"refs/heads/{name}").code
        ):
            raise InputError(f"{name!r} is not a valid name for a branch.", "Correct github.branch or github.base.")
    if branch == base:
        raise InputError(f"m2m's branch and the base branch are both {base!r}.", "Set github.branch to another name.")
