"""The contract changes of one upstream file, each with its commit, whether or not the downstream uses them."""

from m2m.analysis.blame import blamed_commit
from m2m.analysis.changes.differences import Difference, differences, symbols
from m2m.analysis.comparison import Comparison
from m2m.model.changes import Change, DiffLine
from m2m.semantic.inference.values import Member
from m2m.semantic.inference.view import View


def list_changes(comparison: Comparison, path: str) -> tuple[Change, ...]:
    """The changes to the symbols that a file defined at the old end."""
    old, new = comparison.old, comparison.new
    module = old.upstream_module(path)
    try:
        return tuple(
            _change(comparison, member, difference)
            for member in symbols(module, new.module(module.name))
            for difference in differences(old, new, member, comparison.successors)
        )
    except RecursionError:
        module.record_parse_error("it is nested too deeply")
        return ()


def _change(comparison: Comparison, member: Member, difference: Difference) -> Change:
    def measure(view: View) -> int:
        comparison.old.upstream_module(member.module.path)
        again = differences(comparison.old, view, member, comparison.successors)
        return any(other.kind is difference.kind for other in again)

    commit, _ = blamed_commit(comparison, measure)
    timeline = comparison.timeline
    return Change(
        symbol=member.symbol,
        kind=difference.kind,
        commit=commit,
        pr=timeline.commits[commit].pr if timeline and commit else None,
        detail=difference.detail,
        successor=difference.successor,
        place=_place(comparison, member, commit) if commit else None,
    )


def _place(comparison: Comparison, member: Member, commit: str) -> DiffLine | None:
    """The symbol's first line after the commit, or before it where the commit removed it."""
    assert comparison.timeline is not None
    module, name = member.module, member.symbol.removeprefix(f"{member.module.name}.")
    before, after = comparison.timeline.own_edits(commit).get(module.path, (None, None))
    for blob, removed in ((after, False), (before, True)):
        version = comparison.context.modules.module(module.name, module.path, blob, True) if blob else None
        if version and (line := version.outline.line_of(name) or (member.line if version is module else 0)):
            return DiffLine(module.path, line, removed)
    return None
