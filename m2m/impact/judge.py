"""Running the rules over one downstream file."""

import msgspec
from msgspec.structs import replace

from m2m.contracts.model import Kind
from m2m.impact import standing
from m2m.impact.blame import Cause, cause_in, culprit_of
from m2m.impact.case import Case, Downstream, Fault, review, spots
from m2m.impact.comparison import Comparison
from m2m.impact.liveness import is_imported, is_live
from m2m.impact.model import Finding, Severity, Skipped, Use
from m2m.impact.repeats import without_repeats
from m2m.impact.rules import Rule
from m2m.impact.triage import Reach, Triage
from m2m.source.code import StoreSite
from m2m.source.lane import Lane
from m2m.source.modules import Module
from m2m.source.patches import is_probed
from m2m.source.view import View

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
    return [(case, rule, felt) for rule, fault in found if (felt := _as_felt(case, fault))] if found else []


def _as_felt(case: Case, fault: Fault) -> Fault | None:
    """What is left of a fault, given the gates and handlers around its spot."""
    spot = case.spot
    guards = list(spot.site.guard.chain()) if spot.site.guard else []
    probed = isinstance(spot.site, StoreSite) and is_probed(spot.site, spot.site.name)
    if probed and fault.kind in (Kind.REMOVED, Kind.MOVED, Kind.RENAMED) and is_live(case.old, spot):
        return review(fault, "the `hasattr` around this patch now skips it, with no error")
    if not is_live(case.new, spot):
        return None
    caught = {name for link in guards for name in link.catches}
    exact = caught & {fault.raises, _CAUGHT_AS.get(fault.raises)}
    if not fault.raises or not (exact or caught & {"Exception", "BaseException"}):
        return fault
    if fault.use is Use.IMPORT or (exact and fault.raises in _PROBES):
        return None
    return review(fault, f"{fault.effect}; the code around it catches that")


def _finding(comparison: Comparison, case: Case, rule: Rule | None, fault: Fault) -> Finding:
    spot = case.spot

    def measure(view: View) -> int:
        again = rule(replace(case, new=view), spot.site) if rule else ()
        return max((other.size for other in again if fault.recurs_in(other)), default=0)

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
        troubled = [each for each in comparison.world.library.troubled if each.upstream or each is module]
        current = [each for each in troubled if any(view.is_current(each) for view in views)]
    return tuple(Skipped(each.path, each.problem, each.upstream) for each in current)
