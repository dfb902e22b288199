"""Builds a report from the results of the analysis and the tests."""

import os

from msgspec.structs import replace

from m2m.config.github import GitHubSettings
from m2m.git.history import Range
from m2m.git.snapshot import changed_files, tree_id
from m2m.model.findings import Analysis
from m2m.model.lane import Lane
from m2m.model.testing import Testing
from m2m.project.checkout import Checkout
from m2m.report.conditions import conditions
from m2m.report.model import Downstream, RangeSummary, Report
from m2m.util.urls import Address


def new_report(command: str, span: Range, analysis: Analysis, upstream_web: str, release: str | None) -> Report:
    return Report(
        command=command,
        range=RangeSummary(span.old, span.new, len(span.commits), span.relation, span.package or None),
        upstream_web=upstream_web,
        release=release,
        timeline=analysis.commits if span.package else span.commits,
        image=analysis.image,
        changes=analysis.changes,
        findings=analysis.findings,
        waived=analysis.waived,
        skipped=analysis.skipped,
        coverage=analysis.coverage,
        notices=span.notices + analysis.notices,
    )


def with_tests(report: Report, testing: Testing, stale: tuple[Lane, ...] = ()) -> Report:
    tested = replace(
        report,
        lanes=testing.lanes,
        stale=stale,
        tests=testing.tests,
        groups=testing.groups,
        notices=report.notices + testing.notices,
    )
    found = tuple(conditions(tested))
    return replace(tested, verified=all(each.met for each in found), conditions=found if testing.lanes else ())


def at_commit(report: Report, commit: str) -> Report:
    """Return the report with its downstream links pointing at `commit`, which holds the working tree."""
    return replace(report, downstream=replace(report.downstream, commit=commit, uncommitted=()))


def with_worktree(report: Report, checkout: Checkout, github: GitHubSettings) -> Report:
    """Return the report with the downstream's current HEAD and working tree recorded in it."""
    head, tree = checkout.repo.find_commit("HEAD"), tree_id(checkout.repo)
    return replace(report, head=head, tree=tree, downstream=_downstream_location(checkout, github, head, tree))


def _downstream_location(checkout: Checkout, github: GitHubSettings, head: str | None, tree: str) -> Downstream:
    repo = checkout.repo
    branch = repo.attempt("symbolic-ref", "--quiet", "--short", "HEAD").stdout.decode(errors="replace").strip()
    # Work that is still on the base branch reaches the web through the bot's branch.
    on_base = branch in ("", checkout.base_branch)
    return Downstream(
        web=_downstream_url(checkout, github),
        commit=head,
        branch=github.branch if on_base else branch,
        uncommitted=tuple(changed_files(repo, head, tree)) if head else (),
    )


def _downstream_url(checkout: Checkout, github: GitHubSettings) -> str:
    origin = Address.of(checkout.repo.remote_url())
    name = github.repo or (origin.path if origin else "")
    # A host without a dot is an alias from the user's SSH settings.
    site = origin.site if origin and "." in origin.host else "https://github.com"
    return f"{(os.environ.get('GITHUB_SERVER_URL') or site).rstrip('/')}/{name}" if name else ""
