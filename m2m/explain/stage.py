"""The order of the steps that describe a branch."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from m2m.analysis.analyze import analyze_range
from m2m.analysis.analyzer import Analyzer
from m2m.analysis.check import with_release_lane
from m2m.analysis.lane_versions import LaneVersions
from m2m.analysis.workers import without_collector
from m2m.config.github import GitHubSettings
from m2m.explain.behaviour import attribute_behaviour
from m2m.explain.cited import Citations
from m2m.explain.code import Code
from m2m.explain.failures import attribute_failures
from m2m.explain.follows import attribute_followers, attribute_mirrors
from m2m.explain.gates import BranchGates
from m2m.explain.hunks import with_code_hunks
from m2m.explain.inherited import attribute_old_breaks
from m2m.explain.messages import attach_messages
from m2m.explain.model import ChangedFile, Edit
from m2m.explain.names import NameEvidence
from m2m.explain.pins import moves
from m2m.explain.ported import attribute_ports
from m2m.explain.remarks import remarks
from m2m.explain.requirements import attribute_requirements
from m2m.explain.resolved import attribute_findings, resolved_findings, taken_up
from m2m.explain.rewrites import Rewrites
from m2m.explain.rows import Table
from m2m.explain.split import split
from m2m.git import diff
from m2m.git.history import Range
from m2m.model.findings import Analysis, Finding
from m2m.model.lane import Lane
from m2m.model.testing import FailureGroup
from m2m.project.checkout import Checkout
from m2m.project.state.notes import FILE_NAME as NOTES
from m2m.project.state.notes import load_notes
from m2m.report.build import new_report, with_worktree
from m2m.report.files import BODY, JSON, PAGE
from m2m.report.model import FileStatus, Report
from m2m.report.words import quote
from m2m.semantic.trees import Tree, is_source
from m2m.util.errors import M2MError

_STATUSES = {"A": FileStatus.ADDED, "D": FileStatus.DELETED, "R": FileStatus.RENAMED}


@without_collector()
def describe_branch(
    analyzer: Analyzer,
    github: GitHubSettings,
    span: Range,
    base: str,
    analysis: Analysis | None = None,
    automatic: Collection[Finding] = (),
    failures: Sequence[FailureGroup] = (),
) -> Report:
    """A row for each edit since the commit `base`, and the findings that are left.

    `analysis` is that of the working tree, where the caller has it. `automatic` holds the findings that m2m fixed,
    and `failures` those of an earlier run of the tests.
    """
    notes = load_notes(analyzer.checkout.state_dir)
    analysis = analysis or _analyze_lanes(analyzer, span)
    report = with_worktree(
        new_report("describe", span, analysis, analyzer.sources.web, analyzer.checkout.release_tag()),
        analyzer.checkout,
        github,
    )
    files = list(_changed_files(analyzer, base, report.tree or base, LaneVersions(analyzer, report.release, span.new)))
    before = left = [finding for finding in _with_waived(analysis) if finding.lane is Lane.MAIN]
    if any(is_source(file.path) or is_source(file.old_path) for file in files):
        before = _with_waived(
            analyze_range(analyzer, span, Tree.of_commit(analyzer.checkout.repo, base), listing=False)
        )
    resolved = resolved_findings(before, left, files)

    release = report.release or _gated_version(files)
    edits = {file: split(file, release) for file in files}
    table = Table(analyzer.packages, release or "", moves(analyzer.checkout, span, base), notes, automatic)
    if unpinned := [e for each in edits.values() for e in each if not any(move.made_by(e) for move in table.moves)]:
        with analyzer.progress.step("Finding the cause of each edit"):
            _attribute_to_findings(analyzer, unpinned, before, resolved)
            _attribute_the_rest(analyzer, span, base, unpinned, failures)
    rows = tuple(table.rows_of(file, each) for file, each in edits.items())

    unused = [note for note in notes if note not in table.used_notes and note.file in {file.path for file in files}]
    return replace(
        report,
        base=base,
        resolved=tuple(resolved),
        taken_up=tuple(taken_up(report.reviews, unpinned)),
        files=rows,
        remarks=tuple(remark for file, each in edits.items() for remark in remarks(file, each)),
        notices=(*report.notices, *(f"A note on {quote(f'{n.file} {n.scope}'.strip())} fits no row." for n in unused)),
    )


def _analyze_lanes(analyzer: Analyzer, span: Range) -> Analysis:
    tree = Tree.of_worktree(analyzer.checkout.repo)
    return with_release_lane(analyzer, analyze_range(analyzer, span), span.new, analyzer.checkout.release_tag(), tree)


def _with_waived(analysis: Analysis) -> list[Finding]:
    """All the findings, waived ones too: adding a waiver does not resolve a finding."""
    return [*analysis.findings, *(waived.finding for waived in analysis.waived)]


def _attribute_to_findings(
    analyzer: Analyzer, edits: Sequence[Edit], before: Sequence[Finding], resolved: Sequence[Finding]
) -> None:
    """The strongest evidence. Only code counts, in the edits and in the upstream's hunks."""
    paths = {edit.file.old_path for edit in edits}
    placed = [finding for finding in before if finding.file in paths and finding.commit]
    in_code = with_code_hunks(analyzer.upstream.repo, placed) if placed else {}
    before, resolved = ([in_code.get(finding, finding) for finding in each] for each in (before, resolved))
    attribute_findings([edit for edit in edits if not edit.only_comments], before, resolved)


