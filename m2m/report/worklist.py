"""Groups a report's findings, failures and edits by the upstream pull request that caused them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from m2m.model.changes import Kind
from m2m.model.findings import Finding, Severity
from m2m.model.lane import Lane
from m2m.model.testing import FailureGroup
from m2m.report.model import Origin, Report
from m2m.report.words import cause_label


@dataclass(eq=False)
class CauseGroup:
    """An upstream pull request (or a commit without one), with the findings, failures and edits that it caused."""

    commit: str | None
    pr: int | None
    label: str
    subject: str
    breaks: list[Finding] = field(default_factory=list)
    reviews: list[Finding] = field(default_factory=list)
    failures: list[FailureGroup] = field(default_factory=list)
    adapted: set[str] = field(default_factory=set)
    """The files that the branch edits because of it."""
    likely: bool = True
    """Whether it is no more than the likely cause of every one of those edits."""

    @property
    def files(self) -> set[str]:
        """The files that it breaks or that the branch edits for it. Findings for review do not count."""
        return self.adapted | {finding.file for finding in self.breaks}

    @property
    def failed(self) -> int:
        return sum(len(group.tests) for group in self.failures)

    @property
    def matters(self) -> bool:
        return bool(self.files or self.failures)


def pulls(report: Report) -> list[CauseGroup]:
    """Return the groups: those with breaks or new failures first, then the largest, then the oldest."""
    subjects = {commit.sha: subject_of(commit.subject) for commit in report.timeline}
    found: dict[str, CauseGroup] = {}

    def pull(commit: str | None, pr: int | None, label: str = "") -> CauseGroup:
        label = label or cause_label(commit, pr)
        return found.setdefault(label, CauseGroup(commit, pr, label, subjects.get(commit or "", "")))

    for finding in report.findings:
        entry = pull(finding.commit, finding.pr, label_of(finding, report))
        (entry.breaks if finding.severity is Severity.BREAK else entry.reviews).append(finding)
    for group in report.groups:
        if (group.commit or group.version) and group.lane not in report.stale:
            pull(group.commit, group.pr, cause_label(group.commit, group.pr, group.version)).failures.append(group)
    for file in report.files:
        for cause in (cause for row in file.rows if row.origin is Origin.RANGE for cause in row.causes):
            entry = pull(cause.commit, cause.pr, cause_label(cause.commit, cause.pr, cause.version))
            entry.adapted.add(file.path)
            entry.likely &= cause.likely
    order = {sha: position for position, sha in enumerate(subjects)}

    def rank(each: CauseGroup) -> tuple[int, ...]:
        position = order.get(each.commit or "", len(order))
        return not each.breaks, not each.failures, -len(each.files), -each.failed, -len(each.reviews), position

    return sorted(found.values(), key=rank)


def inherited_pulls(report: Report) -> list[CauseGroup]:
    """Return the pull requests from before the range that the branch has edits for."""
    found: dict[str, CauseGroup] = {}
    for file in report.files:
        for cause in (cause for row in file.rows if row.origin is Origin.INHERITED for cause in row.causes):
            label = cause_label(cause.commit, cause.pr)
            found.setdefault(label, CauseGroup(cause.commit, cause.pr, label, "")).adapted.add(file.path)
    return sorted(found.values(), key=lambda pull: -len(pull.adapted))


def label_of(finding: Finding, report: Report) -> str:
    """The heading under which a finding is listed."""
    if finding.commit or finding.version:
        return cause_label(finding.commit, finding.pr, finding.version)
    if finding.lane is Lane.RELEASE:
        return f"On the release lane ({report.release})" if report.release else "On the release lane"
    if report.image and finding.kind is Kind.DEPENDENCY:
        return "The new image"
    return "No single commit" if report.moves else "On the main lane"


def subject_of(subject: str) -> str:
    """A commit's subject without the number that a squash merge appends."""
    return re.sub(r"\s*\(#\d+\)\s*$", "", subject)


def by_change(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Group findings by rule, symbol and cause, in the order of each group's first finding."""
    groups = defaultdict(list)
    for f in findings:
        groups[f.rule or f.kind, f.symbol, f.names, f.commit, f.version].append(f)
    return list(groups.values())
