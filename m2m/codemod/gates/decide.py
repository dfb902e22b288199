"""Deciding for each gate whether a new release still needs the old release's side of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum

from m2m.codemod.gates.reach import GatedCode
from m2m.model.findings import Analysis, Finding, Severity


class Decision(Enum):
    """Whether a gate stays or goes. Each value is the reason, as a clause."""

    NEEDED = "the new release breaks without the old branch"
    OBSOLETE = "the old branch breaks on the new release"
    CAUGHT_UP = "the main branch broke on the old release, and holds on the new one"
    CONTAINED = "the new release contains the main lane's commit"
    WITH_KEPT = "it shares a function or a name with a gate that stays"
    WITH_RETIRED = "it shares a function or a name with a gate that goes"
    UNDECIDED = "the source does not show which branch the new release needs"

    @property
    def keeps(self) -> bool:
        """Whether the gate stays. An undecided one does: that deletes nothing, and the tests then check it."""
        return self in (Decision.NEEDED, Decision.WITH_KEPT, Decision.UNDECIDED)


@dataclass(frozen=True)
class GateTrial:
    """Two analyses of one release: with every gate on its old branch, and on main's. Their line numbers agree."""

    old_branches: Analysis
    main_branches: Analysis

    @property
    def against_old(self) -> list[Finding]:
        return _only_in(self.old_branches, self.main_branches)

    @property
    def against_main(self) -> list[Finding]:
        return _only_in(self.main_branches, self.old_branches)


def decide(
    gates: Sequence[GatedCode], old: GateTrial | None, new: GateTrial, contained: Callable[[], bool]
) -> list[Decision]:
    """A decision for each gate.

    `old` is None if the old release cannot be read. `contained` says whether the new one has all of main.
    """
    decided: dict[int, Decision] = {}
    for decision, findings in (
        (Decision.NEEDED, new.against_main),
        (Decision.OBSOLETE, new.against_old),
        (Decision.CAUGHT_UP, old.against_main if old else []),
    ):
        for finding in findings:
            for index in _nearest(gates, finding):
                decided.setdefault(index, decision)
    if len(decided) < len(gates) and contained():
        return [decided.get(index, Decision.CONTAINED) for index in range(len(gates))]
    _follow(gates, decided, Decision.WITH_KEPT)
    _follow(gates, decided, Decision.WITH_RETIRED)
    return [decided.get(index, Decision.UNDECIDED) for index in range(len(gates))]


def _only_in(one: Analysis, other: Analysis) -> list[Finding]:
    def breaks(analysis: Analysis) -> dict[tuple[str, int, str], Finding]:
        found = (finding for finding in analysis.findings if finding.severity is Severity.BREAK)
        return {(finding.file, finding.line, finding.symbol): finding for finding in found}

    shared = breaks(other)
    return [finding for key, finding in breaks(one).items() if key not in shared]


def _nearest(gates: Sequence[GatedCode], finding: Finding) -> list[int]:
    distances = [gate.distance(finding.file, finding.line) for gate in gates]
    least = min((distance for distance in distances if distance is not None), default=None)
    return [index for index, distance in enumerate(distances) if least is not None and distance == least]


def _follow(gates: Sequence[GatedCode], decided: dict[int, Decision], decision: Decision) -> None:
    """Give `decision` to the undecided gates that are linked, directly or not, to one with the same outcome."""
    leaders = [index for index, other in decided.items() if other.keeps == decision.keeps]
    for leader in leaders:
        for index, gate in enumerate(gates):
            if index not in decided and gate.is_linked_to(gates[leader]):
                decided[index] = decision
                leaders.append(index)
