"""Running the rules over one downstream file."""

import msgspec
from msgspec.structs import replace

from m2m.analysis import single_view as standing
from m2m.analysis.blame import Blame, cause_in, culprit_of
from m2m.analysis.case import Case, DownstreamQueries, DraftFinding, review, use_sites
from m2m.analysis.comparison import Comparison
from m2m.analysis.reachability import gated_owner, is_imported, is_optional, is_reachable
from m2m.analysis.repeats import without_repeats
from m2m.analysis.rules import Rule
from m2m.analysis.triage import Resolution, Triage
from m2m.model.changes import Kind
from m2m.model.findings import Finding, Severity, Skipped, Use
from m2m.model.lane import Lane
from m2m.semantic.inference.patches import is_probed
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Module
from m2m.semantic.syntax.code import Guard, ImportSite, StoreSite

_CAUGHT_AS = {"ModuleNotFoundError": "ImportError", "KeyError": "LookupError", "IndexError": "LookupError"}
_PROBES = frozenset({"ImportError", "ModuleNotFoundError", "AttributeError", "NameError"})


class FileResult(msgspec.Struct, frozen=True):
    findings: tuple[Finding, ...]
    checked: int
    unresolved: int
    skipped: tuple[Skipped, ...]
    read: dict[str, str]
    """The downstream files that it depends on, itself included, with their blob ids."""
    asked: dict[str, bool]
    imports: str | None
    """A digest of which downstream files import which, where that decided whether a finding can be reached."""


def judge_file(comparison: Comparison, path: str) -> FileResult:
    old, new, world = comparison.old, comparison.new, comparison.world
    world.reads.mask = 0
    module, downstream = new.downstream_module(path), DownstreamQueries(world)
    found: list[tuple[Case, Rule | None, DraftFinding]] = []
    triage, reached, every = Triage(comparison).verdict, [], comparison.question.between_lanes
    for use_site in use_sites(module):
        try:
            reach, rules = triage(use_site.scope, use_site.site)
            if rules or every:
                case = Case(use_site, old, new, comparison.delta, comparison.successors, downstream)
                found += _drafts(comparison, case, rules)
        except RecursionError:
            reach = Resolution.UNRESOLVED
        reached.append(reach)
    findings = [_finding(comparison, *each) for each in without_repeats(found)]
    findings = [finding for finding in findings if is_imported(new, world.downstream_module(finding.file))]
    blobs = {path: world.downstream.blobs[path] for path in world.reads.downstream_paths()}
    skipped = unreadable(comparison, module)
    checked, unresolved = reached.count(Resolution.CHECKED), reached.count(Resolution.UNRESOLVED)
    imports = world.import_digest if found else None
    return FileResult(tuple(findings), checked, unresolved, skipped, blobs, downstream.asked, imports)


def to_finding(
    draft: DraftFinding, cause: Blame, lane: Lane, file: str, lines: tuple[int, int], scope: str = ""
) -> Finding:
    return Finding(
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
        message=f"{draft.change}; {draft.effect}",
        change=draft.change,
        effect=draft.effect,
        successor=draft.successor,
        place=cause.place,
        hunk=cause.hunk,
    )


def _drafts(
    comparison: Comparison, case: Case, rules: tuple[Rule, ...]
) -> list[tuple[Case, Rule | None, DraftFinding]]:
    site = case.use_site.site
    found: list[tuple[Rule | None, DraftFinding]] = [(rule, draft) for rule in rules for draft in rule(case, site)]
    if comparison.question.between_lanes:
        found = [(rule, f) for rule, f in found if f.severity is Severity.BREAK and not f.assumes_old_is_right]
        if comparison.question.lane is Lane.RELEASE:
            found = [(rule, replace(f, change=f"going from main to the release, {f.change}")) for rule, f in found]
        found = found or [(None, draft) for draft in standing.drafts(case.new, case.use_site, comparison.compiled)]
    if found and isinstance(site, ImportSite) and _may_be_built(comparison, site):
        found = [(rule, review(f, f"{f.effect}, unless the upstream's build makes that module")) for rule, f in found]
    return [(case, rule, felt) for rule, draft in found if (felt := _as_felt(case, draft))] if found else []


