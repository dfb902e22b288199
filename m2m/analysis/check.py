"""Checking the downstream against both lanes as they are pinned."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from m2m.analysis.analyze import analyze_lane, analyze_range
from m2m.analysis.analyzer import Analyzer
from m2m.git.history import Range, Relation
from m2m.model.findings import Analysis, Finding, Severity
from m2m.model.lane import Lane
from m2m.report.build import new_report
from m2m.report.model import Report
from m2m.report.words import count, quote
from m2m.semantic.gates.sites import find_gates
from m2m.semantic.syntax.parse import UnreadableSource
from m2m.semantic.trees import Tree
from m2m.util.errors import InputError, M2MError
from m2m.util.files import decode_text


@dataclass(frozen=True)
class Lanes:
    """The upstream's source on each lane."""

    analyzer: Analyzer
    main: Tree
    release: Tree | None
    tag: str | None

    @classmethod
    def at(cls, analyzer: Analyzer, commit: str, tag: str | None) -> "Lanes":
        release = None if tag is None else analyzer.sources.release_files(tag)
        return cls(analyzer, analyzer.upstream_files(commit), release, tag)

    def check(self, downstream: Tree, only: Collection[str] | None = None) -> Analysis:
        """The uses that do not hold, on either lane. `only` names the files to look at."""
        return merged(self.check_main(downstream, only), self.check_release(downstream, only))

    def check_main(self, downstream: Tree, only: Collection[str] | None = None) -> Analysis:
        return analyze_lane(self.analyzer, Lane.MAIN, self.main, self.release, downstream, only=only)

    def check_release(self, downstream: Tree, only: Collection[str] | None = None) -> Analysis:
        if self.release is None:
            return Analysis()
        return analyze_lane(self.analyzer, Lane.RELEASE, self.release, self.main, downstream, self.tag, only=only)


def check(analyzer: Analyzer, base: str | None = None) -> Report:
    """With `base`, only the findings that the branch did not have where it left that ref.

    A branch that moves the anchor is an upgrade, and so also gets the findings of that range.
    """
    fork = None if base is None else analyzer.checkout.fork_point(base)
    commit, downstream = analyzer.anchor_commit(), Tree.of_worktree(analyzer.checkout.repo)
    analysis = Lanes.at(analyzer, commit, analyzer.checkout.release_tag()).check(downstream)
    every = analysis.findings
    span = Range(commit, commit, (), Relation.SAME, package=analyzer.sources.settings.index_name or "")
    try:
        if fork and every:
            analysis = _introduced(analyzer, analysis, downstream, fork)
        if fork and (pin := analyzer.checkout.anchor_pin).read_at(analyzer.checkout.repo, fork) is None:
            raise InputError(f"The base has no {pin.file}, so it is taken to have this branch's anchor.")
        if fork and analyzer.anchor_commit(fork) != commit:
            span = analyzer.sources.range(analyzer.checkout.anchor(fork), analyzer.checkout.anchor())
    except InputError as error:  # The branch may add the dependency, or replace an anchor that was lost.
        analysis = replace(analysis, notices=(*analysis.notices, f"No upgrade from the base is checked. {error.cause}"))
    if span.moves:
        analysis = _with_upgrade(analysis, analyze_range(analyzer, span, downstream))
    # One half of an inverted gate may be a break that the base has too.
    shown = {(finding.file, finding.scope) for finding in analysis.findings}
    beside = [finding for finding in every if (finding.file, finding.scope) in shown]
    analysis = replace(analysis, notices=(*analysis.notices, *_inverted_gates(analyzer, beside, downstream)))
    return replace(
        new_report(
            "check",
            span,
            analysis,
            analyzer.sources.web,
            analyzer.checkout.release_tag(),
        ),
        base=fork,
    )


def with_release_lane(
    analyzer: Analyzer, analysis: Analysis, commit: str, tag: str | None, downstream: Tree
) -> Analysis:
    """Add the release lane's findings to those of a range that ends at `commit`.

    A use that fails alike on main is left to the range, which keeps quiet about what was broken already.
    A release that cannot be read does not hold up the main lane: the report says that it was not analyzed.
    """
    if tag is None:
        return analysis
    try:
        lanes = Lanes.at(analyzer, commit, tag)
    except M2MError as error:
        notice = f"The release lane ({tag}) was not analyzed. {error.cause} {error.remedy}".strip()
        return merged(analysis, Analysis(notices=(notice,)))
    release = lanes.check_release(downstream)
    if files := {finding.file for finding in release.findings}:
        on_main = {(f.file, f.line, f.problem) for f in lanes.check_main(downstream, files).findings}
        own = (f for f in release.findings if (f.file, f.line, f.problem) not in on_main)
        release = replace(release, findings=tuple(own))
    return merged(analysis, release)


