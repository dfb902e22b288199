"""Running the rules over one downstream file."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from m2m.analysis import single_view
from m2m.analysis.blame import Blame, blamed_commit, cause_in
from m2m.analysis.case import Case, DownstreamQueries, UseSite, pieces_of
from m2m.analysis.comparison import Comparison
from m2m.analysis.draft import DraftFinding, Protection, protected
from m2m.analysis.guards import apply_guards
from m2m.analysis.quiet_pieces import QuietPieces, Tally
from m2m.analysis.reachability import is_imported
from m2m.analysis.repeats import without_overlap, without_repeats
from m2m.analysis.site_check import SiteCheck
from m2m.analysis.stubs import allow_for_stub
from m2m.analysis.triage import Resolution, Triage
from m2m.model.findings import Finding, Severity, Skipped
from m2m.model.lane import Lane
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Module
from m2m.semantic.syntax.code import ImportSite
from m2m.semantic.syntax.terms import OPAQUE, leaf

_Found = tuple[Case, SiteCheck | None, DraftFinding]


class FileResult(msgspec.Struct, frozen=True):
    """The findings of one file, with what they depend on, so that the result can be cached."""

    findings: tuple[Finding, ...]
    checked: int
    unresolved: tuple[tuple[int, str], ...]
    """The line and the last name of each use that could not be resolved."""
    skipped: tuple[Skipped, ...]
    read: dict[str, str]
    """The downstream files and facts that it depends on, itself included, with their stamps."""


def check_file(comparison: Comparison, path: str, quiet: QuietPieces | None) -> FileResult:
    """Run the rules over a file, and blame a commit for each finding. Pieces that `quiet` knows are left out."""
    new, context, reads = comparison.new, comparison.context, comparison.context.reads
    reads.mask = 0
    module, downstream = new.downstream_module(path), DownstreamQueries(context)
    triage, known = Triage(comparison), quiet.recall(path) if quiet else []
    found: list[_Found] = []
    tallies, skip = [group.tally for group in known], {piece for group in known for piece in group.pieces}
    for piece, sites in pieces_of(module):
        if piece not in skip:
            outer, reads.mask, before = reads.mask, 0, len(found)
            comparison.watched.lacked.clear()
            tallies.append(tally := _check(comparison, triage, downstream, sites, found))
            if quiet and len(found) == before:
                quiet.learn(piece, tally)
            reads.mask |= outer
    if quiet:
        quiet.keep(path, known)
    findings = without_overlap([_finding(comparison, *each) for each in without_repeats(found)])
    findings = [finding for finding in findings if is_imported(new, context.downstream_module(finding.file))]
    read = {*reads.downstream_paths(), *(each for group in known for each in group.downstream)}
    stamps = {each: context.facts.stamp(each) for each in read}
    checked = sum(tally.checked for tally in tallies)
    unresolved = tuple(sorted(use for tally in tallies for use in tally.unresolved))
    return FileResult(tuple(findings), checked, unresolved, unreadable(comparison, module), stamps)


def _check(
    comparison: Comparison, triage: Triage, downstream: DownstreamQueries, sites: Iterable[UseSite], found: list[_Found]
) -> Tally:
    """Add what the rules report at these sites to `found`."""
    old, new, select, every = comparison.old, comparison.new, triage.select, comparison.options.between_lanes
    tally, checked, unknown = Tally(), Resolution.CHECKED, Resolution.UNRESOLVED
    for use_site in sites:
        try:
            reach, rules = select(use_site.scope, use_site.site)
            if rules or every:
                case = Case(use_site, old, new, comparison.delta, comparison.successors, downstream)
                found += _drafts(comparison, case, rules)
        except RecursionError:
            reach = unknown
            comparison.context.reads.note_range()
        if reach is checked:
            tally.checked += 1
        elif reach is unknown:
            name = leaf(getattr(use_site.site, "term", OPAQUE))
            tally.unresolved.append((use_site.scope.line(use_site.site.line), name))
    return tally


def to_finding(
    draft: DraftFinding, cause: Blame, lane: Lane, file: str, lines: tuple[int, int], scope: str = ""
) -> Finding:
    """A draft with its place, its cause and its sentences."""
    finding = Finding(
        file=file,
        line=lines[0],
        end_line=lines[1],
        scope=scope,
        symbol=draft.symbol,
        kind=draft.kind,
        use=draft.use,
        severity=draft.severity,
        lane=lane,
        commit=cause.commit,
        pr=cause.pr,
        rule=draft.details.rule,
        raises=draft.raises,
        names=draft.names,
        details=draft.plain_details(),
        message="",
        successor=draft.successor,
        place=cause.place,
        hunk=cause.hunk,
    )
    return finding.worded(*draft.sentences())


def _drafts(comparison: Comparison, case: Case, rules: tuple[SiteCheck, ...]) -> list[_Found]:
    """What the checks report at one site. Between lanes, only what fails whichever lane the code was written for."""
    site = case.use_site.site
    found: list[tuple[SiteCheck | None, DraftFinding]] = [
        (rule, draft) for rule in rules for draft in rule.run(case, site)
    ]
    if comparison.options.between_lanes:
        found = [(rule, f) for rule, f in found if f.severity is Severity.BREAK and not f.assumes_old_is_right]
        if comparison.options.lane is Lane.RELEASE:
            found = [(rule, replace(f, from_main_to_release=True)) for rule, f in found]
        found = found or [(None, draft) for draft in single_view.drafts(case.new, case.use_site, comparison.compiled)]
    if found:
        # What is done with a draft depends on more of the upstream than the reads show, even where it is dropped.
        comparison.context.reads.note_range()
    if found and isinstance(site, ImportSite) and _may_be_built(comparison, site):
        found = [(rule, protected(f, Protection.BUILT_MODULE)) for rule, f in found]
    if found and comparison.has_stubs:
        found = [
            (rule, left) for rule, draft in found if (left := allow_for_stub(case, draft, compared=rule is not None))
        ]
    return [(case, rule, left) for rule, draft in found if (left := apply_guards(case, draft))] if found else []


def _may_be_built(comparison: Comparison, site: ImportSite) -> bool:
    modules = (site.term.module, f"{site.term.module}.{site.term.name}")
    return any(comparison.may_be_built(name) and not comparison.new.has_module(name) for name in modules)


def _finding(comparison: Comparison, case: Case, rule: SiteCheck | None, draft: DraftFinding) -> Finding:
    """A draft as a finding. Its check runs again at earlier commits, to find the one to blame."""
    use_site, is_break = case.use_site, draft.severity is Severity.BREAK

    def measure(view: View) -> int:
        again = rule.run(replace(case, new=view), use_site.site) if rule else ()
        same = [other for other in again if draft.recurs_in(other)]
        # What was only worth a look at an earlier commit did not break there.
        return max(
            (draft.size_in(other) for other in same if Severity.BREAK is other.severity or not is_break), default=0
        )

    cause = cause_in(comparison, *blamed_commit(comparison, measure), draft.symbol, draft.names)
    lines = draft.lines or (use_site.scope.line(use_site.site.line), use_site.scope.line(use_site.site.end_line))
    file = draft.file or use_site.scope.module.path
    scope = _scope_at(comparison.context.downstream_module(file), lines[0])
    finding = to_finding(draft, cause, comparison.options.lane, file, lines, scope)
    column, end_column = (0, 0) if draft.lines else use_site.columns
    return replace(finding, column=column, end_column=end_column)


def _scope_at(module: Module, line: int) -> str:
    definitions = module.outline.definitions
    around = [each for each in definitions if each.line <= line <= each.end_line and each.name != "<lambda>"]
    return max(around, key=lambda each: each.line).qualname if around else ""


def unreadable(comparison: Comparison, module: Module | None = None) -> tuple[Skipped, ...]:
    """The files that could not be parsed: `module` itself, and those met so far in the upstream at either end."""
    views = (comparison.old, comparison.new)
    with comparison.context.reads.track_reads(keep=False):
        unparsed_modules = [
            each for each in comparison.context.modules.unparsed_modules if each.upstream or each is module
        ]
        current = [each for each in unparsed_modules if any(view.is_current(each) for view in views)]
    return tuple(Skipped(each.path, each.problem, each.upstream) for each in current)
