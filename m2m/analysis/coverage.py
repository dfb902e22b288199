"""How much of the downstream an analysis reached, and where a break could hide in the rest."""

import re
from collections.abc import Sequence

from m2m.analysis.check_file import FileResult
from m2m.analysis.comparison import Comparison
from m2m.model.changes import Change
from m2m.model.findings import Coverage, Finding, UnresolvedUse


def coverage_of(
    comparison: Comparison, results: dict[str, FileResult], changes: Sequence[Change], findings: Sequence[Finding]
) -> Coverage:
    """The counts over the files' results, with the unresolved uses that have the name of a changed symbol."""
    changed: dict[str, list[str]] = {}
    for symbol in sorted({change.symbol for change in changes}):
        changed.setdefault(symbol.rpartition(".")[2], []).append(symbol)
    reported = {(finding.file, finding.line) for finding in findings}
    touched = {
        UnresolvedUse(path, line, name, tuple(changed[name]))
        for path, result in results.items()
        for line, name in result.unresolved
        if name in changed and (path, line) not in reported
    }
    checked = sum(result.checked for result in results.values())
    is_used = checked or findings or _is_named(comparison, list(results))
    return Coverage(
        files=len(results),
        checked=checked,
        unresolved=sum(len(result.unresolved) for result in results.values()),
        touched=tuple(sorted(touched, key=lambda use: (use.name, use.file, use.line))),
        unused=() if is_used else tuple(comparison.options.packages),
    )


def _is_named(comparison: Comparison, paths: list[str]) -> bool:
    """Whether a file imports one of the upstream's packages, or has its name at the start of a string."""
    blobs = {path: comparison.own.blobs[path] for path in paths}
    pattern = r"""(\bfrom\s+|^\s*import\s+([\w.]+(\s+as\s+\w+)?\s*,\s*)*|["']){}\b"""
    packages = comparison.options.packages
    return any(comparison.context.matching(blobs, name, pattern.format(re.escape(name))) for name in packages)
