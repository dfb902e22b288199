"""Pushes a branch and creates or updates its pull request, from whatever state the last run left them in."""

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
_LABELS_PENDING = "\n\nm2m has yet to add this PR's labels and reviewers."


class PullAction(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    DECLINED = "declined"
    """A person closed the PR for this target, so none is opened."""
    CLOSED = "closed"
    """The base branch already has the PR's target."""
    SUPERSEDED = "superseded"
    """Another run has moved the PR since this one started, to a target that this one has not reached."""
    UP_TO_DATE = "up-to-date"
    """There is nothing to propose: the upstream has nothing new, or with `--to safe`, nothing safe."""


class Publication(msgspec.Struct, frozen=True, kw_only=True):
    """What publishing did, or would do in a dry run. `m2m publish --format json` prints it."""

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
    """The commit and the pull request that a run wants on GitHub."""

    target: str
    """What the PR is about, as a commit or digest. A PR that a person closed is not opened again for it."""
    commit: str
    title: str
    text: Callable[[int], str]
    """Renders m2m's part of the body in at most the given number of bytes."""
    draft: bool
    rewrite: bool = False
    """Allows a forced push. The caller has checked that the branch has no work by people."""


@dataclass(frozen=True, kw_only=True)
class RemoteState:
    """A branch, its base and its pull requests, as they were fetched from GitHub."""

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
        """Return the PR for this target that a person closed without merging, unless a PR is open now."""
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


def fetch_remote_state(repositories: Repositories, job: PullKind, branch: str, base: str | None = None) -> RemoteState:
    """Fetch a branch and its base, and find its PRs. An open one that is not m2m's is an error."""
    named = base or repositories.checkout.named_base
    _check_names(repositories, branch, named or repositories.checkout.base_branch)
    pulls = []
    if repositories.access.token:
        repositories = repositories.looked_up()
        pulls = repositories.github.pulls_from(repositories.source, branch)
    else:
        repositories.checkout.progress.notice("GITHUB_TOKEN is not set, so m2m did not look for an existing PR.")
    base = named or repositories.default_branch or repositories.checkout.base_branch
    _check_names(repositories, branch, base)
    opened = [_require_own(pull, job) for pull in pulls if pull.is_open]
    base_tip = repositories.origin.fetch(f"refs/heads/{base}")
    if base_tip is None:
        raise InputError(f"The remote `origin` has no branch {base!r}.", "Set github.base to the branch for PRs.")
    return RemoteState(
        repositories=repositories,
        job=job,
        branch=branch,
        base=base,
        base_tip=base_tip,
        tip=repositories.source_remote.fetch(f"refs/heads/{branch}"),
        open=opened[0] if opened else None,
        closed=tuple(pull for pull in pulls if not pull.is_open),
    )


def sync_pull(remote: RemoteState, proposal: WantedPull, *, dry_run: bool = False) -> Publication:
    """Push the commit, and open or update the PR. Nothing is sent for what is up to date already."""
    if declined := remote.declined(proposal.target):
        return remote.outcome(PullAction.DECLINED, declined, dry_run=dry_run)
    repo = remote.repositories.checkout.repo
    if remote.tip and not proposal.rewrite and not repo.is_ancestor(remote.tip, proposal.commit):
        raise RunError(
            f"The remote branch {remote.branch} has commits that m2m's push would drop.",
            "Merge them, delete that branch, or choose another name.",
        )
    pull, push = remote.open, proposal.commit != remote.tip
    wanted = _TitleAndBody.of(remote, proposal, pull)
    action = (
        PullAction.CREATED if pull is None else PullAction.UPDATED if push or wanted.differs else PullAction.UNCHANGED
    )
    draft = pull.draft if pull and action is PullAction.UNCHANGED else proposal.draft
    if not dry_run and action is not PullAction.UNCHANGED:
        pull = _update(remote, proposal, pull) if pull else _create(remote, proposal, wanted)
        draft, wanted = pull.draft, _TitleAndBody(pull.title, pull.body or "", differs=False)
    done = remote.outcome(action, pull, dry_run=dry_run)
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
class _TitleAndBody:
    title: str
    body: str
    differs: bool

    @classmethod
    def of(cls, remote: RemoteState, proposal: WantedPull, pull: Pull | None, postscript: str = "") -> "_TitleAndBody":
        body = Body.parse(pull.body if pull else None)
        part = BodyMarker(remote.job, proposal.target).around(proposal.text(body.room) + postscript)
        if pull is None or body.mark is None:
            prefix = remote.repositories.settings.title_prefix.strip()
            return cls(f"{prefix} {proposal.title}".strip()[:_MAX_TITLE], part, differs=True)
        # People may have reworded the title, so only the target in it is replaced.
        title = pull.title.replace(body.mark.target[:SHORT_SHA], proposal.target[:SHORT_SHA])
        return cls(title, body.with_part(part), differs=title != pull.title or not body.holds(part))


def _create(remote: RemoteState, proposal: WantedPull, text: _TitleAndBody) -> Pull:
    repositories, settings = remote.repositories, remote.repositories.settings
    _push(remote, proposal)
    if settings.labels or settings.reviewers:
        # The postscript stays until they are added, which tells the next run if this one is killed before that.
        text = _TitleAndBody.of(remote, proposal, None, _LABELS_PENDING)
    new = NewPull(
        source=repositories.source,
        branch=remote.branch,
        base=remote.base,
        title=text.title,
        body=text.body,
        draft=proposal.draft,
    )
    pull = _require_own(repositories.github.create(new), remote.job)
    if proposal.draft and not pull.draft:
        repositories.checkout.progress.notice(
            f"This repository has no draft PRs, so #{pull.number} is open though unverified."
        )
    return _finish(remote, proposal, pull)


def _update(remote: RemoteState, proposal: WantedPull, pull: Pull) -> Pull:
    """Push, and update an open PR. It becomes a draft first, so a kill never leaves unverified code marked ready."""
    repositories = remote.repositories
    if proposal.draft:
        _set_draft(repositories, pull, draft=True)
    _push(remote, proposal)
    # Read again, since a person may have written in the body, or merged the PR, during the push.
    pull = _require_own(repositories.github.pull(pull.number), remote.job)
    if not pull.is_open:
        raise RunError(f"PR #{pull.number} was closed while m2m was working.", "Run m2m again.")
    if not proposal.draft:
        pull = _set_draft(repositories, pull, draft=False)
    return _finish(remote, proposal, pull)


def _finish(remote: RemoteState, proposal: WantedPull, pull: Pull) -> Pull:
    """Add the labels and reviewers if they are still pending, and write the final title and body."""
    repositories, settings = remote.repositories, remote.repositories.settings
    if _LABELS_PENDING.strip() in Body.parse(pull.body).part:
        if settings.labels:
            _try_request(
                repositories, "add the labels", lambda: repositories.github.add_labels(pull.number, settings.labels)
            )
        if settings.reviewers:
            _try_request(
                repositories,
                "ask for reviews",
                lambda: repositories.github.request_reviews(pull.number, settings.reviewers),
            )
        # A label can start another bot that writes in the body.
        pull = _require_own(repositories.github.pull(pull.number), remote.job)
    wanted = _TitleAndBody.of(remote, proposal, pull)
    if not wanted.differs:
        return pull
    return write_body(repositories, pull, wanted.body, None if wanted.title == pull.title else wanted.title)


def _push(remote: RemoteState, proposal: WantedPull) -> None:
    if proposal.commit != remote.tip:
        with remote.repositories.checkout.progress.step(f"Pushing {remote.branch}"):
            remote.repositories.source_remote.push(proposal.commit, remote.branch, remote.tip)


def _set_draft(repositories: Repositories, pull: Pull, *, draft: bool) -> Pull:
    what = f"make PR #{pull.number} a draft" if draft else f"mark PR #{pull.number} as ready for review"
    if pull.draft != draft and _try_request(repositories, what, lambda: repositories.github.set_draft(pull, draft)):
        return msgspec.structs.replace(pull, draft=draft)
    return pull


def _try_request(repositories: Repositories, what: str, request: Callable[[], None]) -> bool:
    """Make a request that publishing can do without. If GitHub refuses, say so and return False."""
    try:
        request()
    except GitHubError as error:
        repositories.checkout.progress.notice(f"m2m could not {what}; do that by hand. {error.cause}")
        return False
    return True


def _require_own(pull: Pull, job: PullKind) -> Pull:
    """Return the PR if its body has the marker of the command `job`. Otherwise refuse to touch it."""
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
