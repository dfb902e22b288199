"""One dependency's move from one release to another, and what that does to the project."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from msgspec.structs import asdict, replace

from m2m.analysis.analyze import analyze_range
from m2m.analysis.named_modules import PackageUsage
from m2m.analysis.reaching import FilesRead, reaching
from m2m.commands.deps.model import Dependency
from m2m.commands.inputs import analyzer_of
from m2m.commands.rows.model import Result, breaks, reason_of, row_for_analysis
from m2m.git.history import Range
from m2m.model.findings import Analysis, Finding, Severity, Use
from m2m.project import Project
from m2m.semantic.trees import Tree
from m2m.util.errors import M2MError


@dataclass(frozen=True)
class Checked:
    row: Dependency
    analysis: Analysis = field(default_factory=Analysis)


@dataclass(frozen=True)
class Upgrade:
    """A dependency that the project uses, with both ends downloaded."""

    project: Project
    """The project with this dependency as its upstream."""
    span: Range
    usage: PackageUsage
    proposed: bool
    """Whether the new end is only the newest release, and is not locked yet."""
    locks: Collection[str]

    @property
    def size(self) -> int:
        """The bytes of source at the new end, by which the longest checks start first."""
        return sum(map(len, self.project.sources.files_at(self.span, self.span.new).held.values()))

    def check(self, tree: Tree, read: FilesRead) -> Checked:
        span = self.span
        try:
            return self._check(cache(partial(self._analyze, tree, reaching(read, self.usage.files))))
        except Exception as error:  # Even a fault of m2m's own with one package must not stop the others.
            return Checked(not_checked(span.package, span.old, span.new, reason_of(error)))

    def _check(self, analyze: Callable[[str], Analysis]) -> Checked:
        span, analysis = self.span, analyze(self.span.new)
        row = Dependency(**asdict(row_for_analysis(span.package, analysis, self.usage)), old=span.old, new=span.new)
        if not self.proposed or row.reason:
            return Checked(row, analysis)
        try:
            row = replace(row, furthest_unbroken=self._furthest(analyze, breaks))
            row = replace(row, furthest_clear=self._furthest(analyze, list))
        except M2MError as error:
            notice = f"No clear release of {span.package} is named. {error.cause}"
            analysis = replace(analysis, notices=(*analysis.notices, notice))
        return Checked(row, analysis)

    def _analyze(self, tree: Tree, files: Collection[str], version: str) -> Analysis:
        span = self.span if version == self.span.new else self.project.range(self.span.old, version)
        analysis = analyze_range(
            analyzer_of(self.project), span, tree, listing=False, stale_waivers=False, reaching=files
        )
        return replace(analysis, findings=tuple(map(self._given_that_locks_move, analysis.findings)))

    def _given_that_locks_move(self, finding: Finding) -> Finding:
        """A conflict with another locked version breaks nothing yet, since an upgrade would move both."""
        if self.proposed and finding.use is Use.REQUIREMENT and finding.file in self.locks:
            return replace(finding, severity=Severity.REVIEW)
        return finding

    def _furthest(
        self, analyze: Callable[[str], Analysis], counted: Callable[[Sequence[Finding]], list[Finding]]
    ) -> str | None:
        """The release before the first that a finding names. It is checked too: it may have a problem of its own."""
        versions = [step.sha for step in self.span.commits]
        while versions:
            analysis = analyze(versions[-1])
            found = counted(analysis.findings)
            if not found and not row_for_analysis(self.span.package, analysis, self.usage).reason:
                return versions[-1]
            firsts = (versions.index(each.version) for each in found if each.version and each.version in versions)
            del versions[min(firsts, default=len(versions) - 1) :]
        return None


def not_checked(name: str, old: str | None, new: str | None, reason: str) -> Dependency:
    return Dependency(name=name, old=old, new=new, result=Result.NOT_CHECKED, reason=reason)
