"""Running the rules over one downstream file."""

import msgspec
from msgspec.structs import replace

from m2m.analysis import single_view as standing
from m2m.analysis.blame import Cause, cause_in, culprit_of
from m2m.analysis.case import Case, Downstream, Fault, review, spots
from m2m.analysis.comparison import Comparison
from m2m.analysis.reachability import gated_owner, is_imported, is_live, is_optional
from m2m.analysis.repeats import without_repeats
from m2m.analysis.rules import Rule
from m2m.analysis.triage import Reach, Triage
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
    module, downstream = new.downstream_module(path), Downstream(world)
    found: list[tuple[Case, Rule | None, Fault]] = []
    triage, reached, every = Triage(comparison).verdict, [], comparison.question.between_lanes
    for spot in spots(module):
        try:
            reach, rules = triage(spot.scope, spot.site)
            if rules or every:
                case = Case(spot, old, new, comparison.delta, comparison.successors, downstream)
                found += _faults(comparison, case, rules)
        except RecursionError:
            reach = Reach.UNRESOLVED
        reached.append(reach)
    findings = [_finding(comparison, *each) for each in without_repeats(found)]
    findings = [finding for finding in findings if is_imported(new, world.downstream_module(finding.file))]
    blobs = {path: world.downstream.blobs[path] for path in world.reads.downstream_paths()}
    skipped = unreadable(comparison, module)
    checked, unresolved = reached.count(Reach.CHECKED), reached.count(Reach.UNRESOLVED)
    imports = world.import_digest if found else None
    return FileResult(tuple(findings), checked, unresolved, skipped, blobs, downstream.asked, imports)


def to_finding(fault: Fault, cause: Cause, lane: Lane, file: str, lines: tuple[int, int], scope: str = "") -> Finding:
    return Finding(
        file=file,
        line=lines[0],
        end_line=lines[1],
        scope=scope,
        symbol=fault.symbol,
        kind=fault.kind,
        use=fault.use,
        severity=fault.severity,
        lane=lane,
        commit=cause.commit,
        pr=cause.pr,
        message=f"{fault.change}; {fault.effect}",
        change=fault.change,
        effect=fault.effect,
        successor=fault.successor,
        place=cause.place,
        hunk=cause.hunk,
    )


def _faults(comparison: Comparison, case: Case, rules: tuple[Rule, ...]) -> list[tuple[Case, Rule | None, Fault]]:
    site = case.spot.site
    found: list[tuple[Rule | None, Fault]] = [(rule, fault) for rule in rules for fault in rule(case, site)]
    if comparison.question.between_lanes:
        found = [(rule, f) for rule, f in found if f.severity is Severity.BREAK and not f.assumes_old_is_right]
        if comparison.question.lane is Lane.RELEASE:
            found = [(rule, replace(f, change=f"going from main to the release, {f.change}")) for rule, f in found]
        found = found or [(None, fault) for fault in standing.faults(case.new, case.spot, comparison.compiled)]
    if found and isinstance(site, ImportSite) and _may_be_built(comparison, site):
        found = [(rule, review(f, f"{f.effect}, unless the upstream's build makes that module")) for rule, f in found]
    return [(case, rule, felt) for rule, fault in found if (felt := _as_felt(case, fault))] if found else []


def _may_be_built(comparison: Comparison, site: ImportSite) -> bool:
    modules = (site.term.module, f"{site.term.module}.{site.term.name}")
    return any(comparison.may_be_built(name) and not comparison.new.has_module(name) for name in modules)


def _as_felt(case: Case, fault: Fault) -> Fault | None:
    """What is left of a fault, given the gates and handlers around its spot."""
    spot = case.spot
    guards = list(spot.site.guard.chain()) if spot.site.guard else []
    probed = isinstance(spot.site, StoreSite) and is_probed(spot.site, spot.site.name)
    if probed and fault.kind in (Kind.REMOVED, Kind.MOVED, Kind.RENAMED) and is_live(case.old, spot):
        return review(fault, "the `hasattr` around this patch now skips it, with no error")
    if not is_live(case.new, spot):
        return None
    if fault.raises and fault.severity is Severity.BREAK and (doubt := _doubt(case, fault, guards)):
        fault = review(fault, f"{fault.effect}, {doubt}")
    caught = {name for link in guards for name in link.catches}
    exact = caught & {fault.raises, _CAUGHT_AS.get(fault.raises)}
    if not fault.raises or not (exact or caught & {"Exception", "BaseException"}):
        return fault
    if fault.use is Use.IMPORT or (exact and fault.raises in _PROBES):
        return None
    return review(fault, f"{fault.effect}; the code around it catches that")


def _doubt(case: Case, fault: Fault, guards: list[Guard]) -> str:
    """How code that cannot be shown to be off the lane may still never meet the error."""
    spot, is_import = case.spot, fault.use is Use.IMPORT
    if any(link.condition and case.new.conditions.inspects(spot.scope, link.condition) for link in guards):
        return "unless the check around it prevents that"
    if not is_import and any(fault.raises in link.handles for link in guards):
        return "if this fallback runs"
    if (owner := gated_owner(case.new, spot)) and not case.downstream.imports(owner):
        return f"if anything uses `{owner}` on this lane"
    if is_import and fault.raises != "NameError" and not spot.outer and is_optional(case.new, spot.scope.module):
        return "which the importers of this module catch"
    return ""


def _finding(comparison: Comparison, case: Case, rule: Rule | None, fault: Fault) -> Finding:
    spot, is_break = case.spot, fault.severity is Severity.BREAK

    def measure(view: View) -> int:
        again = rule(replace(case, new=view), spot.site) if rule else ()
        same = [other for other in again if fault.recurs_in(other)]
        # What was only worth a look at an earlier commit did not break there.
        return max((other.size for other in same if Severity.BREAK is other.severity or not is_break), default=0)

    cause = cause_in(comparison, *culprit_of(comparison, measure), fault.symbol, fault.words)
    lines = fault.lines or (spot.scope.line(spot.site.line), spot.scope.line(spot.site.end_line))
    file = fault.file or spot.scope.module.path
    scope = _scope_at(comparison.world.downstream_module(file), lines[0])
    return to_finding(fault, cause, comparison.question.lane, file, lines, scope)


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
