"""`m2m deps --fix`: the mechanical fixes for one upgrade after another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from m2m.codemod.editing.edits import Edits
from m2m.codemod.fixing.rounds import Fixing
from m2m.codemod.ledger import Ledger
from m2m.commands.deps.model import DepsReport
from m2m.commands.deps.upgrade import Checked, Upgrade
from m2m.commands.fix import fix_mechanically
from m2m.commands.rows.model import Result
from m2m.model.findings import Analysis
from m2m.report.words import series
from m2m.semantic.trees import Tree


@dataclass(frozen=True)
class Fixes:
    done: Sequence[tuple[Upgrade, Fixing]]
    tree: Tree
    """The project after all the edits."""
    reviews: Mapping[str, Analysis]
    """By package: what the edits of this run or an earlier one leave for a person, and the analysis cannot see."""

    @property
    def edited(self) -> tuple[str, ...]:
        return tuple(sorted({path for _, fixing in self.done for path in fixing.edits.paths}))

    def with_reviews(self, checked: Mapping[str, Checked]) -> dict[str, Checked]:
        results = dict(checked)
        for name, own in self.reviews.items():
            row, analysis = results[name].row, results[name].analysis
            if row.result is Result.CLEAR and own.findings:
                row = replace(row, result=Result.REVIEW, furthest_clear=None)
            findings, waived = analysis.findings + own.findings, analysis.waived + own.waived
            results[name] = Checked(row, replace(analysis, findings=findings, waived=waived))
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


def fix_upgrades(upgrades: Sequence[Upgrade], checked: Mapping[str, Checked], tree: Tree) -> Fixes:
    """Plan the edits for every upgrade that has findings, and only then write them: all or none."""
    done, edits, reviews = [], Edits(tree), {}
    ledgers = {each.span.package: Ledger.load(each.project.checkout, each.span, each.span.package) for each in upgrades}
    for upgrade in (each for each in upgrades if checked[each.span.package].analysis.findings):
        name, fixing = upgrade.span.package, fix_mechanically(upgrade.project, upgrade.span, edits.tree, None)
        done.append((upgrade, fixing))
        edits.follow_with(fixing.edits)
        ledgers = {other: ledger.following(fixing.edits) for other, ledger in ledgers.items()}
        ledgers[name] = ledgers[name].plus(fixing.edits, (), fixing.reviews)
    # The records go first. Their entries count only once their lines are in the files, so a kill loses no review.
    for upgrade in upgrades:
        name, checkout = upgrade.span.package, upgrade.project.checkout
        if ledgers[name].reviews and edits.paths:
            ledgers[name].save(checkout, name)
        reviews[name] = ledgers[name].open_reviews(checkout, edits.tree)
    if done:
        edits.write(upgrades[0].project.root)
    return Fixes(done, edits.tree, reviews)