def _attribute_the_rest(
    analyzer: Analyzer, span: Range, base: str, edits: Sequence[Edit], failures: Sequence[FailureGroup]
) -> None:
    """The weaker kinds of evidence, from the strongest down. Each passes over the edits that are explained."""
    history = None
    with suppress(M2MError):  # The analysis says why a range of releases has no commits.
        history = analyzer.sources.history_of(span)
    if history is None:
        attribute_followers(edits)
        attach_messages([edit for edit in edits if not edit.attributions], analyzer.checkout.repo, base)
        return
    upstream, packages, span = analyzer.upstream, analyzer.packages, history
    names = NameEvidence(upstream.repo, packages, span, edits)
    citations = Citations(upstream.repo, span, [*packages, *filter(None, [upstream.web.rpartition("/")[2]])])
    rewrites = Rewrites(names.history, span, analyzer.workspace)
    names.attribute_in_range()
    attribute_ports(edits, rewrites)
    attribute_mirrors(edits)
    attribute_requirements(edits, upstream.repo, span)
    citations.attribute_comments(edits)
    attribute_followers(edits)
    attribute_old_breaks(analyzer, span, edits, base)
    attribute_followers(edits)
    attach_messages([edit for edit in edits if not edit.attributions], analyzer.checkout.repo, base)
    citations.attribute_messages(edits)
    names.attribute_inherited()
    attribute_followers(edits)
    attribute_failures(edits, failures, span)
    attribute_behaviour(edits, rewrites)
    attribute_followers(edits)


def _changed_files(analyzer: Analyzer, base: str, tree: str, versions: LaneVersions) -> Iterator[ChangedFile]:
    repo = analyzer.checkout.repo
    old_gates, new_gates = (BranchGates(analyzer, Tree.of_commit(repo, side), versions) for side in (base, tree))
    entries = [entry for entry in diff.entries(repo, base, tree) if not _is_bookkeeping(analyzer.checkout, entry)]
    hunks = diff.hunks(repo, base, tree)
    for entry in entries:
        blobs = repo.read_blobs(filter(None, [entry.old_blob, entry.new_blob]))
        old = Code(entry.path, blobs.get(entry.old_blob, b""), old_gates)
        new = Code(entry.path, blobs.get(entry.new_blob, b""), new_gates)
        status = _STATUSES.get(entry.status, FileStatus.MODIFIED)
        yield ChangedFile(entry.path, entry.old_path, status, old, new, hunks.get((entry.old_blob, entry.new_blob), []))


def _is_bookkeeping(checkout: Checkout, entry: diff.DiffEntry) -> bool:
    """Whether a file is m2m's own state or output, which would otherwise change the body that describes it."""
    path = checkout.root / entry.path
    is_output = entry.status == "A" and path.name in (BODY, JSON, PAGE) and path.with_name(BODY).exists()
    return is_output or (
        path.parent == checkout.state_dir != checkout.root and (path.suffix == ".json" or path.name == NOTES)
    )


def _gated_version(files: Sequence[ChangedFile]) -> str | None:
    """Without a release in the settings, the version that the branch's new gates ask about."""
    versions = Counter(
        version
        for file in files
        for line, version in file.new.gate_calls
        if any(line in hunk.added for hunk in file.hunks)
    )
    return versions.most_common(1)[0][0] if versions else None