def _may_be_built(comparison: Comparison, site: ImportSite) -> bool:
    modules = (site.term.module, f"{site.term.module}.{site.term.name}")
    return any(comparison.may_be_built(name) and not comparison.new.has_module(name) for name in modules)


def _as_felt(case: Case, draft: DraftFinding) -> DraftFinding | None:
    """What is left of a draft, given the gates and handlers around its use site."""
    use_site = case.use_site
    guards = list(use_site.site.guard.chain()) if use_site.site.guard else []
    probed = isinstance(use_site.site, StoreSite) and is_probed(use_site.site, use_site.site.name)
    if probed and draft.kind in (Kind.REMOVED, Kind.MOVED, Kind.RENAMED) and is_reachable(case.old, use_site):
        return review(draft, "the `hasattr` around this patch now skips it, with no error")
    if not is_reachable(case.new, use_site):
        return None
    if draft.raises and draft.severity is Severity.BREAK and (doubt := _doubt(case, draft, guards)):
        draft = review(draft, f"{draft.effect}, {doubt}")
    caught = {name for link in guards for name in link.catches}
    exact = caught & {draft.raises, _CAUGHT_AS.get(draft.raises)}
    if not draft.raises or not (exact or caught & {"Exception", "BaseException"}):
        return draft
    if draft.use is Use.IMPORT or (exact and draft.raises in _PROBES):
        return None
    return review(draft, f"{draft.effect}; the code around it catches that")


def _doubt(case: Case, draft: DraftFinding, guards: list[Guard]) -> str:
    """How code that cannot be shown to be off the lane may still never meet the error."""
    use_site, is_import = case.use_site, draft.use is Use.IMPORT
    if any(link.condition and case.new.conditions.inspects(use_site.scope, link.condition) for link in guards):
        return "unless the check around it prevents that"
    if not is_import and any(draft.raises in link.handles for link in guards):
        return "if this fallback runs"
    if (owner := gated_owner(case.new, use_site)) and not case.downstream.imports(owner):
        return f"if anything uses `{owner}` on this lane"
    if (
        is_import
        and draft.raises != "NameError"
        and not use_site.outer
        and is_optional(case.new, use_site.scope.module)
    ):
        return "which the importers of this module catch"
    return ""


def _finding(comparison: Comparison, case: Case, rule: Rule | None, draft: DraftFinding) -> Finding:
    use_site, is_break = case.use_site, draft.severity is Severity.BREAK

    def measure(view: View) -> int:
        again = rule(replace(case, new=view), use_site.site) if rule else ()
        same = [other for other in again if draft.recurs_in(other)]
        # What was only worth a look at an earlier commit did not break there.
        return max((other.size for other in same if Severity.BREAK is other.severity or not is_break), default=0)

    cause = cause_in(comparison, *culprit_of(comparison, measure), draft.symbol, draft.words)
    lines = draft.lines or (use_site.scope.line(use_site.site.line), use_site.scope.line(use_site.site.end_line))
    file = draft.file or use_site.scope.module.path
    scope = _scope_at(comparison.world.downstream_module(file), lines[0])
    return to_finding(draft, cause, comparison.question.lane, file, lines, scope)


def _scope_at(module: Module, line: int) -> str:
    definitions = module.outline.definitions
    around = [each for each in definitions if each.line <= line <= each.end_line and each.name != "<lambda>"]
    return max(around, key=lambda each: each.line).qualname if around else ""


def unreadable(comparison: Comparison, module: Module | None = None) -> tuple[Skipped, ...]:
    """A module's own problem, and those met so far in the upstream at either end."""
    views = (comparison.old, comparison.new)
    with comparison.world.reads.apart(keep=False):
        troubled = [each for each in comparison.world.modules.troubled if each.upstream or each is module]
        current = [each for each in troubled if any(view.is_current(each) for view in views)]
    return tuple(Skipped(each.path, each.problem, each.upstream) for each in current)
