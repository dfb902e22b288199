"""The draft pull request of an extraction: its body, and the open pull requests that it overlaps."""

from collections.abc import Iterator

from m2m.extract import provenance
from m2m.extract.model import Check, CheckResult, Extraction, ExtractionPlan, FileState, Overlap, Overlaps, Pick, Role
from m2m.github import Pull
from m2m.github.model import GitHubError
from m2m.publish.body_markers import PullKind
from m2m.publish.pulls import Publication, RemoteState, WantedPull, fetch_remote_state, sync_pull
from m2m.publish.repositories import Repositories
from m2m.report import links
from m2m.report.body import BUDGET, fit_body
from m2m.report.templates import Templates
from m2m.report.words import clip, count, short
from m2m.util.errors import InputError


def fetch_remote(repositories: Repositories, plan: ExtractionPlan) -> RemoteState:
    """Fetch the branch, its base and its PRs from GitHub. Refuses a base that has commits which `origin` lacks."""
    with repositories.checkout.progress.step(f"Looking at the branch {plan.branch} and its PRs"):
        remote = fetch_remote_state(repositories, PullKind.EXTRACT, plan.branch, plan.onto or None)
    if not repositories.checkout.repo.is_ancestor(plan.base, remote.base_tip):
        raise InputError(
            f"The base {short(plan.base)} has commits that {remote.base} on `origin` lacks, which the PR would show.",
            f"Push them first, or pass --onto origin/{remote.base}.",
        )
    return remote


def overlaps(remote: RemoteState, built: Extraction, limit: int) -> Overlaps:
    """Return the open PRs that carry the same commits or change the same files."""
    repositories = remote.repositories
    examined = 0
    found: list[Overlap] = []
    try:
        with repositories.checkout.progress.step("Comparing with the open PRs") as step:
            pulls = [
                pull
                for pull in repositories.github.open_pulls(limit + 2)
                if not pull.comes_from(repositories.source, built.branch)
            ]
            for pull in pulls[:limit]:
                found += _overlap(repositories, pull, built)
                step.update(examined := examined + 1, len(pulls[:limit]))
        problem = f"Only the {count(limit, 'PR')} that changed last were compared." if len(pulls) > limit else ""
    except GitHubError as error:
        problem = error.cause
    found.sort(key=lambda overlap: (not overlap.commits, overlap.pr))
    return Overlaps(pulls=tuple(found), examined=examined, problem=problem)


def propose(remote: RemoteState, templates: Templates, built: Extraction) -> Publication:
    """Push the branch, and open or update its draft PR."""
    assert built.head is not None
    feature = _feature(built)
    more = f" and {count(len(feature) - 1, 'more commit')}" if len(feature) > 1 else ""
    # In this repository, the source's `(#12)` would name another pull request.
    subject = feature[0].subject.removesuffix(f"(#{feature[0].pr})").replace("#", "").replace("@", "")
    proposal = WantedPull(
        target=feature[-1].commit,
        commit=built.head,
        title=f'Extract "{clip(subject, 150)}"{more}',
        text=lambda budget: body(templates, built, budget),
        draft=True,
    )
    return sync_pull(remote, proposal)


def body(templates: Templates, built: Extraction, budget: int = BUDGET) -> str:
    values: dict[str, object] = {
        "extraction": built,
        "feature": _feature(built),
        "outstanding": [check for check in built.validation if check.result is CheckResult.NOT_RUN],
        "commit_url": lambda commit: links.commit_url(built.source_web, commit),
        "pull_url": lambda each: links.pull_url(built.source_web, each.commit, each.pr),
    }
    return fit_body(templates, "extract/body.md.j2", values, _importance, budget)


def _feature(plan: ExtractionPlan) -> list[Pick]:
    return [pick for pick in plan.commits if pick.role is Role.REQUESTED]


def _overlap(repositories: Repositories, pull: Pull, built: Extraction) -> Iterator[Overlap]:
    theirs = {
        sha
        for each in repositories.github.commits(pull.number)
        for sha in (each.sha, *provenance.sources(each.message))
    }
    commits = tuple(pick.commit for pick in built.commits if pick.commit in theirs)
    files = tuple(sorted({file.path for file in built.files}.intersection(repositories.github.files(pull.number))))
    if commits or files:
        yield Overlap(pr=pull.number, title=pull.title, url=pull.url, commits=commits, files=files)


def _importance(item: object) -> tuple[int, str]:
    match item:
        case FileState(matches_tip=True):
            return 0, "matching file"
        case FileState():
            return 1, "differing file"
        case Overlap():
            return 3, "overlapping PR"
        case Pick():
            return 4, "carried commit"
        case Check():
            return 5, "check"
    return 2, "other item"
