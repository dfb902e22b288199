"""`m2m deps --fix`: the mechanical fixes for one upgrade after another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from m2m.codemod.fixing.rounds import Fixing
from m2m.commands.deps.model import DepsReport
from m2m.commands.deps.upgrade import Checked, Upgrade
from m2m.commands.fix import fix_mechanically
from m2m.commands.rows.model import Result
from m2m.report.words import series
from m2m.semantic.trees import Tree


@dataclass(frozen=True)
class Fixes:
    done: Sequence[tuple[Upgrade, Fixing]]
    tree: Tree
    """The project after all the edits."""

    @property
    def edited(self) -> tuple[str, ...]:
        return tuple(sorted({path for _, fixing in self.done for path in fixing.edits.paths}))

    def with_reviews(self, checked: Mapping[str, Checked]) -> dict[str, Checked]:
        """The results, with what the edits leave for a person and the analysis can no longer see."""
        results = dict(checked)
        for upgrade, fixing in (each for each in self.done if each[1].reviews):
            row, analysis = results[upgrade.span.package].row, results[upgrade.span.package].analysis
            if row.result is Result.CLEAR:
                row = replace(row, result=Result.REVIEW, furthest_clear=None)
            results[row.name] = Checked(row, replace(analysis, findings=(*analysis.findings, *fixing.reviews)))
        return results

    def told_in(self, report: DepsReport) -> DepsReport:
        notices = [notice for _, fixing in self.done for notice in fixing.notices]
        ahead = [each.span for each, fixing in self.done if each.proposed and fixing.fixed]
        if ahead:
            versions = series(f"{span.package} {span.new}" for span in ahead)
            notices.append(f"The edits are for {versions}. The lock was not changed: upgrade it with its own tool.")
        return replace(
            report,
            fixed=tuple(fixed for _, fixing in self.done for fixed in fixing.fixed),
            left=tuple(left for _, fixing in self.done for left in fixing.left),
            edited=self.edited,
            notices=(*report.notices, *notices),
        )


def fix_upgrades(upgrades: Sequence[Upgrade], tree: Tree) -> Fixes:
    """Plan every edit, and only then write them."""
    done = []
    for upgrade in upgrades:
        fixing = fix_mechanically(upgrade.project, upgrade.span, tree, None)
        done.append((upgrade, fixing))
        tree = fixing.edits.tree
    for upgrade, fixing in done:
        fixing.edits.write(upgrade.project.root)
    return Fixes(done, tree)
