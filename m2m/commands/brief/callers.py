"""How the upstream adapted its own code to a change: the best example for the downstream to follow."""

import difflib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from m2m.analysis.analyzer import Analyzer
from m2m.model.findings import Finding
from m2m.report.model import Report
from m2m.util.files import decode_text

_MOST_HUNKS = 2
_CONTEXT = 3

Versions = dict[str, tuple[bytes, bytes]]


@dataclass
class UpstreamCallers:
    analyzer: Analyzer
    report: Report
    _changed: dict[tuple[str, str], Versions] = field(default_factory=dict)

    def hunks(self, finding: Finding) -> list[tuple[str, str]]:
        """The path and the diff of the shortest places where the finding's commit edits a use of its symbol."""
        *_, owner, name = ("", *finding.symbol.split("."))
        word = re.escape(owner if name in ("__init__", "__new__") else name)
        uses = re.compile(rf"(?<!def )(?<!class )\b{word}\b(?!\s*[:=][^=])").search
        found = []
        for path, (old, new) in self._files(finding).items():
            if uses(before := decode_text(old)):
                diffs = _hunks(before.splitlines(), decode_text(new).splitlines())
                found += [(path, diff) for diff in diffs if diff not in finding.hunk and _shows_a_use(diff, uses)]
        # An import alone shows less than a use does.
        found.sort(key=lambda each: (bool(re.search(r"(?m)^[-+ ](from|import) ", each[1])), len(each[1])))
        return found[:_MOST_HUNKS]

    def _files(self, finding: Finding) -> Versions:
        """The files that the finding's commit edits. For a range of releases, those that differ between its ends."""
        ends = self.report.range.old, self.report.range.new
        if not self.report.range.package:
            commit = next((each for each in self.report.timeline if each.sha == finding.commit), None)
            if commit is None or not commit.parents:
                return {}
            ends = commit.parents[0], commit.sha
        if ends not in self._changed:
            old, new = map(self.analyzer.upstream_files, ends)
            paths = [p for p, blob in sorted(old.blobs.items()) if p.endswith(".py") and new.blobs.get(p, blob) != blob]
            before, after = old.read_many(paths), new.read_many(paths)
            self._changed[ends] = {path: (before[path], after[path]) for path in paths}
        return self._changed[ends]


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    diff = "\n".join(list(difflib.unified_diff(old, new, lineterm="", n=_CONTEXT))[2:])
    return filter(None, re.split(r"\n(?=@@ )", diff))


def _shows_a_use(diff: str, uses: Callable[[str], object]) -> bool:
    """Whether the old code of a hunk has the name, on a line that changes or above one."""
    lines = diff.split("\n")[1:]
    last = max(n for n, line in enumerate(lines) if line[:1] != " ")
    return any(uses(line.partition("#")[0]) for line in lines[: last + 1] if line[:1] != "+")
