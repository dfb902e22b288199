"""Analyzing a range of releases: its two ends first, and then which release and commit caused each finding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from m2m.analysis.first_release import ReleaseBisection, recurs
from m2m.git.history import Range
from m2m.model.findings import Analysis, Finding
from m2m.upstream.kinds import UpstreamSources
from m2m.util.errors import M2MError

FindingsIn = Callable[[Range, set[str]], Sequence[Finding]]
"""Given a range and some downstream files: their findings."""


@dataclass(frozen=True)
class ReleaseCauses:
    sources: UpstreamSources
    span: Range
    findings_in: FindingsIn

    def added_to(self, analysis: Analysis) -> Analysis:
        """The analysis of the range's ends, with the cause of each finding in place of the one step between them."""
        analysis, search = without_causes(analysis), ReleaseBisection(self.span, self._findings_at)
        search.run(analysis.findings)
        findings = [replace(f, version=search.first[f]) for f in analysis.findings]
        analysis = replace(analysis, findings=tuple(findings), notices=(*analysis.notices, *search.notices))
        return self._with_changes(self._with_commits(analysis) if findings else analysis)

    def _findings_at(self, version: str, paths: set[str]) -> Sequence[Finding]:
        return self.findings_in(replace(self.span, new=version), paths)

    def _with_commits(self, analysis: Analysis) -> Analysis:
        """The analysis with the commit of each finding that the range between the releases' tags has too."""
        try:
            history = self.sources.history_of(self.span)
            found = self.findings_in(history, {each.file for each in analysis.findings}) if history else ()
        except M2MError as error:
            return replace(analysis, notices=(*analysis.notices, f"No commit is named. {error.cause}"))

        def blamed(finding: Finding) -> Finding:
            same = next((other for other in found if other.commit and recurs(finding, other)), None)
            return (
                replace(finding, commit=same.commit, pr=same.pr, place=same.place, hunk=same.hunk) if same else finding
            )

        findings = tuple(map(blamed, analysis.findings))
        named = {finding.commit for finding in findings}
        commits = tuple(commit for commit in history.commits if commit.sha in named) if history else ()
        return replace(analysis, findings=findings, commits=commits)

    def _with_changes(self, analysis: Analysis) -> Analysis:
        """A change has the cause of a finding about it. No release is read for the others."""
        only = self.span.new if len(self.span.commits) == 1 else None
        causes = {(finding.symbol, finding.kind): finding for finding in reversed(analysis.findings)}
        changes = (
            replace(change, version=found.version, commit=found.commit, pr=found.pr, place=found.place)
            if (found := causes.get((change.symbol, change.kind)))
            else replace(change, version=only)
            for change in analysis.changes
        )
        return replace(analysis, changes=tuple(changes))


def without_causes(analysis: Analysis) -> Analysis:
    """The analysis of a range's ends, without the one step between them, which is no commit."""
    return replace(
        analysis,
        findings=tuple(replace(finding, commit=None, place=None) for finding in analysis.findings),
        changes=tuple(replace(change, commit=None, place=None) for change in analysis.changes),
    )
