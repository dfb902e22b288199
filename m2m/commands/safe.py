"""`--to safe`: the furthest upstream commit at which nothing is broken."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from msgspec.structs import replace

from m2m.analysis.analyze import analyze_range
from m2m.commands.inputs import analyzer_of
from m2m.git.history import Commit, Range, Relation
from m2m.model.findings import Analysis, Finding, Severity
from m2m.model.testing import FailureGroup
from m2m.project import Project
from m2m.report.build import new_report
from m2m.report.model import Blocker, Report
from m2m.upstream import LATEST
from m2m.util.errors import InputError

SAFE = "safe"

Analyze = Callable[[Range], Analysis]
Test = Callable[[Range], Sequence[FailureGroup]]
Trouble = Finding | FailureGroup


def analyze_to(project: Project, old: str | None, new: str | None, allow_backward: bool = False) -> Report:
    """`m2m analyze`, for any target."""
    analyze = cache(partial(analyze_range, analyzer_of(project)))
    span, blocker = find_target(project, old, new, analyze, allow_backward=allow_backward)
    return replace(
        new_report("analyze", span, analyze(span), project.sources.web, project.release_tag()), blocker=blocker
    )


def find_target(
    project: Project,
    old: str | None,
    new: str | None,
    analyze: Analyze,
    test: Test | None = None,
    allow_backward: bool = False,
) -> tuple[Range, Blocker | None]:
    """The range for `--from` and `--to`, and for `--to safe`, what keeps it from going further."""
    if (new or "").strip() != SAFE:
        return project.range(old, new, allow_backward), None
    source = project.sources.pinned
    source.require_pinnable_steps()
    whole = project.range(old, LATEST)
    line = _Mainline.of(whole)
    if whole.moves and not line.commits:
        raise InputError(
            f"--to safe needs a start that {project.upstream.branch} descends from, and {whole.old[:12]} is not one.",
            "Name a commit with --to.",
        )

    def up_to(index: int) -> Range:
        if index == len(line.commits) - 1:
            return whole
        return source.range(whole.old, line.commits[index].sha if index >= 0 else whole.old)

    def troubles(index: int) -> Sequence[Trouble]:
        """The breaks at a commit or, if it has none, its new test failures."""
        span = up_to(index)
        breaks = [finding for finding in analyze(span).findings if finding.severity is Severity.BREAK]
        return breaks or (test(span) if test else ())

    last, found = _search(line, troubles)
    return up_to(last), _blocker(line, last + 1, found, bool(whole.package)) if found else None


@dataclass(frozen=True)
class _Mainline:
    """The first-parent commits of a range, oldest first. Only these were once the branch's tip, and can be pinned."""

    commits: list[Commit]
    arrivals: dict[str, int]
    """For each commit of the range, the index of the first of them that holds it."""

    @classmethod
    def of(cls, span: Range) -> "_Mainline":
        known, descendants = {commit.sha: commit for commit in span.commits}, {span.old}
        for commit in span.commits:
            if not descendants.isdisjoint(commit.parents):
                descendants.add(commit.sha)
        commits, sha = [], span.new
        while span.relation is Relation.AHEAD and sha in known and sha in descendants:
            commits.append(known[sha])
            sha = known[sha].parents[0]
        commits.reverse()
        arrivals: dict[str, int] = {}
        for index, commit in enumerate(commits):
            pending = [commit.sha]
            while pending:
                if (sha := pending.pop()) in known and sha not in arrivals:
                    arrivals[sha] = index
                    pending += known[sha].parents
        return cls(commits, arrivals)


def _search(line: _Mainline, troubles: Callable[[int], Sequence[Trouble]]) -> tuple[int, list[Trouble]]:
    """The index of the furthest safe commit, where -1 is the anchor, and what is wrong with the next.

    Each break or failure is blamed on the commit after which it stays, so the next try is just before the earliest
    blamed commit. That try may show a break that a later commit repairs. With no blame, the commits left are halved.
    """
    safe, unsafe, probe = -1, len(line.commits), len(line.commits) - 1
    blocking: list[Trouble] = []
    while unsafe - safe > 1:
        found = troubles(probe)
        arrivals = [line.arrivals.get(trouble.version or trouble.commit or "", -1) for trouble in found]
        blamed = [index for index in arrivals if safe < index <= probe]
        if not found:
            safe = probe
        elif blamed:
            unsafe = min(blamed)
            blocking = [trouble for trouble, index in zip(found, arrivals, strict=True) if index == unsafe]
        else:
            unsafe, blocking = probe, list(found)
        probe = unsafe - 1 if blamed else (safe + unsafe) // 2
    return safe, blocking


def _blocker(line: _Mainline, index: int, troubles: Sequence[Trouble], is_release: bool) -> Blocker:
    commit = line.commits[index]
    return Blocker(
        version=commit.sha if is_release else None,
        commit=None if is_release else commit.sha,
        pr=commit.pr,
        subject=commit.subject,
        remaining=sum(arrival >= index for arrival in line.arrivals.values()),
        findings=tuple(trouble for trouble in troubles if isinstance(trouble, Finding)),
        groups=tuple(trouble for trouble in troubles if isinstance(trouble, FailureGroup)),
    )
