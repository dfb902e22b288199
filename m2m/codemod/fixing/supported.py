"""Which older versions the edits must keep working: the release lane, the declared range, or none."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cache

from m2m.analysis.analyze import lane_view
from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.declared_range import DeclaredRange
from m2m.codemod.fixing.rounds import Fixing
from m2m.codemod.fixing.trial import CheckedTree
from m2m.codemod.fixing.versions import Versions
from m2m.codemod.porting.porter import Porter
from m2m.semantic.trees import Tree


def fix_supported(start: CheckedTree, raise_minimum: bool, port: bool, barred: Mapping[Hashable, str]) -> Fixing:
    """The mechanical fixes. With no release lane, the old end stands in for the range that the project declares."""
    fixing, lanes = Fixing(start, Edits(start.tree), porter=Porter() if port else None, barred=barred), start.lanes
    if lanes.tag is not None or not start.of_range.findings:
        fixing.fix_mechanically()
        return fixing
    analyzer, old = lanes.analyzer, lanes.analyzer.upstream_files(start.span.old)
    old_view = cache(lambda: lane_view(analyzer, old, Tree({}), None))
    versions = Versions(analyzer, start.span, old_view, lane_view(analyzer, lanes.main, Tree({}), None))
    declared = DeclaredRange.of(start.tree, versions)
    if declared and not raise_minimum:
        fixing.state, fixing.declared = start.on(replace(lanes, release=old)), declared
    fixing.fix_mechanically()
    if raise_minimum and fixing.fixed:
        fixing.notices.append(_raise_minimum(fixing, declared, versions))
    elif declared and (fixing.left or any(each.gated for each in fixing.fixed)):
        fixing.notices.append(
            f"The edits must also work on older versions, for {declared}. "
            "`m2m fix --raise-minimum` drops those versions instead."
        )
    return fixing


def _raise_minimum(fixing: Fixing, declared: DeclaredRange | None, versions: Versions) -> str:
    """Raise the requirement to the first version on which all the edits work, and say how that went."""
    if declared is None:
        return "No minimum was raised: no packaging file declares a range of the upstream that admits the old end."
    firsts = [versions.first_with(finding) for fixed in fixing.fixed for finding in fixed.findings]
    minimum = max(filter(None, firsts), default=None)
    if minimum is None or None in firsts or (versions.old and minimum <= versions.old):
        return f"Raise {declared} once the upstream has a release with these changes: the edits need one."
    try:
        declared.raise_minimum(fixing.edits, minimum)
    except UnsafeEdit as reason:
        return f"Raise {declared} to {minimum} by hand, since the edits need that: {reason}."
    fixing.state = replace(fixing.state, tree=fixing.edits.tree)
    return f"The minimum of {declared} is raised to {minimum}. Update your lock file, if you have one."