def merged(main: Analysis, release: Analysis) -> Analysis:
    """One analysis of both lanes. Its coverage is the main lane's, since both look at the same uses."""
    return replace(
        main,
        findings=main.findings + release.findings,
        waived=main.waived + release.waived,
        skipped=tuple(dict.fromkeys(main.skipped + release.skipped)),
        notices=tuple(dict.fromkeys(main.notices + release.notices)),
    )


def new_findings(now: Analysis, tree: Tree, before: Analysis, old_tree: Tree) -> list[Finding]:
    """The findings that have no counterpart in an earlier version of the downstream. Line numbers play no part."""
    fresh, old = _with_code(now.findings, tree), _with_code(before.findings, old_tree)
    # The surest match first: the same line in the same place, then a line that moved, then a line that was edited.
    for keys in (("file", "scope", "code"), ("code",), ("file", "scope")):
        fresh, old = _unmatched(fresh, old, keys), _unmatched(old, fresh, keys)
    return [use.finding for use in fresh]


@dataclass(frozen=True)
class _Use:
    finding: Finding
    file: str
    scope: str
    code: str

    def key(self, fields: tuple[str, ...]) -> Hashable:
        return (self.finding.lane, self.finding.problem, *(getattr(self, field) for field in fields))


def _with_code(findings: tuple[Finding, ...], tree: Tree) -> list[_Use]:
    files = tree.read_many({finding.file for finding in findings} & tree.blobs.keys())
    lines = {path: decode_text(data).split("\n") for path, data in files.items()}
    return [_Use(f, f.file, f.scope, "".join(lines.get(f.file, [])[f.line - 1 : f.line]).strip()) for f in findings]


def _unmatched(uses: list[_Use], others: list[_Use], fields: tuple[str, ...]) -> list[_Use]:
    partners = Counter(other.key(fields) for other in others)
    left = []
    for use in uses:
        partners[use.key(fields)] -= 1
        if partners[use.key(fields)] < 0:
            left.append(use)
    return left


def _introduced(analyzer: Analyzer, analysis: Analysis, downstream: Tree, fork: str) -> Analysis:
    """The analysis without the findings that the base has too.

    The base is checked against its own pins, so a branch that moves a pin is shown what that breaks.
    """
    old_tree = Tree.of_commit(analyzer.checkout.repo, fork)
    edited = {path for path, blob in old_tree.blobs.items() if downstream.blobs.get(path) != blob}
    lanes = Lanes.at(analyzer, analyzer.anchor_commit(fork), analyzer.checkout.release_tag(fork))
    before = lanes.check(old_tree, edited | {finding.file for finding in analysis.findings})
    findings = tuple(new_findings(analysis, downstream, before, old_tree))
    hidden = len(analysis.findings) - len(findings)
    notices = (f"Not shown: {count(hidden, 'finding')} that the base has too.",) if hidden else ()
    return replace(analysis, findings=findings, notices=analysis.notices + notices)


def _with_upgrade(pinned: Analysis, upgrade: Analysis) -> Analysis:
    """Both analyses. Where both report a line on main, the upgrade's finding stays, since it has a cause."""
    told = {(f.file, f.line, f.lane, f.severity) for f in upgrade.findings}
    own = (f for f in pinned.findings if (f.file, f.line, f.lane, f.severity) not in told)
    waived = tuple(each for each in pinned.waived if each.finding.lane is not Lane.MAIN)
    both = merged(upgrade, replace(pinned, findings=tuple(own), waived=waived))
    return replace(both, findings=tuple(sorted(both.findings, key=lambda each: each.severity is not Severity.BREAK)))


def _inverted_gates(analyzer: Analyzer, findings: list[Finding], downstream: Tree) -> Iterator[str]:
    """Name the gates beside which each lane has a break that the other does not."""
    drafts: dict[tuple[str, str], dict[Lane, set[tuple[int, Hashable]]]] = {}
    for found in (finding for finding in findings if finding.severity is Severity.BREAK):
        lanes = drafts.setdefault((found.file, found.scope), {lane: set() for lane in Lane})
        lanes[found.lane].add((found.line, found.problem))
    for (file, scope), lanes in drafts.items():
        if lanes[Lane.MAIN] - lanes[Lane.RELEASE] and lanes[Lane.RELEASE] - lanes[Lane.MAIN]:
            with suppress(SyntaxError, UnreadableSource):
                gates = find_gates(downstream.read(file), analyzer.gates, analyzer.packages)
                for gate in (gate for gate in gates if gate.scope == scope):
                    yield f"The gate at {quote(f'{file}:{gate.line}')} may be inverted: both lanes break beside it."
