"""Says in the terminal what publishing did."""

from m2m.publish.pulls import SHORT_SHA, Publication, PullAction
from m2m.report.words import one_line


def summarize(done: Publication) -> str:
    lines = []
    if done.pushed:
        verb = "Would push" if done.dry_run else "Pushed"
        lines.append(f"{verb} {(done.commit or '')[:SHORT_SHA]} to {done.branch}.")
    lines.append(_what_happened(done))
    if done.url:
        lines.append(one_line(done.url))
    if done.dry_run and done.action in (PullAction.CREATED, PullAction.UPDATED):
        lines += [f"Title: {one_line(done.title or '')}", "", *map(one_line, (done.body or "").splitlines())]
    return "\n".join(lines)


def _what_happened(done: Publication) -> str:
    kind = "draft PR" if done.draft else "PR"
    match done.action:
        case PullAction.CREATED if done.dry_run:
            return f"Would open a {kind} against {done.base} in {done.repo}."
        case PullAction.CREATED:
            return f"Opened {kind} #{done.pr}."
        case PullAction.UPDATED:
            return f"{'Would update' if done.dry_run else 'Updated'} {kind} #{done.pr}."
        case PullAction.UNCHANGED:
            return f"PR #{done.pr} is up to date. Nothing was sent."
        case PullAction.DECLINED:
            return f"PR #{done.pr} for this target was closed unmerged, so none is opened."
        case PullAction.CLOSED:
            return f"{'Would close' if done.dry_run else 'Closed'} PR #{done.pr}: {done.base} has reached its target."
        case PullAction.SUPERSEDED:
            return f"PR #{done.pr} has moved to another target since this run started. Nothing was sent."
        case PullAction.UP_TO_DATE:
            return f"{done.base} is at this run's target already. There is nothing to publish."
