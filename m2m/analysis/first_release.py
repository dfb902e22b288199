"""Finding the first release that breaks each use, by bisecting the releases of a range."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from m2m.git.history import Range
from m2m.model.changes import Kind
from m2m.model.findings import Finding, Severity
from m2m.util.errors import M2MError

FindingsAt = Callable[[str, set[str]], Sequence[Finding]]
"""Given a version and some downstream files: their findings, from the range's old end up to that version."""

_MOST_UNREADABLE = 3


@dataclass
class ReleaseBisection:
    """One search for all the findings, so that each release that is read serves all those that are still open."""

    span: Range
    findings_at: FindingsAt
    first: dict[Finding, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    def run(self, findings: Sequence[Finding]) -> None:
        between = [step.sha for step in self.span.commits[:-1]]
        self._narrow([self.span.old, *between, self.span.new], list(findings))

    def _narrow(self, versions: list[str], findings: list[Finding]) -> None:
        """Each finding is absent at the first of the versions, and present at the last."""
        if not findings:
            return
        if len(versions) <= 2 or len(self.notices) >= _MOST_UNREADABLE:
            self.first |= dict.fromkeys(findings, versions[-1])
            return
        middle = _next_probe(versions)
        try:
            found = self.findings_at(versions[middle], {finding.file for finding in findings})
        except M2MError as error:
            self.notices.append(f"A finding may be older than the release that it names. {error.cause}")
            self._narrow(versions[:middle] + versions[middle + 1 :], findings)
            return
        there = [finding for finding in findings if any(recurs(finding, other) for other in found)]
        self._narrow(versions[: middle + 1], there)
        self._narrow(versions[middle:], [finding for finding in findings if finding not in there])


def recurs(finding: Finding, other: Finding) -> bool:
    """Whether `other` is the same problem in another range. What was only worth a look there did not break there."""
    as_bad = other.severity is Severity.BREAK or finding.severity is not Severity.BREAK
    shares_names = not finding.names or not other.names or not set(finding.names).isdisjoint(other.names)
    return as_bad and shares_names and _use(finding) == _use(other)


def _use(finding: Finding) -> Hashable:
    return finding.file, finding.line, finding.symbol, finding.use, finding.kind is Kind.BEHAVIOUR


def _next_probe(versions: list[str]) -> int:
    """The index of the version to read next. Most breaks come with a new series, so its edges are tried first."""
    series = [(*Version(version).release, 0)[:2] for version in versions]
    inner = range(1, len(versions) - 1)
    edges = [index for index in inner if series[index - 1] != series[index + 1]] or inner
    return edges[len(edges) // 2]
